package storage

import "context"

type (
	Disk     = disk
	DiskFile = diskFile
)

// FolderOn is a Folder that makes its changes through a Disk.
type FolderOn struct {
	Folder
	Disk Disk
}

func (f FolderOn) Create(_ context.Context, name string, parts ...[]byte) error {
	return create(f.Disk, f.path(name), parts)
}

func (f FolderOn) Delete(_ context.Context, name string) error { return remove(f.Disk, f.path(name)) }

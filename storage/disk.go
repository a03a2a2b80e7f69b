package storage

import (
	"errors"
	"io"
	"os"
	"runtime"
)

// disk is every change that a [Folder] makes to its files, so that a test can fail each
// one and forget those that were not synced.
type disk interface {
	Mkdir(path string) error
	Create(path string) (diskFile, error)
	Link(existing, path string) error
	Remove(path string) error
	SyncFolder(path string) error
}

type diskFile interface {
	io.WriteCloser
	Sync() error
}

type osDisk struct{}

func (osDisk) Mkdir(path string) error          { return os.Mkdir(path, 0o700) }
func (osDisk) Link(existing, path string) error { return os.Link(existing, path) }
func (osDisk) Remove(path string) error         { return os.Remove(path) }
func (osDisk) SyncFolder(path string) error     { return SyncFolder(path) }

func (osDisk) Create(path string) (diskFile, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

// SyncFolder makes the names in a folder durable.
func SyncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it has no such call, and journals names
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

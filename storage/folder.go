package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	draftPrefix = ".draft-"
	// staleDraft is the age at which a draft must be that of a writer who died.
	staleDraft = time.Hour
)

// Folder is a store in a folder, which is made when it is first written to. Only its
// owner can read it. The file system must have hard links.
type Folder string

func (f Folder) String() string { return string(f) }

func (f Folder) path(name string) string { return filepath.Join(string(f), filepath.FromSlash(name)) }

// Create implements [Store]. It syncs a draft and links it to the name, which unlike a
// rename fails if the name is taken.
func (f Folder) Create(_ context.Context, name string, parts ...[]byte) error {
	return create(osDisk{}, f.path(name), parts)
}

func create(d disk, path string, parts [][]byte) error {
	folder := filepath.Dir(path)
	if err := makeFolder(d, folder); err != nil {
		return err
	}
	draftPath := filepath.Join(folder, draftPrefix+rand.Text())
	draft, err := d.Create(draftPath)
	if err != nil {
		return err
	}
	for i := 0; i < len(parts) && err == nil; i++ {
		_, err = draft.Write(parts[i])
	}
	if err == nil {
		err = draft.Sync()
	}
	if err = errors.Join(err, draft.Close()); err == nil {
		err = d.Link(draftPath, path)
	}
	_ = d.Remove(draftPath) // List clears one that stays
	if err != nil {
		return err
	}
	return d.SyncFolder(folder)
}

// makeFolder makes a folder and its parents, durably. That one exists proves nothing, as
// its maker may have died before syncing; but nothing is put in it until after that.
func makeFolder(d disk, path string) error {
	parent := filepath.Dir(path)
	if parent == path || !isMissingOrEmpty(path) {
		return nil
	}
	if err := makeFolder(d, parent); err != nil {
		return err
	}
	if err := d.Mkdir(path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := d.SyncFolder(parent); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil // the parent is someone else's
}

func isMissingOrEmpty(path string) bool {
	folder, err := os.Open(path)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	defer func() { _ = folder.Close() }()
	_, err = folder.Readdirnames(1)
	return errors.Is(err, io.EOF)
}

// Read implements [Store].
func (f Folder) Read(_ context.Context, name string, offset, length int64) ([]byte, error) {
	file, err := f.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if left := max(info.Size()-offset, 0); length < 0 || length > left {
		length = left
	}
	data := make([]byte, length)
	_, err = io.ReadFull(io.NewSectionReader(file, offset, length), data)
	return data, err
}

// Open opens a file for many small reads.
func (f Folder) Open(name string) (*os.File, error) { return os.Open(f.path(name)) }

// List implements [Store].
func (f Folder) List(_ context.Context, folder, after string) (names []string, err error) {
	entries, err := os.ReadDir(f.path(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if entry.IsDir() {
			continue
		}
		if !strings.HasPrefix(entry.Name(), draftPrefix) {
			names = append(names, folder+entry.Name())
		} else if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > staleDraft {
			_ = os.Remove(f.path(folder + entry.Name()))
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name <= after }), err
}

// Delete implements [Store].
func (f Folder) Delete(_ context.Context, name string) error { return remove(osDisk{}, f.path(name)) }

func remove(d disk, path string) error {
	if err := d.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

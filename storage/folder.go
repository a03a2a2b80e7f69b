package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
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
	path := f.path(name)
	folder := filepath.Dir(path)
	if err := makeFolder(folder); err != nil {
		return err
	}
	draft, err := os.OpenFile(filepath.Join(folder, draftPrefix+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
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
		err = os.Link(draft.Name(), path)
	}
	_ = os.Remove(draft.Name()) // List clears one that stays
	if err != nil {
		return err
	}
	return SyncFolder(folder)
}

// makeFolder makes a folder and its parents, durably.
func makeFolder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(path)
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return SyncFolder(parent)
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

// Read implements [Store].
func (f Folder) Read(_ context.Context, name string, offset, length int64) ([]byte, error) {
	file, err := os.Open(f.path(name))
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

// List implements [Store].
func (f Folder) List(_ context.Context, folder string) (names []string, err error) {
	entries, err := os.ReadDir(f.path(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), draftPrefix) {
			names = append(names, folder+entry.Name())
		} else if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > staleDraft {
			_ = os.Remove(f.path(folder + entry.Name()))
		}
	}
	return names, err
}

// Delete implements [Store].
func (f Folder) Delete(_ context.Context, name string) error {
	if err := os.Remove(f.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

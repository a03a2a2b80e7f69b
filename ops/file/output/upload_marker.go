package output

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/weirstream/weir/internal/exec/file/fileio"
	"github.com/weirstream/weir/storage"
)

// An uploader is the [markerStore] of its prefix.

func (u *uploader) names(prefix string) (names []string, err error) {
	err = u.Bucket.List(u.ctx, u.Key+prefix, false, func(object storage.Object) { names = append(names, strings.TrimPrefix(object.Key, u.Key)) })
	return names, fileio.MarkTransient(err)
}

// lacks asks only after an outage. Within one connection the bucket is the same, and whoever
// moves the objects away may have taken the marker along.
func (u *uploader) lacks(name string) (bool, error) {
	if !u.interrupted.Swap(false) {
		return false, nil
	}
	found, err := u.names(name)
	if errors.Is(err, fs.ErrPermission) {
		return false, nil
	}
	return err == nil && len(found) == 0, err
}

func (u *uploader) touch(name string) error {
	return fileio.MarkTransient(u.Bucket.Touch(u.ctx, u.Key+name))
}
func (u *uploader) remove(name string) error { return u.Bucket.Remove(u.ctx, u.Key+name) }

package fileio

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/storage"
)

// Named puts the name of a file or pipe before an error, in place of any system call
// and path. It returns nil for nil.
func Named(name string, err error) error {
	if passing, ok := errors.AsType[*operator.PassingError](err); ok {
		return operator.Passing(Named(name, passing.Err))
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}

// MarkTransient makes a bucket's error an [operator.Passing] one, if it is transient.
func MarkTransient(err error) error {
	if errors.Is(err, storage.ErrUnavailable) {
		return operator.Passing(err)
	}
	return err
}

// Traced returns a context whose calls to a bucket report outages as an instance's own.
func Traced(ctx context.Context, info operator.Info) context.Context {
	return storage.WithTrace(ctx, storage.Trace{Logger: info.Logger(), Unreachable: info.Unreachable, Resumes: info.Recovery().Restored > 0})
}

package output

import (
	"context"
	"io"
	"time"

	"github.com/weirstream/weir/internal/exec/file/fileio"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

const (
	// Input is held back while more files than this wait to be uploaded, or several of more bytes.
	maxBacklog, maxBacklogBytes = 64, 256 << 20
	// uploadPoll is how often an instance looks at the uploads that are under way.
	uploadPoll = 10 * time.Millisecond
)

// around has a writer's hooks wait for uploads without blocking. The writer must complete
// its last files in Final.
func (u *uploader) around(c operator.Context, inner operator.Instance) (operator.Instance, error) {
	if u == nil {
		return inner, nil
	}
	u.info.Store(new(operator.Info(c)))
	watch, outer := &uploadWatch{uploader: u, lifetime: c}, inner
	outer.Batch = func(ctx context.Context, port int, b *tuple.Batch) error {
		if err := u.collect(); err != nil {
			return fileio.Named(u.String(), err)
		}
		if u.isBehind() {
			return operator.Later{Wait: uploadPoll}
		}
		return watch.after(inner.Batch(ctx, port, b))
	}
	outer.Final = func(ctx context.Context, port int) error { return watch.after(inner.Final(ctx, port)) }
	if inner.Epoch != nil {
		outer.Epoch = func(ctx context.Context) error { return watch.after(inner.Epoch(ctx)) }
	}
	outer.Prepare = func(ctx context.Context, checkpoint uint64) error {
		return watch.after(u.within(ctx, inner.Prepare, checkpoint))
	}
	outer.Commit = func(ctx context.Context, checkpoint uint64) error { return u.within(ctx, inner.Commit, checkpoint) }
	return outer, watch.after(nil)
}

// within calls a hook that may wait for the bucket, but no longer than its context lasts.
func (u *uploader) within(ctx context.Context, call func(context.Context, uint64) error, checkpoint uint64) error {
	defer u.cancelWith(ctx)()
	err := call(ctx, checkpoint)
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

func (u *uploader) isBehind() bool {
	var bytes int64
	for _, t := range u.pending {
		bytes += t.part.Length
	}
	return len(u.pending) > maxBacklog || len(u.pending) > 1 && bytes > maxBacklogBytes
}

// uploadWatch keeps a task scheduled while uploads are under way. That puts off the
// instance's finish, though checkpoints pass, and has it prepared for each of them.
type uploadWatch struct {
	*uploader
	lifetime  operator.Lifetime
	scheduled bool
}

// after follows anything that may have begun an upload, and takes its error.
func (w *uploadWatch) after(err error) error {
	if err != nil || w.scheduled || len(w.pending) == 0 {
		return err
	}
	w.scheduled = true
	_, err = w.lifetime.Schedule(operator.Schedule{After: uploadPoll, Every: uploadPoll, FixedDelay: true}, hook(func() error {
		if err := w.collect(); err != nil || len(w.pending) > 0 {
			return fileio.Named(w.String(), err)
		}
		w.scheduled = false
		return io.EOF
	}))
	return err
}

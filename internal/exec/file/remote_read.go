package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/weirstream/weir/internal/exec/file/fileio"
	"github.com/weirstream/weir/internal/fingerprint"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/storage"
)

// Requests start small after a seek, as for a header or a sample, and grow while reading goes on.
const (
	firstRange, largestRange = 256 << 10, 256 << 20
	rangeGrowth              = 8
)

// remoteObject is the version of an object that the check found. No other is ever read.
type remoteObject struct {
	bucket storage.Bucket
	storage.Object
	calls context.Context // nil at the check
}

// readBy returns files whose waits for a server are an instance's own, and end with it.
func (all files) readBy(ctx context.Context, info operator.Info) files {
	if len(all) == 0 || all[0].object == nil {
		return all
	}
	ctx, all = fileio.Traced(ctx, info), slices.Clone(all)
	for i, stored := range all {
		all[i].object = &remoteObject{stored.object.bucket, stored.object.Object, ctx}
	}
	return all
}

// fingerprint stands for all of the object, and costs no request.
func (o *remoteObject) fingerprint() uint64 { return xxh3.HashString(o.Version) }

func (o *remoteObject) check(want uint64) error {
	if o.fingerprint() != want {
		return fingerprint.ErrReplaced
	}
	return nil
}

func (o *remoteObject) open() *objectReader {
	return &objectReader{remoteObject: o, nextRange: firstRange}
}

// objectReader is the [handle] of an object.
type objectReader struct {
	*remoteObject
	offset    int64
	nextRange int64

	body       io.ReadCloser // nil between requests
	start, end int64         // of its range
}

func (r *objectReader) Read(p []byte) (int, error) {
	for r.offset < r.Size {
		if r.body == nil {
			if err := r.request(); err != nil {
				return 0, fileio.MarkTransient(err)
			}
		}
		n, err := r.body.Read(p[:min(int64(len(p)), r.end-r.offset)])
		if r.offset += int64(n); err != nil || r.offset == r.end {
			r.hangUp()
		}
		switch {
		case n > 0 || err == nil:
			return n, nil
		case r.offset > r.start:
			continue // servers drop a connection whose reader was held back
		case errors.Is(err, io.EOF):
			err = fmt.Errorf("%w: its answer was empty", storage.ErrUnavailable)
		}
		return 0, fileio.MarkTransient(err)
	}
	return 0, io.EOF
}

func (r *objectReader) request() (err error) {
	r.start, r.end = r.offset, min(r.offset+r.nextRange, r.Size)
	r.nextRange = min(r.nextRange*rangeGrowth, largestRange)
	ctx := cmp.Or(r.calls, context.Background())
	if r.body, err = r.bucket.Read(ctx, r.Object, r.start, r.end-r.start); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}

func (r *objectReader) hangUp() {
	if r.body != nil {
		_ = r.body.Close() // it was only read
		r.body = nil
	}
}

// ReadAt makes a request of its own, so it is safe for concurrent use.
func (r *objectReader) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	section := objectReader{remoteObject: r.remoteObject, offset: offset, nextRange: int64(len(p))}
	defer section.hangUp()
	n, err := io.ReadFull(&section, p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

func (r *objectReader) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += r.offset
	case io.SeekEnd:
		offset += r.Size
	}
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	if offset != r.offset {
		r.hangUp()
		r.offset, r.nextRange = offset, firstRange
	}
	return offset, nil
}

func (r *objectReader) Close() error {
	r.hangUp()
	return nil
}

package storage

import (
	"context"
	"errors"
	"io"
)

// The errors of a [Bucket] that callers tell apart, besides [fs.ErrNotExist].
var (
	// ErrUnavailable marks trouble that may pass, such as a lost connection.
	ErrUnavailable = errors.New("the server is unavailable")
	// ErrChanged says that an object is no longer the version that was asked for.
	ErrChanged = errors.New("it was replaced or deleted while it was read")
)

// Buckets is an object store that holds a pipeline's data.
type Buckets interface {
	// Bucket sends no request. The options are the query of a URL.
	Bucket(name, options string) (Bucket, error)
}

// Object is one version of what a key holds.
type Object struct {
	Key     string
	Size    int64
	Version string
}

// Bucket is safe for concurrent use. No call waits for ever, and no error holds a secret,
// names the object or matches [io.EOF].
type Bucket interface {
	// Stat returns the present version of an object.
	Stat(ctx context.Context, key string) (Object, error)
	// List visits the objects whose keys start with prefix, in no set order. Unless it is
	// deep, it leaves out those with a slash after the prefix.
	List(ctx context.Context, prefix string, deep bool, visit func(Object)) error
	// Read streams length bytes from offset: at least one, and all within the object.
	Read(ctx context.Context, object Object, offset, length int64) (io.ReadCloser, error)

	// Upload sends an object that does not show yet. With the receipt, any process can
	// publish or discard it.
	Upload(ctx context.Context, key string, body *io.SectionReader) (receipt string, err error)
	// Publish shows an upload whole, in place of any earlier object. That happens at most
	// once: later calls return nil while the object is there, and then [fs.ErrNotExist],
	// as they do for an upload that was discarded.
	Publish(ctx context.Context, key, receipt string) error
	// Discard gives up an upload that was not published.
	Discard(ctx context.Context, key, receipt string) error
}

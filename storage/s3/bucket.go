package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/weirstream/weir/storage"
)

// silenceLimit is how long a server may leave a reader waiting.
const silenceLimit = 30 * time.Second

// Buckets holds the data of pipelines. It finds servers and credentials as [Open] does,
// but writes no probe.
type Buckets struct{}

// Bucket implements [storage.Buckets].
func (Buckets) Bucket(name, options string) (storage.Bucket, error) {
	where, err := parseLocation("s3://" + name + "?" + options)
	if err != nil {
		return nil, err
	}
	client, err := where.client()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", where, err)
	}
	return &bucket{where.bucket, minio.Core{Client: client}}, nil
}

type bucket struct {
	name   string
	client minio.Core
}

func (b *bucket) Stat(ctx context.Context, key string) (storage.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, silenceLimit)
	defer cancel()
	info, err := b.client.StatObject(ctx, b.name, key, minio.StatObjectOptions{})
	return storage.Object{Key: key, Size: info.Size, Version: strings.Trim(info.ETag, `"`)}, explain(err)
}

func (b *bucket) List(ctx context.Context, prefix string, deep bool, visit func(storage.Object)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watchdog := time.AfterFunc(silenceLimit, cancel)
	defer watchdog.Stop()
	for info := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: prefix, Recursive: deep}) {
		if watchdog.Reset(silenceLimit); info.Err != nil {
			return explain(info.Err)
		}
		if !strings.HasSuffix(info.Key, "/") {
			visit(storage.Object{Key: info.Key, Size: info.Size, Version: strings.Trim(info.ETag, `"`)})
		}
	}
	return explain(ctx.Err()) // the client ends a cancelled listing in silence
}

func (b *bucket) Read(ctx context.Context, object storage.Object, offset, length int64) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancel(ctx)
	watchdog := time.AfterFunc(silenceLimit, cancel)
	defer watchdog.Stop()
	var options minio.GetObjectOptions
	options.Set("Range", fmt.Sprintf("bytes=%d-%d", offset, offset+length-1))
	body, info, _, err := b.client.GetObject(ctx, b.name, object.Key, options)
	if err != nil {
		cancel()
		if response := minio.ToErrorResponse(err); response.Code == minio.NoSuchKey || response.StatusCode == http.StatusRequestedRangeNotSatisfiable {
			return nil, storage.ErrChanged
		}
		return nil, explain(err)
	}
	stream := &download{body, watchdog, cancel}
	switch {
	case info.ETag != object.Version:
		err = storage.ErrChanged
	case info.Size >= 0 && info.Size != length:
		err = fmt.Errorf("the server sent %d bytes for a range of %d", info.Size, length)
	default:
		return stream, nil
	}
	return nil, errors.Join(err, stream.Close())
}

// download is a body whose watchdog runs only while a caller waits for it.
type download struct {
	body     io.ReadCloser
	watchdog *time.Timer
	cancel   func()
}

func (d *download) Read(p []byte) (int, error) {
	d.watchdog.Reset(silenceLimit)
	defer d.watchdog.Stop()
	n, err := d.body.Read(p)
	if err == io.EOF {
		return n, io.EOF
	}
	return n, explain(err)
}

func (d *download) Close() error {
	defer d.cancel()
	return explain(d.body.Close())
}

// explain puts an error in the terms of [storage.Bucket]. It leaves out the server's own
// words, which may quote the key or the token.
func explain(err error) error {
	switch response := minio.ToErrorResponse(err); {
	case err == nil:
		return nil
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%w: it did not answer in time", storage.ErrUnavailable)
	case response.StatusCode == 0:
		// Not wrapped, since a connection's EOF is not the end of an object.
		return fmt.Errorf("%w: %s", storage.ErrUnavailable, err.Error())
	case response.Code == minio.NoSuchKey, response.Code == minio.NoSuchUpload:
		return fs.ErrNotExist
	case response.Code == minio.NoSuchBucket:
		return errors.New("the bucket does not exist")
	case response.StatusCode == http.StatusForbidden:
		return fmt.Errorf("%w (%s); check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and the bucket's policy", fs.ErrPermission, response.Code)
	case response.StatusCode >= http.StatusInternalServerError, response.StatusCode == http.StatusTooManyRequests,
		response.Code == "RequestTimeout", response.Code == "InternalError":
		return fmt.Errorf("%w: it answered %d %s", storage.ErrUnavailable, response.StatusCode, response.Code)
	default:
		return fmt.Errorf("the server answered %d %s", response.StatusCode, response.Code)
	}
}

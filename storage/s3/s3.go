// Package s3 keeps checkpoints in a bucket of Amazon S3, or of a server that speaks its
// protocol and honours If-None-Match.
package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/weirstream/weir/storage"
)

const (
	// probeName is the file by which a server shows that it does not overwrite.
	probeName = "weir-probe"
	// conflictRetries and conflictPause bound the wait for a rival's write to end.
	conflictRetries = 8
	conflictPause   = 50 * time.Millisecond
)

// ErrUnconditional says that a server overwrites a file when told not to, so that it
// cannot keep two runs apart.
var ErrUnconditional = errors.New("the server ignores If-None-Match, so it cannot hold state safely")

// Open returns the store at s3://bucket/prefix?endpoint=URL&region=NAME, of which only
// the bucket is required, and must exist. Credentials come from the AWS_ variables, the
// shared profile, or the role of the pod, container or machine. Its calls wait through an outage.
//
// It writes one small file under the prefix, to refuse a server with [ErrUnconditional].
func Open(ctx context.Context, url string) (storage.Store, error) {
	client, err := newClient(url)
	if err != nil {
		return nil, err
	}
	s := &store{client.location, client}
	for range 2 {
		err := s.Create(ctx, probeName, []byte("Weir writes this twice, to see that the second write is refused.\n"))
		if errors.Is(err, fs.ErrExist) {
			return s, nil
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, errors.Join(fmt.Errorf("%s: %w", s, ErrUnconditional), s.Delete(ctx, probeName))
}

type store struct {
	location
	client *client
}

func (s *store) Create(ctx context.Context, name string, parts ...[]byte) error {
	body := join(parts)
	for retry := 1; ; retry++ {
		err := s.upload(ctx, s.prefix+name, body)
		// A conflict is a rival's write in flight, which may yet fail.
		if minio.ToErrorResponse(err).StatusCode != http.StatusConflict || retry > conflictRetries {
			return s.failure("create", name, err)
		}
		select {
		case <-time.After(time.Duration(retry) * conflictPause):
		case <-ctx.Done():
			return s.failure("create", name, ctx.Err())
		}
	}
}

func (s *store) Read(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	var options minio.GetObjectOptions
	if length >= 0 {
		options.Set("Range", fmt.Sprintf("bytes=%d-%d", offset, offset+max(length, 1)-1)) // a range cannot be empty
	} else if offset > 0 {
		options.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	var data []byte
	err := s.client.retry(ctx, func() error {
		body, info, err := s.client.get(ctx, s.prefix+name, options)
		if err != nil {
			return err
		}
		defer func() { _ = body.Close() }()
		if info.Size < 0 {
			data, err = io.ReadAll(body)
		} else {
			data = make([]byte, info.Size)
			_, err = io.ReadFull(body, data)
		}
		return err
	})
	if minio.ToErrorResponse(err).StatusCode == http.StatusRequestedRangeNotSatisfiable || err == nil && length == 0 {
		return nil, nil
	}
	return data, s.failure("read", name, err)
}

func (s *store) List(ctx context.Context, folder, after string) (names []string, err error) {
	options := minio.ListObjectsOptions{Prefix: s.prefix + folder}
	if after != "" && !strings.HasSuffix(s.bucket, "--x-s3") { // directory buckets refuse it, and keep no versions
		options.StartAfter = s.prefix + after
	}
	objects, err := s.client.list(ctx, options)
	for _, object := range objects {
		if object.Key > s.prefix+after {
			names = append(names, strings.TrimPrefix(object.Key, s.prefix))
		}
	}
	slices.Sort(names) // directory buckets list in no order
	return names, s.failure("list", folder, err)
}

func (s *store) Delete(ctx context.Context, name string) error {
	return s.failure("delete", name, s.client.remove(ctx, s.prefix+name))
}

// failure names the file, and puts the server's answer in the terms of [storage.Store].
func (s *store) failure(op, name string, err error) error {
	if err == nil {
		return nil
	}
	if !errors.Is(err, context.Canceled) {
		err = explain(err)
	}
	return &fs.PathError{Op: op, Path: s.String() + "/" + name, Err: err}
}

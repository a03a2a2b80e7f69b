package s3

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/weirstream/weir/storage"
)

const (
	// silenceLimit is how long a server may leave one request waiting.
	silenceLimit = 30 * time.Second
	// A server that has never answered is more likely misnamed than down.
	firstPatience, usualPatience = 15 * time.Second, 15 * time.Minute
	// The longest pause is well within a lease, so that a primary is back as soon as its standby.
	firstPause, longestPause = 50 * time.Millisecond, time.Second
	warnEvery                = 30 * time.Second
	// attempts is how often the library sends a request by itself, which finds a bucket's region.
	attempts = 2
)

// client is a bucket's server, for which it waits through an outage.
type client struct {
	minio.Core
	location
	identity *identity

	mu            sync.Mutex
	reached       bool
	since, warned time.Time // of the outage; zero while all is well
}

// newClient does not connect.
func newClient(url string) (*client, error) {
	l, err := parseLocation(url)
	if err != nil {
		return nil, err
	}
	c := &client{location: l, identity: &identity{region: l.region}}
	c.Client, err = minio.New(l.endpoint.Host, &minio.Options{
		Creds: credentials.New(c.identity), Secure: l.endpoint.Scheme == "https", Region: l.region, MaxRetries: attempts,
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l, err)
	}
	return c, nil
}

// do is [client.retry] for a request that may take so long each time.
func (c *client) do(ctx context.Context, limit time.Duration, request func(context.Context) error) error {
	return c.retry(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		return request(ctx)
	})
}

// retry repeats a request until it has an answer, ctx ends, or the outage has gone on too long.
func (c *client) retry(ctx context.Context, request func() error) error {
	trace, began := storage.TraceOf(ctx), time.Now()
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := c.identity.refresh(ctx)
		if err == nil {
			err = request()
		}
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		if !isTransient(err) {
			c.answered(trace)
			return err
		}
		if waited, tooLong := c.failed(trace, began, err); tooLong {
			return fmt.Errorf("%w (given up after %v; see retry_for)", explain(err), waited)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *client) answered(trace storage.Trace) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.since.IsZero() {
		cmp.Or(trace.Logger, slog.Default()).Info("the server is back", "bucket", c.bucket, "after", time.Since(c.since).Round(time.Millisecond))
	}
	c.reached, c.since, c.warned = true, time.Time{}, time.Time{}
	if trace.Unreachable != nil {
		trace.Unreachable(false)
	}
}

// failed counts from the outage's start, so that a run which restarts does not wait all over again.
func (c *client) failed(trace storage.Trace, began time.Time, cause error) (patience time.Duration, tooLong bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.since.IsZero() {
		c.since = time.Now()
	}
	if c.reached = c.reached || minio.ToErrorResponse(cause).StatusCode != 0; trace.Unreachable != nil {
		trace.Unreachable(true)
	}
	if patience = firstPatience; c.reached || trace.Resumes {
		patience = usualPatience
	}
	if patience = cmp.Or(c.retryFor, patience); max(time.Since(c.since), time.Since(began)) >= patience {
		return patience, true
	}
	if time.Since(c.warned) >= warnEvery {
		c.warned = time.Now()
		cmp.Or(trace.Logger, slog.Default()).Warn("the server is out of reach; trying again", "bucket", c.bucket, "error", explain(cause))
	}
	return patience, false
}

// download is a body whose watchdog runs only while a caller waits for it.
type download struct {
	body     io.ReadCloser
	watchdog *time.Timer
	cancel   func()
}

// get makes one request.
func (c *client) get(ctx context.Context, key string, options minio.GetObjectOptions) (*download, minio.ObjectInfo, error) {
	ctx, cancel := context.WithCancel(ctx)
	watchdog := time.AfterFunc(silenceLimit, cancel)
	defer watchdog.Stop()
	body, info, _, err := c.GetObject(ctx, c.bucket, key, options)
	if err != nil {
		cancel()
		return nil, info, err
	}
	return &download{body, watchdog, cancel}, info, nil
}

func (d *download) Read(p []byte) (int, error) {
	d.watchdog.Reset(silenceLimit)
	defer d.watchdog.Stop()
	return d.body.Read(p)
}

func (d *download) Close() error {
	defer d.cancel()
	return d.body.Close()
}

// list returns all of a listing or none of it, without the keys that stand for folders.
func (c *client) list(ctx context.Context, options minio.ListObjectsOptions) (objects []storage.Object, err error) {
	err = c.retry(ctx, func() error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		watchdog := time.AfterFunc(silenceLimit, cancel)
		defer watchdog.Stop()
		objects = nil
		for info := range c.ListObjectsIter(ctx, c.bucket, options) {
			if watchdog.Reset(silenceLimit); info.Err != nil {
				return info.Err
			}
			if !strings.HasSuffix(info.Key, "/") {
				objects = append(objects, objectOf(info.Key, info))
			}
		}
		return ctx.Err() // the library ends a cancelled listing in silence
	})
	if err != nil {
		return nil, err
	}
	return objects, nil
}

func objectOf(key string, info minio.ObjectInfo) storage.Object {
	return storage.Object{Key: key, Size: info.Size, Version: strings.Trim(info.ETag, `"`)}
}

// put writes an object in one request. An MD5 guards the body, more cheaply than a signature for each chunk.
func (c *client) put(ctx context.Context, key string, body joined, options minio.PutObjectOptions) error {
	options.DisableContentSha256 = true
	sum, _ := contentMD5(body.reader()) // it is in memory
	return c.do(ctx, limitFor(body.size()), func(ctx context.Context) error {
		_, err := c.PutObject(ctx, c.bucket, key, body.reader(), body.size(), sum, "", options)
		return err
	})
}

func (c *client) remove(ctx context.Context, key string) error {
	err := c.do(ctx, silenceLimit, func(ctx context.Context) error {
		return c.RemoveObject(ctx, c.bucket, key, minio.RemoveObjectOptions{})
	})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return nil
	}
	return err
}

package output

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/weirstream/weir/internal/exec/file/fileio"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/storage"
)

const uploadsAtOnce, publicationsAtOnce = 8, 32

// stagingFolder holds the hidden files of objects.
var stagingFolder = filepath.Join(".weir", "staging") + string(filepath.Separator)

// uploader takes a writer's complete files to a bucket. Each is uploaded in the background,
// without showing. A checkpoint covers it only once it has the upload's receipt, and then
// one short request, which has one winner, stands in for the rename.
//
// A nil uploader is that of local files.
type uploader struct {
	Location // a part's name, which a single object leaves empty, goes after the key
	recovery operator.Recovery
	// atOnce publishes each file as soon as it is uploaded, and lets none be cancelled.
	atOnce bool

	stem string // of its notes

	ctx     context.Context
	cancel  func()
	pending []*transfer
	failure error

	info        atomic.Pointer[operator.Info] // of the latest instance
	interrupted atomic.Bool                   // there has been an outage
	unanswered  bool                          // the last upload could not be discarded for one

	mu      sync.Mutex
	queue   []func() // the uploads that wait for a sender
	senders int
}

// transfer is an upload in the background. Its results are there once done is closed.
type transfer struct {
	part    *part
	done    chan struct{}
	receipt string
	err     error
}

// newUploader begins and discards an upload, so that a run which cannot write fails before it does any work.
func newUploader(ctx context.Context, info operator.Info, to Location, stem string) (*uploader, error) {
	key := to.Key
	if key == "" || strings.HasSuffix(key, "/") {
		key += ".weir-probe"
	}
	ctx = fileio.Traced(ctx, info)
	receipt, err := to.Bucket.Upload(ctx, key, io.NewSectionReader(strings.NewReader(""), 0, 0))
	if err != nil {
		return nil, fileio.MarkTransient(err)
	}
	_ = to.Bucket.Discard(context.WithoutCancel(ctx), key, receipt) // a policy need not allow it
	u, trace := &uploader{Location: to, recovery: info.Recovery(), stem: stem}, storage.TraceOf(ctx)
	u.info.Store(&info)
	trace.Unreachable = func(outOfReach bool) {
		if (*u.info.Load()).Unreachable(outOfReach); outOfReach {
			u.interrupted.Store(true)
		}
	}
	u.ctx, u.cancel = context.WithCancel(storage.WithTrace(context.Background(), trace))
	return u, nil
}

// cancelWith has the uploader's calls end with ctx, until stop is called.
func (u *uploader) cancelWith(ctx context.Context) (stop func() bool) {
	if u == nil {
		return func() bool { return false }
	}
	return context.AfterFunc(ctx, u.cancel)
}

func (u *uploader) keyOf(p *part) string { return u.Key + string(p.Name) }
func (u *uploader) urlOf(p *part) string { return u.Root + u.keyOf(p) }

// ready reports whether a complete file needs no more than to be shown.
func (u *uploader) ready(p *part) bool { return u == nil || p.Receipt != "" }

// start uploads a complete file, unless that has been done.
func (u *uploader) start(p *part) {
	if u.ready(p) {
		return
	}
	t, key, hidden, length := &transfer{part: p, done: make(chan struct{})}, u.keyOf(p), stagingFolder+p.Hidden, p.Length
	u.pending = append(u.pending, t)
	note := u.noteOf(p)
	u.send(func() {
		defer close(t.done)
		t.err = withFile(hidden, os.O_RDONLY, func(file *os.File) (err error) {
			t.receipt, err = u.Bucket.Upload(u.noting(note, key), key, io.NewSectionReader(file, 0, length))
			return err
		})
		if t.err == nil && u.atOnce {
			t.err = u.Bucket.Publish(u.ctx, key, t.receipt)
		}
		if t.err == nil && u.atOnce {
			t.err = cmp.Or(os.Remove(hidden), ignoreMissing(os.Remove(note)))
		}
	})
}

// send runs an upload in the background, in its turn.
func (u *uploader) send(upload func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.queue = append(u.queue, upload); u.senders == uploadsAtOnce {
		return
	}
	u.senders++
	go func() {
		u.mu.Lock()
		defer u.mu.Unlock()
		for len(u.queue) > 0 {
			next := u.queue[0]
			u.queue = u.queue[1:]
			u.mu.Unlock()
			next()
			u.mu.Lock()
		}
		u.senders--
	}()
}

// collect gives their receipts to the files whose uploads have ended.
func (u *uploader) collect() error {
	if u == nil {
		return nil
	}
	u.pending = slices.DeleteFunc(u.pending, func(t *transfer) bool {
		select {
		case <-t.done:
			t.part.Receipt, u.failure = t.receipt, cmp.Or(u.failure, fileio.MarkTransient(t.err))
			return true
		default:
			return false
		}
	})
	return u.failure
}

// show publishes the uploaded files that are due, and returns the others.
func (u *uploader) show(parts []*part, due func(*part) bool) ([]*part, error) {
	if err := u.collect(); err != nil {
		return parts, err
	}
	shows := func(p *part) bool { return due(p) && u.ready(p) }
	var (
		publishers sync.WaitGroup
		slots      = make(chan struct{}, publicationsAtOnce)
		failure    = make(chan error, publicationsAtOnce)
	)
	for _, p := range parts {
		if u.atOnce || !shows(p) || len(failure) > 0 {
			continue
		}
		slots <- struct{}{}
		publishers.Go(func() {
			defer func() { <-slots }()
			if err := u.publish(p); err != nil {
				select {
				case failure <- err:
				default:
				}
			}
		})
	}
	if publishers.Wait(); len(failure) > 0 {
		return parts, <-failure
	}
	return slices.DeleteFunc(parts, shows), nil
}

func (u *uploader) publish(p *part) error {
	hidden := stagingFolder + p.Hidden
	// This empty file says that a writer staged its files here, so that one which is gone was published.
	stager, _, _ := authorOf(p.Hidden)
	published := stagingFolder + stager.stem() + "-published"
	err := u.Bucket.Publish(u.ctx, u.keyOf(p), p.Receipt)
	if err == nil {
		_ = os.Remove(u.noteOf(p)) // one that stays is cleared with the other hidden files
	}
	switch {
	case err == nil && !exists(hidden): // it is on another machine
		return nil
	case err == nil && u.recovery.Enabled && len(p.Name) > 0:
		return cmp.Or(os.WriteFile(published, nil, 0o600), ignoreMissing(os.Remove(hidden)))
	case err == nil:
		return ignoreMissing(os.Remove(hidden))
	case !errors.Is(err, fs.ErrNotExist):
		return fileio.MarkTransient(err)
	case len(p.Name) == 0: // a single object, which unlike rolling ones must stay
		return errors.New("it was complete, and is missing or has changed; start over with --fresh")
	case p.inherited && !exists(hidden) && exists(published):
		return nil // an earlier run showed it
	case !exists(hidden):
		return fmt.Errorf("%s is not there: it was moved away, or its upload expired before it was published; "+
			"if the machine of the last run still has %s, copy that to it; then create the empty file %s here, and run again", u.urlOf(p), hidden, published)
	default:
		return fmt.Errorf("%s is not there, and its upload has expired or been published before; "+
			"unless the object was moved, copy %s to it; then delete that file, and run again", u.urlOf(p), hidden)
	}
}

// eachObject visits the name of every object below the prefix.
func (u *uploader) eachObject(visit func(name string)) error {
	return fileio.MarkTransient(u.Bucket.List(u.ctx, u.Key, true, func(object storage.Object) { visit(strings.TrimPrefix(object.Key, u.Key)) }))
}

// close ends the uploads, and discards those that no checkpoint can name.
func (u *uploader) close(unshown []*part) (err error) {
	if u == nil {
		return nil
	}
	defer u.cancel()
	if !u.atOnce {
		u.cancel()
	}
	for _, t := range u.pending {
		if <-t.done; u.atOnce {
			err = cmp.Or(err, fileio.Named(u.urlOf(t.part), t.err))
		}
	}
	for _, p := range unshown {
		if note := u.noteOf(p); !p.promised && exists(note) && u.abandon(note) {
			_ = os.Remove(note)
		}
	}
	return err
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

package http

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

const (
	// flushPatience is how long after its start an attempt may hold up a checkpoint or a restart.
	flushPatience = time.Second
	longestKey    = 255
)

// delivery is the request for the first rows of the input. It is saved, so that the
// instance that is given those rows next neither changes its key nor repeats it needlessly.
type delivery struct {
	Rows    int // 0 if there is none
	Content digest
	Key     string
	Arrived bool
}

// sender is an instance of [Write]. Rows stay with the engine until the server has
// answered for them, so it has none to give up while the server is down.
type sender struct {
	settings Write
	context  operator.Context
	encoder  *connector.Encoder
	key      *connector.TextEvaluator
	client   *client

	current   *delivery
	prepared  bool // body is that of current
	body      []byte
	attempt   *attempt
	notBefore time.Time
	halves    []int // the sizes of the next requests, the first last, after a batch was refused
}

func (s *sender) instance() (_ operator.Instance, err error) {
	s.client, err = s.settings.newClient(s.context)
	return operator.Instance{
		Batch: s.batch, Flush: s.flush, Suspended: s.forgetDropped, Resume: s.forgetDropped,
		Shutdown: func(context.Context) error { s.abandon(); return nil },
	}, err
}

func (s *sender) batch(_ context.Context, _ int, b *tuple.Batch) error {
	if !s.prepared {
		if unfit, err := s.prepare(b); err != nil {
			return err
		} else if unfit != nil {
			return s.reject(b, unfit)
		}
	}
	switch {
	case s.current.Arrived:
		return s.advance(s.current.Rows)
	case s.attempt == nil:
		if wait := time.Until(s.notBefore); wait > 0 {
			return operator.Later{Wait: wait}
		}
		header := http.Header{keyHeader: {s.current.Key}, "Content-Type": {s.settings.Format.MediaType()}}
		s.attempt = s.client.start(string(s.settings.Method), header, s.body, s.context.Wake)
		s.context.Counter("requests").Add(1)
	case s.attempt.isOver():
		return s.conclude(b)
	}
	return operator.Later{Wait: operator.UntilWoken}
}

// prepare makes the request for the first rows, or says why the first is unfit for one.
func (s *sender) prepare(b *tuple.Batch) (unfit, err error) {
	size := cmp.Or(s.current.Rows, s.settings.Batch)
	if last := len(s.halves) - 1; last >= 0 {
		size, s.halves = s.halves[last], s.halves[:last]
	}
	rows := b.Empty()
	rows.AppendRange(b, 0, min(size, s.settings.Batch, b.Len))
	if s.settings.Batch > 1 {
		s.body, err = s.encoder.AppendTogether(nil, rows)
	} else {
		payload := tuple.NewVector(tuple.Bytes)
		if err = s.encoder.Each(payload, rows); err == nil && payload.IsNull(0) {
			return errors.New("its raw payload is null"), nil
		}
		s.body = payload.Data
	}
	if err != nil {
		return nil, err
	}
	if content := digestOf(s.body); s.current.Rows != rows.Len || s.current.Content != content {
		*s.current = delivery{Rows: rows.Len, Content: content}
		s.current.Key, unfit = s.keyOf(rows)
	}
	s.prepared = true
	return unfit, nil
}

// keyOf returns a new request's key. One that counted requests or hashed their bodies
// could fall on another row after a crash, and the server would then drop that.
func (s *sender) keyOf(rows *tuple.Batch) (string, error) {
	if s.key == nil {
		return rand.Text(), nil
	}
	var failed expr.Failures
	keys := s.key.Eval(rows, &failed)
	for _, cause := range failed.All() {
		return "", fmt.Errorf("idempotency_key: %w", cause)
	}
	if keys.IsNull(0) || len(keys.BytesAt(0)) == 0 {
		return "", errors.New("idempotency_key: it is null or empty")
	}
	if key := url.PathEscape(string(keys.BytesAt(0))); len(key) <= longestKey {
		return key, nil
	}
	return fmt.Sprintf("sha256/%x", sha256.Sum256(keys.BytesAt(0))), nil // no escaped key has a slash
}

// conclude acts on the attempt that is over.
func (s *sender) conclude(b *tuple.Batch) error {
	failure, rows := s.attempt.failure, s.current.Rows
	s.attempt = nil
	if status, ok := errors.AsType[*statusError](failure); failure != nil && (!ok || !status.blamesRows()) {
		pause, err := s.client.failed(failure)
		s.notBefore = time.Now().Add(pause)
		return cmp.Or(err, error(operator.Later{Wait: pause}))
	}
	s.client.retrier.Succeeded()
	switch {
	case failure == nil:
		return s.advance(rows)
	case rows == 1:
		return s.reject(b, failure)
	}
	s.halves = append(s.halves, rows-rows/2, rows/2)
	return s.advance(0)
}

func (s *sender) reject(b *tuple.Batch, cause error) error {
	return cmp.Or(s.context.RejectRow(b.Row(0), operator.Failed, cause), s.advance(1))
}

// advance ends the current request, and tells the engine how many rows that dealt with.
func (s *sender) advance(rows int) error {
	*s.current, s.prepared, s.body = delivery{}, false, nil
	return operator.Later{Done: rows}
}

// flush gives an attempt a moment to end, so that a stop or restart does not repeat it.
func (s *sender) flush(context.Context) error {
	switch a := s.attempt; {
	case a == nil:
	case !a.isOver():
		if wait := flushPatience - time.Since(a.began); wait > 0 {
			return operator.Later{Wait: wait}
		}
	case a.failure == nil:
		s.client.retrier.Succeeded()
		s.current.Arrived, s.attempt = true, nil
	}
	return nil
}

// forgetDropped lets go of the request for rows that on_suspend discards, so that it is
// not taken for that of the rows which come next.
func (s *sender) forgetDropped(context.Context) error {
	if s.context.SuspendBehaviour() == operator.Drop {
		s.abandon()
		*s.current, s.prepared, s.halves = delivery{}, false, nil
	}
	return nil
}

func (s *sender) abandon() {
	if s.attempt != nil {
		s.attempt.cancel()
		<-s.attempt.over
		s.attempt = nil
	}
}

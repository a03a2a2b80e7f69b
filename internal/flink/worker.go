package flink

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime/debug"
	"sync/atomic"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/rejects"
	"github.com/weirstream/weir/internal/runtime"
	"github.com/weirstream/weir/operator"
)

// WorkerCommand is the argument with which a subtask starts the binary, which must then call [Work].
const WorkerCommand = "flink-worker"

// recordFormat is the version of what a worker saves.
const recordFormat = 1

// savedRecord is one partition's record in a Flink checkpoint.
type savedRecord struct {
	Format     int    `json:"format"`
	Submission string `json:"submission"`
	History    string `json:"history"`
	Epoch      uint64 `json:"epoch"`
	Number     uint64 `json:"number"`
	// Dropped has the version of each operator that --drop-state named.
	Dropped map[string]string `json:"dropped,omitempty"`
	runtime.TaskRecord
}

// worker is the process that runs one task for a Flink subtask.
type worker struct {
	pipe
	submission submission
	stages     map[*plan.Stage]uint64
	host       *runtime.Host
	recovery   operator.Recovery
	dropped    map[string]string

	requests   chan header   // from the goroutine that receives to the one that sends
	uncredited atomic.Uint64 // bytes of data
	rejects    atomic.Pointer[[]byte]
}

// Work runs the task that a subtask describes on in, until in ends. It tells the subtask of
// any failure, and returns that too.
func Work(registry operator.Registry, in io.Reader, out io.Writer, logger *slog.Logger) error {
	w := &worker{pipe: pipe{in: bufio.NewReader(in), out: bufio.NewWriter(out)}, requests: make(chan header)}
	err := w.run(registry, logger)
	if err != nil {
		_, transient := errors.AsType[*operator.PassingError](err)
		_ = w.send(failed, flag(transient), 0, []byte(err.Error())) // the subtask may have gone
	}
	return err
}

func (w *worker) run(registry operator.Registry, logger *slog.Logger) error {
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	if err := w.build(ctx, registry, logger); err != nil {
		return err
	}
	if err := w.restore(); err != nil {
		return err
	}
	go func() { stop(w.serveInput(ctx)) }()
	if w.host.Start(w.recovery) == nil {
		go func() { stop(w.serveOutput()) }()
	}
	if err := w.host.Wait(); err != nil && !errors.Is(err, runtime.ErrEnded) {
		return err
	}
	if err := context.Cause(ctx); !errors.Is(err, io.EOF) && !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func (w *worker) build(ctx context.Context, registry operator.Registry, logger *slog.Logger) error {
	at, body, err := w.receive()
	if err != nil || at.Kind != place {
		return errors.New("this command is for Flink to run")
	}
	s := &w.submission
	if err := gob.NewDecoder(bytes.NewReader(body)).Decode(s); err != nil {
		return fmt.Errorf("the worker binary is not of the submitter's version: %w", err)
	}
	if err := os.Chdir(s.Folder); err != nil && s.UsesFiles {
		return fmt.Errorf("the pipeline uses local files, so every TaskManager needs the submitter's folder on a shared file system: %w", err)
	}
	archive := rejects.Archive{Publish: func(archive []byte) { w.rejects.Store(&archive) }}
	checked, err := s.check(registry, weir.Cluster{Role: operator.Worker, Rejects: archive})
	if err != nil {
		return fmt.Errorf("on a worker: %w", err)
	}
	physical, err := checked.Physical()
	if err != nil {
		return fmt.Errorf("on a worker: %w", err)
	}
	if fingerprint(physical) != s.Fingerprint {
		return errors.New("a worker planned the pipeline differently from the submitter; both need the same code, and must see the same inputs")
	}
	if s.Memory > 0 {
		debug.SetMemoryLimit(s.Memory)
	}
	w.dropped = physical.Versions(s.DropState)
	stages := physical.OrderedStages()
	w.stages = map[*plan.Stage]uint64{}
	for i, stage := range stages {
		w.stages[stage] = uint64(i)
	}
	w.host = runtime.NewHost(ctx, physical, runtime.Place{Stage: stages[at.First], Partition: int(at.Second)},
		runtime.Config{BatchSize: checked.Config().BatchSize, Logger: logger, Memory: s.Memory})
	return nil
}

// restore takes in the frames up to start.
func (w *worker) restore() error {
	var last savedRecord
	var records []runtime.TaskRecord
	for {
		h, body, err := w.receive()
		if err == nil && h.Kind != record && records != nil {
			// What was saved after a drop stays, in this job and in the next with the same flag.
			drop := plan.DueDrops(w.submission.DropState, last.Dropped, w.dropped)
			err, records = w.host.Restore(records, drop), nil
		}
		switch {
		case err != nil:
		case h.Kind == record:
			last, err = readRecord(body)
			records = append(records, last.TaskRecord)
		case h.Kind == group:
			err = w.host.RestoreGroup(body)
		default:
			w.recovery = operator.Recovery{
				Enabled: true, ID: cmp.Or(last.History, string(body)), Epoch: max(h.First, last.Epoch+1), Restored: last.Number, Latest: last.Number,
				Fresh: w.submission.Fresh && last.Number == 0,
			}
			if w.submission.Rewinds && last.Number > 0 && last.Submission != w.submission.ID {
				w.recovery.Latest = max(w.recovery.Epoch, last.Number+1)
			}
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// numberOf returns Weir's number for one of Flink's checkpoints. Flink's own come again after going back
// to a savepoint, and a sink would take them for committed. The epoch, in milliseconds, rises faster.
func (w *worker) numberOf(checkpoint uint64) uint64 { return w.recovery.Epoch + checkpoint }

func readRecord(body []byte) (r savedRecord, err error) {
	if err = json.Unmarshal(body, &r); r.Format > recordFormat {
		err = fmt.Errorf("the state has format %d, from a later version of Weir", r.Format)
	}
	return r, err
}

// serveInput waits for nothing but the subtask, or an answer that the subtask is waiting for too.
func (w *worker) serveInput(ctx context.Context) error {
	for {
		h, body, err := w.receive()
		if err != nil {
			return err
		}
		if h.Kind == data {
			w.uncredited.Add(uint64(len(body)))
			if err := w.host.Deliver(body); err != nil {
				return err
			}
			continue
		}
		select {
		case w.requests <- h:
		case <-ctx.Done():
			return nil
		}
	}
}

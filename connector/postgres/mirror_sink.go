package postgres

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/spill"
	"github.com/weirstream/weir/tuple"
)

// mostAhead is how many rows a mirrorSink takes during a commit, before it makes its input wait.
const mostAhead = 100_000

// mirrorSink is postgres_write for changing rows. They wait on a tape until their epoch is whole and its
// checkpoint safe. A call then writes them in one transaction. Only callbacks may read the tape, so the
// call asks them for its rows, a chunk at a time.
type mirrorSink struct {
	c       operator.Context
	writer  *mirrorWriter
	rows    *spill.Tape
	backlog *backlog

	safe     uint64 // the stretches up to this number are due
	claimed  bool   // a call has succeeded
	call     *connector.Call
	writing  []stretch // those of the call
	requests chan rowRequest
	watching bool
	stalled  bool // a Commit gave up waiting, and no call has succeeded since
}

type rowRequest struct {
	place, most int64
	reply       chan *tuple.Batch
}

func newMirrorSink(c operator.Context, server Server, m mirror, rows *spill.Tape, saved *backlog) (operator.Instance, error) {
	recovery := c.Recovery()
	if !saved.Started {
		saved.MayReplace = saved.MayReplace || recovery.Fresh
	}
	s := &mirrorSink{c: c, rows: rows, backlog: saved, safe: saved.Epochs, requests: make(chan rowRequest, 1)}
	s.writer = &mirrorWriter{mirror: m, mayReplace: saved.MayReplace, client: server.newClient(c, writerName), logger: c.Logger()}
	var err error
	if recovery.Enabled {
		saved.Ledger.Known, saved.Ledger.MayRepeat = true, true // the sink looks for earlier rows itself
		s.writer.log = &ledgerLog{ledger{name: ledgerOf(m.name), target: m.name, sink: c.Name(), recovery: recovery, noRewind: saved.Started, ledgerState: saved.Ledger}}
	} else {
		s.writer.log, err = operator.Session(c, func() (*receiptLog, error) { return &receiptLog{table: m.name}, nil })
	}
	return operator.Instance{
		Resume: s.resume, Batch: s.take, Epoch: s.endEpoch, Prepare: s.prepare, Commit: s.commit, Unpublished: s.unpublished,
		Suspended: s.suspended, Shutdown: s.shutdown,
		Finish: func(context.Context) error { saved.Ended = true; return nil },
	}, err
}

// resume claims the table before any row flows, so that a run which is refused leaves no checkpoint.
func (s *mirrorSink) resume(ctx context.Context) error {
	if !s.claimed {
		return s.commit(ctx, 0)
	}
	_, err := s.advance()
	return err
}

func (s *mirrorSink) take(_ context.Context, _ int, b *tuple.Batch) error {
	if idle, err := s.advance(); err != nil {
		return err
	} else if !idle && s.rows.Len()-countRows(s.writing) > mostAhead {
		return operator.Later{Wait: operator.UntilWoken}
	}
	s.rows.Append(b)
	s.backlog.add(b)
	return nil
}

// endEpoch commits it at once in a run without checkpoints.
func (s *mirrorSink) endEpoch(context.Context) error {
	if isNew := s.backlog.endEpoch(); s.c.Recovery().Enabled {
		return nil
	} else if isNew {
		s.backlog.Epochs++
		s.safe = s.backlog.Epochs
		s.backlog.number(s.safe)
	}
	if idle, err := s.advance(); idle || err != nil {
		return err
	}
	return operator.Later{Wait: operator.UntilWoken}
}

func (s *mirrorSink) prepare(_ context.Context, checkpoint uint64) error {
	s.backlog.cut()
	s.backlog.number(checkpoint)
	return nil
}

// unpublished counts the rows that must wait for a server that is away.
func (s *mirrorSink) unpublished() int64 {
	if s.stalled || s.writer.client.failing.Load() {
		return s.rows.Len()
	}
	return 0
}

// commit waits for the call only so long, for the same reasons as [journalSink.commit].
func (s *mirrorSink) commit(ctx context.Context, checkpoint uint64) error {
	recovery := s.c.Recovery()
	if recovery.Enabled {
		s.safe = max(s.safe, checkpoint)
	}
	insist := s.backlog.Ended || !s.claimed && recovery.Latest > recovery.Restored
	recheck := time.NewTicker(50 * time.Millisecond)
	defer recheck.Stop()
	for began := time.Now(); ; {
		if idle, err := s.advance(); idle || err != nil {
			return err
		}
		if !insist && (s.writer.client.failing.Load() || s.stalled || time.Since(began) > commitPatience) {
			if s.stalled = true; s.c.State() == operator.Suspended {
				s.disconnect() // nothing would give the call its rows
			}
			return nil
		}
		select {
		case request := <-s.requests:
			s.serve(request)
		case <-s.call.Done():
		case <-recheck.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// advance serves the call, takes it in if it has finished, and starts the next if one is due. It reports whether none is running.
func (s *mirrorSink) advance() (idle bool, err error) {
	if s.call != nil {
		select {
		case request := <-s.requests:
			s.serve(request)
		default:
		}
		if !s.call.Finished() || s.call.Err() != nil {
			return false, s.call.Err()
		}
		s.rows.Drop(countRows(s.writing))
		s.backlog.Stretches = slices.Delete(s.backlog.Stretches, 0, len(s.writing))
		if l, ok := s.writer.log.(*ledgerLog); ok {
			s.backlog.Ledger = l.ledgerState
		}
		s.call, s.writing, s.claimed, s.stalled = nil, nil, true, false
	}
	due, isNew := through(s.backlog.Stretches, s.safe), !s.backlog.Started
	if len(due) == 0 && s.claimed {
		return true, nil
	}
	s.writing, s.call = due, connector.StartCall(s.c.Wake, func(ctx context.Context) error { return s.writer.write(ctx, due, isNew, s.read) })
	return false, s.watch()
}

// watch has a task serve the call while no other callback does.
func (s *mirrorSink) watch() error {
	if s.watching {
		return nil
	}
	s.watching = true
	_, err := s.c.Schedule(operator.Schedule{Every: 2 * time.Millisecond, FixedDelay: true, Incidental: true}, func(context.Context) error {
		if idle, err := s.advance(); !idle {
			return err
		}
		s.watching = false
		return io.EOF
	})
	return err
}

// read is the call's rowReader.
func (s *mirrorSink) read(ctx context.Context, place, most int64) (*tuple.Batch, error) {
	request := rowRequest{place, most, make(chan *tuple.Batch, 1)}
	s.requests <- request // there is only ever one
	s.c.Wake()
	select {
	case rows := <-request.reply:
		return rows, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *mirrorSink) serve(request rowRequest) {
	const mostRows = 16 << 10
	most := int(min(request.most, mostRows))
	rows := s.rows.Read(request.place, most).Clone()
	for rows.Len < most && rows.Size() < chunkSize {
		more := s.rows.Read(request.place+int64(rows.Len), most-rows.Len)
		rows.AppendRange(more, 0, more.Len)
	}
	request.reply <- rows
}

// suspended gives up the transaction and its locks.
func (s *mirrorSink) suspended(context.Context) error {
	s.backlog.cut()
	s.disconnect()
	s.c.Wake()
	return nil
}

func (s *mirrorSink) shutdown(context.Context) error {
	if s.disconnect(); s.c.Recovery().Enabled && len(through(s.backlog.Stretches, s.safe)) > 0 {
		s.c.Logger().Warn("some checkpointed rows may not be in the table yet; they are written when the pipeline goes on")
	}
	return nil
}

func (s *mirrorSink) disconnect() {
	s.call.Stop()
	s.call, s.writing, s.requests = nil, nil, make(chan rowRequest, 1)
	s.writer.client.close()
}

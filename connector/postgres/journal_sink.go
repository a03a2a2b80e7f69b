package postgres

import (
	"context"
	"time"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

const (
	// journalLimit is the size of pending rows at which a checkpoint is asked for.
	journalLimit = 16 << 20
	// commitPatience is how long input waits for the Commit that follows a Prepare, and how
	// long a Commit keeps commands waiting.
	commitPatience = 5 * time.Second
)

// progress is what a journalSink remembers beside its rows.
type progress struct {
	Begun bool // the state was not dropped
	Ended bool // the input has, so there may be no later Commit
}

// journalSink is postgres_write in a run with checkpoints. Rows go into an open
// transaction as they come, which finds those to reject, and into the journal, from which
// a transaction that is lost can be made again. At most one call runs at a time.
type journalSink struct {
	c           operator.Context
	session     *session
	journal     journal
	progress    *progress
	ledgerState *ledgerState // the ledger's, as of the last moment at which no call was running

	offer      *offer
	packed     *packedRows // the offer's rows that the table took, once it has finished
	committing *connector.Call
	commits    int       // the number of segments that it commits
	sealedAt   time.Time // when rows were prepared that Commit has yet to name
	claimed    bool      // a commit has succeeded, so the ledger agrees with the state
	stalled    bool      // a Commit gave up waiting, and no commit has succeeded since
}

func newJournalSink(c operator.Context, server Server, target target, pending journal, progress *progress, known *ledgerState) operator.Instance {
	if !known.Known {
		if *known = (ledgerState{Known: true, MayRepeat: progress.Begun || c.Recovery().Fresh}); progress.Begun {
			known.Table = anyTable
		}
	}
	s := &journalSink{c: c, journal: pending, progress: progress, ledgerState: known, session: &session{
		target: target, client: server.newClient(c, writerName),
		ledger: &ledger{
			name: ledgerOf(target.name), target: target.name, sink: c.Name(), recovery: c.Recovery(),
			noRewind: progress.Begun && len(target.key) == 0, ledgerState: *known,
		},
	}}
	progress.Begun = true
	return operator.Instance{
		Resume: s.resume, Batch: s.take, Prepare: s.prepare, Commit: s.commit,
		Dropped:   func(context.Context) error { return s.offer.disown() },
		Suspended: s.suspended, Shutdown: s.shutdown, Unpublished: s.unpublished,
		Finish: func(context.Context) error { progress.Ended = true; return nil },
	}
}

// resume claims the ledger before any row flows, so that a run which is refused leaves no checkpoint.
func (s *journalSink) resume(ctx context.Context) error {
	if s.claimed {
		return nil
	}
	return s.commit(ctx, 0)
}

func (s *journalSink) take(_ context.Context, _ int, b *tuple.Batch) error {
	if idle, err := s.advance(); err != nil {
		return err
	} else if !idle {
		return operator.Later{Wait: operator.UntilWoken}
	}
	if s.offer != nil {
		return s.accept(b.Len)
	}
	// Rows that joined the prepared ones would have to be taken out again for their commit.
	if wait := commitPatience - time.Since(s.sealedAt); wait > 0 {
		return operator.Later{Wait: wait}
	}
	if s.journal.Size() > connector.HeldLimit(s.c) {
		return connector.ErrFull
	}
	before, packed := s.journal.segments(), new(packedRows)
	s.packed, s.offer = packed, startOffer(s.c, b, func(ctx context.Context, rows *tuple.Batch) ([]refused, error) {
		return s.session.stage(ctx, before, rows, packed)
	})
	return operator.Later{Wait: operator.UntilWoken}
}

func (s *journalSink) accept(presented int) error {
	finished := s.offer
	s.offer = nil
	if s.journal.Add(s.packed); s.journal.Size() > budget(s.c, journalLimit) {
		s.c.RequestCheckpoint()
	}
	return finished.settle(s.c, presented)
}

// advance takes in a finished commit and starts the next, if one is due. It reports
// whether no call is running.
func (s *journalSink) advance() (idle bool, err error) {
	if call := s.call(); call != nil && (!call.Finished() || call.Err() != nil) {
		return false, call.Err()
	}
	if s.committing != nil {
		s.journal.Remove(s.commits, nil)
		s.committing, s.claimed, s.stalled = nil, true, false
	}
	*s.ledgerState = s.session.ledger.ledgerState
	due := s.journal.due()
	if len(due) == 0 && s.claimed {
		return true, nil
	}
	s.offer = nil // a barrier has overtaken its rows, which are offered again afterwards
	s.commits, s.committing = len(due), connector.StartCall(s.c.Wake, func(ctx context.Context) error { return s.session.commit(ctx, due) })
	return false, nil
}

func (s *journalSink) prepare(ctx context.Context, checkpoint uint64) error {
	if all := s.journal.segments(); len(all) > 0 && all[len(all)-1].checkpoint == 0 {
		s.sealedAt = time.Now()
	}
	return s.journal.Prepare(ctx, checkpoint)
}

// unpublished counts the rows that must wait for a server that is away.
func (s *journalSink) unpublished() (rows int64) {
	if s.stalled || s.session.client.failing.Load() {
		for _, pending := range s.journal.segments() {
			rows += pending.rows.count()
		}
	}
	return rows
}

// commit need not wait for a server that is away, since the rows stay in the journal
// until they are committed. It must if the run is about to end for good, or has gone back
// to an older checkpoint and is yet to learn whether it may.
func (s *journalSink) commit(ctx context.Context, checkpoint uint64) error {
	s.journal.Commit(checkpoint)
	s.sealedAt = time.Time{}
	defer s.c.Wake()
	recovery := s.c.Recovery()
	insist := s.progress.Ended || !s.claimed && recovery.Latest > recovery.Restored
	recheck := time.NewTicker(50 * time.Millisecond)
	defer recheck.Stop()
	for began := time.Now(); ; {
		idle, err := s.advance()
		if idle || err != nil || s.committing == nil && len(s.journal.due()) == 0 && s.claimed {
			return err
		}
		if !insist && (s.session.client.failing.Load() || s.stalled || time.Since(began) > commitPatience) {
			s.stalled = true
			return nil
		}
		select {
		case <-s.call().Done():
		case <-recheck.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// call returns the one that has yet to be taken in, or nil.
func (s *journalSink) call() *connector.Call {
	if s.offer != nil {
		return s.offer.Call
	}
	return s.committing
}

// suspended gives up the transaction and its locks, as checkpoints may now wait for long.
func (s *journalSink) suspended(context.Context) error {
	if s.c.SuspendBehaviour() != operator.Process {
		s.disconnect()
	}
	return nil
}

func (s *journalSink) shutdown(context.Context) error {
	if s.disconnect(); len(s.journal.due()) > 0 {
		s.c.Logger().Warn("some checkpointed rows may not be in the table yet; they are written when the pipeline goes on")
	}
	return nil
}

func (s *journalSink) disconnect() {
	s.call().Stop()
	s.offer, s.committing = nil, nil
	s.session.client.close()
}

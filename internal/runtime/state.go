package runtime

import (
	"errors"
	"time"

	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
)

func (n *node) newStore(specs []state.Spec, saved statestore.Snapshot) *statestore.Store {
	declared := make([]statestore.Declared, len(specs))
	for i, spec := range specs {
		declared[i] = statestore.Declared{Name: spec.Name, Schema: spec.Schema, Keyed: spec.Scope == state.Keyed, Keys: spec.Keys}
	}
	return statestore.NewStore(statestore.Options{Space: n.execution.space, Partition: n.partition, Wake: n.wake}, declared, saved)
}

// stateFailure is the error of a callback that the state layer has cut off.
func stateFailure(err error) error {
	if errors.Is(err, lsm.ErrUnavailable) {
		return operator.Passing(err)
	}
	return err
}

// moveState runs work of the engine's own on the state, and fails the run for its error.
func (n *node) moveState(move func() error) (ok bool) {
	n.spilling.Store(true)
	defer n.spilling.Store(false)
	return n.check(n.call(move))
}

// tendState comes between callbacks. It spills if memory is short, and with unpin frees what was deleted.
func (n *node) tendState(unpin bool) {
	store := n.instance.store
	if store == nil || !store.CanSpill() {
		return
	}
	spills := store.Spills()
	n.moveState(func() (err error) {
		if unpin {
			err = store.Unpin()
		}
		store.Balance()
		return err
	})
	if store.Spills() != spills {
		n.ahead.rows, n.unmeasured = 0, true
	}
}

// lookahead reads the keys of many parked rows from disk in one pass, which costs far less than one
// pass for each batch. If that takes long, rows are first gathered for a while.
type lookahead struct {
	rows      int // from the first that is parked: those whose keys have been read
	took      time.Duration
	gathering bool
	until     time.Time
}

// end returns how far the rows of a message may be given to the instance.
func (a *lookahead) end(m *message) int {
	if a.rows == 0 {
		return m.batch.Len
	}
	return min(m.batch.Len, m.done+a.rows)
}

// parkingRoom returns the bytes of input that may wait at the node.
func (n *node) parkingRoom() int {
	if n.ahead.gathering && n.instance.store != nil {
		return max(backlogLimit, n.instance.store.BytesAhead())
	}
	return backlogLimit
}

// hasGathered reports whether no more rows are worth waiting for.
func (n *node) hasGathered(port int) bool {
	return n.input.rows >= n.instance.store.RowsAhead(port) || n.input.size >= n.parkingRoom() || n.barriers.reached > n.barriers.passed
}

// noteGathered follows the parking of a message.
func (n *node) noteGathered(m message) {
	if n.ahead.gathering && n.instance.store != nil && (m.kind == finalMessage || n.hasGathered(n.input.first().port)) {
		n.ahead.until, n.input.retry = time.Time{}, delay{}
	}
}

// readAhead reports whether the rows of a message may be processed now.
func (n *node) readAhead(first *message) (ready bool) {
	const worthWaiting, patience, longestWait = time.Millisecond, 4, time.Second
	store, a := n.instance.store, &n.ahead
	limit := store.RowsAhead(first.port)
	if limit == 0 || a.rows > 0 || first.partway {
		a.gathering = false
		return true
	}
	now := time.Now()
	if !a.gathering && a.took > worthWaiting {
		a.gathering, a.until = true, now.Add(min(patience*a.took, longestWait))
	}
	if a.gathering && now.Before(a.until) && !n.hasGathered(first.port) {
		n.input.retry = delay{a.until, n.vertex.wakes.Load()}
		return false
	}
	var spans []statestore.Span
	for i, m := 0, first; m != nil && a.rows < limit; i, m = i+1, n.input.at(i+1) {
		if m.kind == rowsMessage {
			rows := min(m.batch.Len-m.done, limit-a.rows)
			spans, a.rows = append(spans, statestore.Span{Port: m.port, Batch: m.batch, From: m.done, To: m.done + rows}), a.rows+rows
		}
	}
	ready = n.moveState(func() error {
		store.ReadAhead(spans)
		return nil
	})
	a.gathering, a.took = false, time.Since(now)
	return ready
}

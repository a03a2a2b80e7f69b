package postgres

import (
	"slices"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// changeKinds are in the order in which they are applied.
var changeKinds = [...]string{operator.Delete, operator.Update, operator.Insert}

// stretch is some of the rows that wait to be committed. They are all of one epoch, so no two have the same key.
type stretch struct {
	Deletes, Updates, Inserts int64
	First                     bool // of the history, so it replaces whatever the table has
	Closed                    bool // it takes no more rows
	Whole                     bool // it ends an epoch
	// Number is that of the checkpoint with which it may show, or without checkpoints of the epoch. It is 0 until then.
	Number uint64
}

func (s stretch) count(kind int) int64 { return [...]int64{s.Deletes, s.Updates, s.Inserts}[kind] }
func (s stretch) rows() int64          { return s.Deletes + s.Updates + s.Inserts }

// backlog is what a mirrorSink remembers beside its rows.
type backlog struct {
	Stretches []stretch
	Started   bool // there has been one
	Ended     bool // the input has, so there may be no later Commit
	// MayReplace says that the user has let the sink start over.
	MayReplace bool
	Epochs     uint64 // so far, in a run without checkpoints
	Ledger     ledgerState
}

// last returns the stretch that takes rows.
func (b *backlog) last() *stretch {
	if n := len(b.Stretches); n == 0 || b.Stretches[n-1].Closed {
		b.Stretches, b.Started = append(b.Stretches, stretch{First: !b.Started}), true
	}
	return &b.Stretches[len(b.Stretches)-1]
}

func (b *backlog) add(log *tuple.Batch) {
	s := b.last()
	for row := range log.Len {
		switch string(log.Columns[0].BytesAt(row)) {
		case operator.Delete:
			s.Deletes++
		case operator.Update:
			s.Updates++
		default:
			s.Inserts++
		}
	}
}

// cut is for a moment at which an epoch may have ended, though the sink is not told.
func (b *backlog) cut() {
	if n := len(b.Stretches); n > 0 {
		b.Stretches[n-1].Closed = true
	}
}

// endEpoch reports whether there is anything new to show. The first epoch is, even with no rows.
func (b *backlog) endEpoch() bool {
	if n := len(b.Stretches); b.Started && (n == 0 || b.Stretches[n-1].Whole) {
		return false
	}
	s := b.last()
	s.Closed, s.Whole = true, true
	return true
}

// number gives a number to the whole epochs that have none.
func (b *backlog) number(number uint64) {
	for i, s := range b.Stretches {
		if s.Whole && s.Number == 0 {
			b.Stretches[i].Number = number
		}
	}
}

// through returns the stretches up to the last that has the number or an earlier one.
func through(stretches []stretch, number uint64) []stretch {
	for i, s := range slices.Backward(stretches) {
		if s.Number != 0 && s.Number <= number {
			return slices.Clone(stretches[:i+1])
		}
	}
	return nil
}

func countRows(stretches []stretch) (rows int64) {
	for _, s := range stretches {
		rows += s.rows()
	}
	return rows
}

package runtime

import "github.com/weirstream/weir/tuple"

// loan is rows that a Row hook has passed on from the batch it is being fed. Only their
// numbers are noted, and they are copied together, which cuts the hook's overhead to a fifth.
// A loan begins once a row of the batch has passed the port's checks, and ends before
// anything else is emitted there, or the batch goes back to its owner.
type loan struct {
	batch *tuple.Batch
	rows  []int32
	room  int // for rows; the one that fills a batch is copied, and sends it
}

func (l *loan) add(row tuple.Row) (added bool) {
	if len(l.rows) >= l.room || row.Batch != l.batch || uint(row.Index) >= uint(l.batch.Len) {
		return false
	}
	l.rows = append(l.rows, int32(row.Index))
	return true
}

// endLoan adds the loan's rows to those that are pending.
func (o *output) endLoan() {
	l := &o.loan
	if l.batch == nil {
		return
	}
	if len(l.rows) > 0 && isRange(l.rows) {
		o.pending.AppendRange(l.batch, int(l.rows[0]), int(l.rows[0])+len(l.rows))
	} else if len(l.rows) > 0 {
		o.pending.AppendRows(l.batch, l.rows)
	}
	if !o.port.Timed {
		o.pending.Times = o.pending.Times[:0]
	}
	*l = loan{rows: l.rows[:0]}
}

func isRange(rows []int32) bool {
	for i, row := range rows {
		if row != rows[0]+int32(i) {
			return false
		}
	}
	return true
}

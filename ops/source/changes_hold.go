package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/format/debezium"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// progress is what an [applier] knows of the edits so far.
type progress struct {
	// Ready counts the first of the held edits, which are whole transactions. The others are
	// so many Events of one Transaction.
	Ready, Transaction, Events int64
	// Latest is the greatest time so far. Earliest is the least among the held edits, and EarliestOpen
	// among those that are not ready. They count only if HasTimes is set.
	Latest, Earliest, EarliestOpen int64
	HasTimes                       bool
	// HasBegun says that a transaction has been whole, or the input quiet. Until then the table only seems empty.
	HasBegun bool
	// Tables has the namespace and the name of each, with a zero between them.
	Tables []string
	// Restoring says that the first of the held edits is a truncate that has emptied the table.
	Restoring bool
}

// take is the Batch hook. Every edit passes through the held ones, so that a callback's work is bounded.
func (a *applier) take(_ context.Context, _ int, b *tuple.Batch) error {
	if err := a.apply(false); err != nil {
		return err
	}
	if err := a.admit(b); err != nil {
		return err
	}
	if err := a.apply(false); err != nil && !errors.Is(err, operator.Later{}) {
		return err
	}
	return a.watch()
}

func (a *applier) admit(b *tuple.Batch) error {
	edits := tuple.Batch{Schema: b.Schema, Columns: a.arrived, Records: b.Records, Len: b.Len}
	for i, reads := range a.reads {
		if reads {
			edits.Columns[i] = b.Columns[i]
		}
	}
	a.chosen, a.times = a.chosen[:0], append(a.times[:0], b.Times...)
	edits.Times, a.quiet = a.times, 0
	horizon := a.horizon()
	for row, number := range b.Columns[a.control(actionColumn)].Ints {
		edit, id := action(number), int64(0)
		if a.holds {
			id = b.Columns[a.control(transactionColumn)].Ints[row]
		}
		switch edit.kind() {
		case isPassedOver:
		case namesTable:
			if err := a.meetTable(b.Columns[a.control(noteColumn)].StringAt(row)); err != nil {
				return err
			}
		case endsTransaction:
			// A marker from another partition of a topic may have overtaken some events.
			if id == a.Transaction && a.Events >= int64(edit>>countShift) {
				a.release()
			}
		default:
			if id != a.Transaction {
				a.release()
			}
			if a.chosen, a.Transaction = append(a.chosen, int32(row)), id; edit&isJoined == 0 {
				a.Events++
			}
			if len(a.times) > 0 {
				a.times[row] = a.stamp(edit, a.times[row], horizon)
			}
		}
	}
	if a.Transaction == 0 {
		a.release()
	}
	if len(a.chosen) == b.Len {
		a.tape.Append(&edits)
	} else if len(a.chosen) > 0 {
		kept := edits.Empty()
		kept.AppendRows(&edits, a.chosen)
		a.tape.Append(kept)
	}
	a.chosen = a.chosen[:0]
	return nil
}

// release makes all the edits so far ready.
func (a *applier) release() {
	a.Ready, a.Transaction, a.Events, a.EarliestOpen = a.tape.Len()+int64(len(a.chosen)), 0, 0, tuple.AfterTime
	a.HasBegun = a.HasBegun || a.Ready > 0 || a.quiet >= quietChecks
}

// horizon returns the latest time that is believed.
func (a *applier) horizon() int64 {
	if a.time.MaxDelay == nil {
		return math.MaxInt64
	}
	return time.Now().Add(cmp.Or(a.time.MaxAhead, 24*time.Hour)).UnixMicro()
}

// stamp returns the time of a change. One that has none takes the latest so far, and so does a
// delete whose time comes of the row that it removes.
func (a *applier) stamp(edit action, t, horizon int64) int64 {
	if t == unknownTime || a.time.EventTime != "" && edit&isJoined == 0 && edit.is(Delete) {
		t = max(t, a.Latest)
	}
	if t <= horizon {
		a.Latest = max(a.Latest, t)
	}
	a.Earliest, a.EarliestOpen = min(a.Earliest, t), min(a.EarliestOpen, t)
	return t
}

// meetTable fails for a table whose rows could not be told from those of another.
func (a *applier) meetTable(name string) error {
	if slices.Contains(a.Tables, name) {
		return nil
	}
	_, short, _ := strings.Cut(name, "\x00")
	for _, other := range a.Tables {
		both := fmt.Sprintf("the input has changes to the tables %.200q and %.200q", strings.Replace(other, "\x00", "", 1), strings.Replace(name, "\x00", "", 1))
		if strings.HasSuffix(other, "\x00"+short) {
			return fmt.Errorf("%s, which %s cannot tell apart; read each with a source of its own", both, debezium.TableColumn)
		} else if a.table < 0 {
			return fmt.Errorf("%s; to read several, declare the column %s: string, and filter on it", both, debezium.TableColumn)
		}
	}
	a.Tables = append(a.Tables, strings.Clone(name))
	return nil
}

// A transaction counts as whole once the input has been quiet at so many checks in a row. They
// are counted, since a pipeline that was held up for a second has not seen a second of quiet.
const (
	quietEvery  = 100 * time.Millisecond
	quietChecks = 11
)

// watch has a task look after the held edits while no input comes.
func (a *applier) watch() error {
	if a.isWatching || a.tape.Len() == 0 && a.HasBegun || !a.holds {
		return nil
	}
	a.isWatching = true
	_, err := a.c.Schedule(operator.Schedule{After: quietEvery, Every: quietEvery, FixedDelay: true, Incidental: true}, func(context.Context) error {
		if a.quiet++; a.behind.Load() > 0 {
			a.quiet = 0
		}
		if a.quiet >= quietChecks {
			a.release()
		}
		if err := a.apply(true); err != nil && !errors.Is(err, operator.Later{}) {
			return err
		}
		if a.isWatching = a.tape.Len() > 0 || !a.HasBegun; !a.isWatching {
			return io.EOF
		}
		return nil
	})
	return err
}

// readersBehind counts the partitions of a source that may have more to read.
type readersBehind struct{ atomic.Int32 }

func shareReadersBehind(c operator.Context) (*readersBehind, error) {
	return operator.Shared(c, func() (*readersBehind, error) { return new(readersBehind), nil })
}

// Backlog lets a source of changes tell input that is quiet from a reader that is slow or cut off.
// It belongs to one instance, and starts as not empty.
type Backlog struct {
	behind  *readersBehind
	isEmpty bool
}

// NewBacklog returns that of an instance.
func NewBacklog(c operator.Context) (*Backlog, error) {
	behind, err := shareReadersBehind(c)
	if err != nil {
		return nil, err
	}
	behind.Add(1)
	return &Backlog{behind: behind}, nil
}

// SetEmpty says whether the instance has read all that there is for now.
func (b *Backlog) SetEmpty(isEmpty bool) {
	switch {
	case isEmpty && !b.isEmpty:
		b.behind.Add(-1)
	case !isEmpty && b.isEmpty:
		b.behind.Add(1)
	}
	b.isEmpty = isEmpty
}

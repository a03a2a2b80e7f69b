package over

import (
	"bytes"
	"cmp"
	"errors"
	"sort"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/tuple"
)

// frame is the rows around one that a call sees.
type frame struct {
	start, end bound
	exclude    string // as in [syntax.Frame]
}

type boundKind uint8

const (
	unbounded boundKind = iota
	byRows
	byValue
)

// bound is one end of a frame.
type bound struct {
	kind  boundKind
	isEnd bool
	rows  int // from the current one
	// A bound by value lies where the sort keys in the column keys pass the current row's in target.
	keys, target int
	distance     int64 // in microseconds, if it is a duration
	wanders      bool  // it can move back, as a month before each row does
}

func (q *query) peers(isEnd bool) bound {
	return bound{kind: byValue, isEnd: isEnd, keys: q.order, target: q.order}
}

func (q *query) compileFrame(written *syntax.Frame) (f frame, err error) {
	var endErr error
	f.start, err = q.compileBound(written.Unit, written.Start, false)
	f.end, endErr = q.compileBound(written.Unit, written.End, true)
	f.exclude = written.Exclude
	return f, cmp.Or(err, endErr)
}

func (q *query) compileBound(unit string, written syntax.FrameBound, isEnd bool) (bound, error) {
	switch {
	case written.IsUnbounded():
		return bound{isEnd: isEnd}, nil
	case written.Side == syntax.CurrentRow && unit == "rows":
		return bound{kind: byRows, isEnd: isEnd}, nil
	case written.Side == syntax.CurrentRow:
		return q.peers(isEnd), nil
	}
	distance, err := expr.CompileTree(written.Distance, tuple.Type{}, q.scope)
	if err != nil {
		return bound{}, err
	}
	value, isConstant := distance.Constant()
	if !isConstant || unit == "range" && len(q.ordering) != 1 {
		return bound{}, errors.New("a frame's distance is a constant, and in a RANGE goes with one key")
	}
	if unit == "rows" {
		const farthest = 1 << 40
		return bound{kind: byRows, isEnd: isEnd, rows: int(written.Side) * int(min(value.Ints[0], farthest))}, nil
	}
	b, key, operator := expr.NewBuilder(q.scope), q.ordering[0], "+"
	if (written.Side == syntax.Preceding) != key.Descending {
		operator = "-"
	}
	target := key
	if target.Program = b.Call(operator, key.Program, distance); b.Err() != nil {
		return bound{}, b.Err()
	}
	if !key.Program.Type().Equal(target.Program.Type()) {
		key.Program = b.Cast(key.Program, target.Program.Type(), false)
	}
	compiled := bound{kind: byValue, isEnd: isEnd, keys: q.columnOf(expr.Ordering{key}.SortKey()), target: q.columnOf(expr.Ordering{target}.SortKey())}
	months, micros, _ := distance.Interval()
	compiled.distance, compiled.wanders = int64(written.Side)*micros, months != 0
	return compiled, b.Err()
}

// unknown stands for a place that gives no hint.
const unknown = -1

// find returns the bound's place among the rows, for the one at a place. Near is where it was for the row before, or unknown.
func (b *bound) find(columns []*tuple.Vector, rows []int32, place, near int) int {
	switch {
	case b.kind == byValue:
	case b.kind == byRows && b.isEnd:
		return min(max(place+b.rows+1, 0), len(rows))
	case b.kind == byRows:
		return min(max(place+b.rows, 0), len(rows))
	case b.isEnd:
		return len(rows)
	default:
		return 0
	}
	keys, target := columns[b.keys], columns[b.target].BytesAt(int(rows[place]))
	isPast := func(i int) bool {
		order := bytes.Compare(keys.BytesAt(int(rows[i])), target)
		return order > 0 || order == 0 && !b.isEnd
	}
	if near == unknown || b.wanders {
		return sort.Search(len(rows), isPast)
	}
	for near < len(rows) && !isPast(near) {
		near++
	}
	return near
}

// span is the places from start up to end.
type span struct{ start, end int }

// parts is the rows of a frame: those before what is excluded, the current row if it alone stays of that, and those after.
type parts [3]span

// cursor finds a frame for one row after another.
type cursor struct {
	*frame
	peerStart, peerEnd bound
	whole, peers       span
}

func (q *query) newCursor(f *frame) cursor {
	return cursor{f, q.peers(false), q.peers(true), span{unknown, unknown}, span{unknown, unknown}}
}

func (c *cursor) moveTo(columns []*tuple.Vector, rows []int32, place int) parts {
	c.whole = span{c.start.find(columns, rows, place, c.whole.start), c.end.find(columns, rows, place, c.whole.end)}
	start, end := c.whole.start, max(c.whole.start, c.whole.end)
	if c.exclude == "" {
		return parts{{start, end}}
	}
	within := func(from, to int) span { return span{min(max(from, start), end), min(max(to, start), end)} }
	excluded, kept := span{place, place + 1}, span{}
	if c.exclude != "current row" {
		c.peers = span{c.peerStart.find(columns, rows, place, c.peers.start), c.peerEnd.find(columns, rows, place, c.peers.end)}
		excluded = c.peers
	}
	if c.exclude == "ties" {
		kept = within(place, place+1)
	}
	return parts{within(start, excluded.start), kept, within(excluded.end, end)}
}

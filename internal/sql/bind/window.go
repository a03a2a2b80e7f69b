package bind

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/suggest"
)

// windowFunctions are those that are no aggregates.
var windowFunctions = []string{
	"row_number", "rank", "dense_rank", "rank_dense", "percent_rank", "cume_dist", "ntile", "lag", "lead", "first_value", "last_value", "nth_value",
}

// window binds a call with OVER. It brings every function down to those that a [logical.Over] has.
func (s *scope) window(e *syntax.Expr) *logical.Expr {
	written := *e
	if written.Over = s.wholeWindow(e.Over, 0); written.Over == nil {
		return mistaken
	}
	call := s.forbid(written.WithParts(s.resolve), "a window function", aWindow, anUnnest)
	if call == mistaken {
		return call
	}
	w := over{scope: s, offset: e.Offset}
	w.partitionBy = syntax.Each(call.Over.PartitionBy, func(key *logical.Expr) *logical.Expr { return s.check(key, tuple.Type{}) })
	for _, key := range call.Over.OrderBy {
		if key.Value = s.check(key.Value, tuple.Type{}); s.Constant(key.Value) == nil {
			w.orderBy = append(w.orderBy, key)
		}
	}
	frame := call.Over.Frame
	call.Over = nil
	switch {
	case s.isAggregate(call.Text):
		return w.within(frame).aggregate(call)
	case !slices.Contains(windowFunctions, call.Text):
		return s.fail(e.Offset, suggest.Unknown("window function", call.Text, slices.Concat(windowFunctions, s.aggregates.Resolver().Names)))
	case call.Distinct || call.Filter != nil || call.OrderBy != nil:
		return s.failf(e.Offset, "%s takes neither DISTINCT nor FILTER nor ORDER BY", call.Text)
	}
	call = call.With(syntax.Each(call.Args, func(arg *logical.Expr) *logical.Expr { return s.check(arg, tuple.Type{}) })...)
	counts := map[string][2]int{"ntile": {1, 1}, "lag": {1, 3}, "lead": {1, 3}, "first_value": {1, 1}, "last_value": {1, 1}, "nth_value": {2, 2}}[call.Text]
	if len(call.Args) < counts[0] || len(call.Args) > counts[1] {
		return s.failf(e.Offset, "%s cannot take %d arguments", call.Text, len(call.Args))
	} else if isMistaken(call) {
		return mistaken
	}
	return w.function(call, frame)
}

// wholeWindow fills in what a window takes from the one that it names. It returns nil after a mistake.
func (s *scope) wholeWindow(w *syntax.Window, depth int) *syntax.Window {
	if w.Base == "" {
		return w
	}
	base := s.windows[strings.ToLower(w.Base)]
	if base == nil {
		s.fail(w.Offset, suggest.Unknown("window", w.Base, slices.Sorted(maps.Keys(s.windows))))
		return nil
	} else if depth > len(s.windows) {
		s.failf(w.Offset, "the window %s is defined by itself", w.Base)
		return nil
	} else if base = s.wholeWindow(base, depth+1); base == nil {
		return nil
	}
	if w.PartitionBy != nil && base.PartitionBy != nil || w.OrderBy != nil && base.OrderBy != nil || w.Frame != nil && base.Frame != nil {
		s.failf(w.Offset, "this window repeats a clause that %s has", w.Base)
	}
	return &syntax.Window{
		Offset: w.Offset, Frame: cmp.Or(w.Frame, base.Frame),
		PartitionBy: slices.Concat(base.PartitionBy, w.PartitionBy), OrderBy: slices.Concat(base.OrderBy, w.OrderBy),
	}
}

// over makes calls over one window.
type over struct {
	*scope
	offset      int
	partitionBy []*logical.Expr
	orderBy     []syntax.OrderKey
	frame       syntax.Frame
}

func (w over) framed(frame syntax.Frame) over {
	w.frame = frame
	return w
}

// add returns the column of a call. Calls whose rows are in the same order share a node.
func (w over) add(call *logical.Expr, t tuple.Type) *logical.Expr {
	node := &logical.Over{Unary: logical.Unary{Offset: w.offset}, PartitionBy: slices.Clone(w.partitionBy), OrderBy: slices.Clone(w.orderBy)}
	i := slices.IndexFunc(w.pending, func(p *pending) bool {
		other, ok := p.node.(*logical.Over)
		return ok && slices.EqualFunc(other.PartitionBy, node.PartitionBy, (*logical.Expr).Equal) &&
			slices.EqualFunc(other.OrderBy, node.OrderBy, func(a, b syntax.OrderKey) bool {
				return a.Value.Equal(b.Value) && a.Descending == b.Descending && a.NullsFirst == b.NullsFirst
			})
	})
	if i < 0 {
		i = len(w.pending)
		w.postpone(aWindow, node, w.offset)
	}
	node = w.pending[i].node.(*logical.Over)
	if same := logical.Index(logical.Values(node.Calls), call); same >= 0 {
		return at(w.offset, node.Calls[same].Ref())
	}
	whole := *call
	whole.Over = &syntax.Window{PartitionBy: w.partitionBy, OrderBy: w.orderBy, Frame: cmp.Or(call.Over, new(syntax.Window)).Frame}
	d := logical.Definition{Column: w.NewColumn(logical.NameOf(whole.String()), t), Value: call}
	node.Calls, w.giving[d.ID] = append(node.Calls, d), w.pending[i]
	return at(w.offset, d.Ref())
}

func (w over) ranking(name string) *logical.Expr { return w.add(logical.Call(name), tuple.Int) }

func (w over) aggregate(call *logical.Expr) *logical.Expr {
	if call.IgnoreNulls && len(call.Args) > 0 {
		call = call.With(call.Args...)
		call.IgnoreNulls, call.Filter = false, logical.And(cmp.Or(call.Filter, logical.True), logical.Fill("${1} is not null", call.Args[0]))
	}
	t, _ := w.checkAggregate(call)
	return w.add(logical.Framed(call, w.frame), t)
}

func (w over) count() *logical.Expr { return w.aggregate(logical.Fill("count(*)")) }

// nth returns the value at a place in the frame. One that is negative counts from its end, and needs ignoresNulls.
func (w over) nth(value *logical.Expr, n int64, ignoresNulls bool) *logical.Expr {
	aggregate := func(name string) *logical.Expr {
		call := logical.Call(name, value)
		call.IgnoreNulls = ignoresNulls
		return w.aggregate(call)
	}
	switch {
	case n == 1 && (ignoresNulls || w.frame.Exclude != "" || w.frame.Start.IsUnbounded()):
		return aggregate("first")
	case n == -1:
		return aggregate("last")
	case ignoresNulls || w.frame.Exclude != "":
		return logical.Call("list_extract", aggregate("list"), logical.Int(n))
	default:
		return w.add(logical.Framed(logical.Call("nth_value", value, logical.Int(n)), w.frame), w.TypeOf(value))
	}
}

func (w over) function(call *logical.Expr, frame *syntax.Frame) *logical.Expr {
	whole := w.framed(logical.WholePartition)
	switch call.Text {
	case "rank_dense":
		return w.ranking("dense_rank")
	case "percent_rank":
		return logical.Fill("(${1} - 1) / greatest(${2} - 1, 1)", w.ranking("rank"), whole.count())
	case "cume_dist":
		return logical.Call("/", w.within(nil).count(), whole.count())
	case "ntile":
		before, size, larger := logical.Fill("${1} - 1", w.ranking("row_number")), whole.count(), w.positive(call, 0)
		size, larger = logical.Call("//", size, larger), logical.Call("%", size, larger)
		return logical.Fill("1 + case when ${1} < ${3} * (${2} + 1) then ${1} // (${2} + 1) else (${1} - ${3}) // ${2} end", before, size, larger)
	case "lag", "lead":
		return w.neighbour(call)
	case "first_value":
		return w.within(frame).nth(call.Args[0], 1, call.IgnoreNulls)
	case "last_value":
		return w.within(frame).nth(call.Args[0], -1, call.IgnoreNulls)
	case "nth_value":
		n, _ := w.Int(w.positive(call, 1))
		return w.within(frame).nth(call.Args[0], max(n, 1), call.IgnoreNulls)
	default:
		return w.ranking(call.Text)
	}
}

func (w over) positive(call *logical.Expr, arg int) *logical.Expr {
	if n, ok := w.Int(call.Args[arg]); !ok || n < 1 {
		return w.failf(call.Args[arg].Offset, "this argument of %s is a constant number, from 1 up", call.Text)
	}
	return call.Args[arg]
}

// neighbour binds lag and lead.
func (w over) neighbour(call *logical.Expr) *logical.Expr {
	distance, isConstant := int64(1), true
	if len(call.Args) > 1 {
		distance, isConstant = w.Int(call.Args[1])
	}
	if !isConstant || distance == math.MinInt64 {
		return w.failf(call.Args[1].Offset, "the distance of %s is a constant number", call.Text)
	} else if call.Text == "lag" {
		distance = -distance
	}
	var value, found *logical.Expr
	switch frame := logical.WholePartition; {
	case !call.IgnoreNulls || distance == 0:
		w.frame = logical.RowAt(distance)
		if value = w.nth(call.Args[0], 1, false); len(call.Args) > 2 {
			found = w.nth(logical.True, 1, false)
		}
	default:
		if frame.End = logical.RowAt(-1).End; distance > 0 {
			frame.Start, frame.End = logical.RowAt(1).Start, logical.WholePartition.End
		}
		value = w.framed(frame).nth(call.Args[0], distance, true)
		found = logical.Fill("${1} is not null", value)
	}
	if len(call.Args) < 3 {
		return value
	}
	return logical.Call("case", found, value, call.Args[2])
}

// within returns the window with a frame that is checked, and counts rows or a range.
func (w over) within(written *syntax.Frame) over {
	w.frame = *cmp.Or(written, &logical.ThroughPeers)
	f := &w.frame
	for _, bound := range []*syntax.FrameBound{&f.Start, &f.End} {
		if bound.Distance != nil && !w.checkDistance(bound.Distance) {
			return w.framed(logical.WholePartition)
		}
	}
	switch hasDistance := f.Start.Distance != nil || f.End.Distance != nil; {
	case f.Unit == "rows":
	case hasDistance && f.Unit == "groups":
		f.Unit, w.orderBy = "range", []syntax.OrderKey{{Value: w.ranking("dense_rank")}}
	case len(w.orderBy) == 0:
		f.Unit, f.Start, f.End = "rows", logical.WholePartition.Start, logical.WholePartition.End
	default:
		f.Unit = "range"
	}
	return w
}

func (w over) checkDistance(distance *logical.Expr) (ok bool) {
	want := tuple.Int
	if w.frame.Unit == "range" {
		if want = (tuple.Type{}); len(w.orderBy) != 1 {
			w.failf(distance.Offset, "a RANGE with a distance needs exactly one key in ORDER BY")
			return false
		}
		if w.check(syntax.New(syntax.Call, distance.Offset, "+", w.orderBy[0].Value, distance), want) == mistaken {
			return false
		}
	}
	value, ok := w.constant(distance, want, "a frame's distance")
	if !ok {
		return false
	}
	months, micros, isInterval := w.Interval(distance)
	if isNegative := w.Constant(logical.Fill("${1} < 0", distance)); value.IsNull(0) || isInterval && min(months, micros) < 0 || !isInterval && (isNegative == nil || isNegative.Bools[0]) {
		w.failf(distance.Offset, "a frame's distance is a number or an interval, and not negative")
		return false
	}
	return true
}

// placeWindows computes every window function. Those that wait for later rows come last, since their results have no event time.
func (s *scope) placeWindows() {
	for _, looksAhead := range []bool{false, true} {
		for _, p := range s.pending {
			if node, ok := p.node.(*logical.Over); ok && slices.ContainsFunc(node.Calls, s.LooksAhead) == looksAhead {
				s.place(p)
			}
		}
	}
}

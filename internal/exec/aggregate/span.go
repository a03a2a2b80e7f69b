package aggregate

import (
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/tuple"
)

// span is the least and the greatest of some event times.
type span struct{ first, last int64 }

var emptySpan = span{tuple.AfterTime, tuple.BeforeTime}

func (s span) join(other span) span { return span{min(s.first, other.first), max(s.last, other.last)} }

// spans keeps the span of each group of a session's pane. As an accumulator it is
// shuffled, merged and saved like any other.
type spans struct{ of []span }

const spanName = "session"

func spanPlan() agg.Plan {
	return agg.Plan{
		Partial: []tuple.Type{tuple.Timestamp, tuple.Timestamp}, Result: tuple.Timestamp,
		New: func() agg.Accumulator { return &spans{} },
	}
}

// spans returns the spans of a session's groups, by id.
func (g *groups) spans() []span { return g.accumulators[len(g.accumulators)-1].(*spans).of }

func (a *spans) Grow(groups int) {
	if groups > cap(a.of) {
		a.of = append(make([]span, 0, max(groups, 2*cap(a.of))), a.of...)
	}
	of := a.of
	for len(of) < groups {
		of = append(of, emptySpan)
	}
	a.of = of
}

func (a *spans) Add(selected agg.Selection, _ []*tuple.Vector, times []int64) {
	for i, row := range selected.Rows {
		held := &a.of[selected.IDs[i]]
		*held = held.join(span{times[row], times[row]})
	}
}

func (a *spans) Export(ids []int32, partial []*tuple.Vector) {
	a.Result(ids, partial[0], nil)
	for _, id := range ids {
		partial[1].Ints = append(partial[1].Ints, a.of[id].last)
	}
}

func (a *spans) Merge(selected agg.Selection, partial []*tuple.Vector) error {
	for i, row := range selected.Rows {
		held := &a.of[selected.IDs[i]]
		*held = held.join(span{partial[0].Ints[row], partial[1].Ints[row]})
	}
	return nil
}

// Result gives each session's start.
func (a *spans) Result(ids []int32, result *tuple.Vector, _ *expr.Failures) {
	for _, id := range ids {
		result.Ints = append(result.Ints, a.of[id].first)
	}
}

func (a *spans) Reset() { a.of = a.of[:0] }

func (a *spans) Size() int { return 16 * cap(a.of) }

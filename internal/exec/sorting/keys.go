package sorting

import (
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
)

// orderingOf compiles a sorting of scope's columns.
func orderingOf(sorting operator.Sorting, scope expr.Scope) (expr.Ordering, error) {
	b, ordering := expr.NewBuilder(scope), make(expr.Ordering, len(sorting))
	for i, key := range sorting {
		if ordering[i] = (expr.OrderKey{Descending: key.Descending, NullsFirst: key.NullsFirst}); key.Column == operator.EventTime {
			ordering[i].Program = b.Call("event_time")
		} else {
			ordering[i].Program = b.Column(key.Column)
		}
	}
	return ordering, b.Err()
}

// plainKeys returns the leading keys that are columns or the event time, which is what a plan can promise.
func plainKeys(ordering expr.Ordering) (sorting operator.Sorting) {
	for _, key := range ordering {
		column, plain := key.Program.Column()
		if key.Program.Op() == (expr.Op{Kind: expr.OpCall, Name: "event_time"}) {
			column = operator.EventTime
		} else if !plain {
			break
		}
		sorting = append(sorting, operator.SortKey{Column: column, Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	return sorting
}

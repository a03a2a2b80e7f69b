package lower

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/weirstream/weir/internal/facts"
	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/tuple"
)

func (l *lowerer) sort(in *stream, keys []syntax.OrderKey, offset int) *stream {
	isLive := l.followsTime(in, keys)
	if isLive {
		l.note("it sorts rows as the watermark passes them")
		in = l.exactly(in, keys[0].Value, offset)
		if l.TypeOf(keys[0].Value).Kind() != tuple.KindTimestampNanos {
			keys = keys[1:]
		}
		keys = append([]syntax.OrderKey{{Value: logical.Call("event_time")}}, keys...)
	} else if in.endless {
		l.noteChanging("the order", "begin ORDER BY with the event time, or a bucket of it", in)
		out := in.then(in.ref)
		out.order = keys
		return out
	}
	out := in.then(l.step("sort", offset, Settings{"order_by": in.spellOrder(keys)}, in))
	out.isSorted, out.watermarked = true, isLive
	return out
}

func (l *lowerer) limit(n *logical.Limit, needed logical.Set) *stream {
	in := l.settled(l.lower(n.Input, needed.With(orderReads(n)...)))
	if in.changing || in.order != nil {
		return l.limitChanging(n, in, needed)
	}
	settings := Settings{"skip": strconv.FormatInt(n.Skip, 10)}
	if n.Count != logical.All {
		settings["count"] = strconv.FormatInt(n.Count, 10)
	}
	return in.then(l.step("limit", n.Offset, settings, in))
}

// keyList spells the keys of a by.
func keyList(in *stream, keys []*logical.Expr) []any {
	list := make([]any, len(keys))
	for i, key := range keys {
		list[i] = as(in.sql(key), "key"+strconv.Itoa(i+1))
	}
	return list
}

func (l *lowerer) top(n *logical.Top, in *stream, needed logical.Set) *stream {
	in, g, isBounded := l.byWindows(in, n.PartitionBy, n.Offset)
	if !isBounded && l.followsTime(in, n.OrderBy) {
		input := logical.Reading(lowered{n.Input, in}, n.Offset)
		if len(n.PartitionBy) == 0 && !needed.Has(n.Rank.ID) {
			return l.lower(&logical.Limit{Unary: logical.Reading(&logical.Sort{Unary: input, Keys: n.OrderBy}, n.Offset), Count: n.Count}, needed)
		}
		over, _ := l.NumberRows(input, n.PartitionBy, n.OrderBy)
		over.Calls[0].Column = n.Rank
		return l.lower(logical.Where(over, logical.Call("<=", n.Rank.Ref(), logical.Int(n.Count))), needed)
	}
	in = l.project(in, needed.With(logical.ExprsOf(n)...), n.Offset, nil, "rank")
	settings := Settings{"by": keyList(in, n.PartitionBy), "order_by": in.spellOrder(n.OrderBy), "limit": strconv.FormatInt(n.Count, 10)}
	out := in.then("")
	if out.timing = in.untimed(); isBounded {
		l.note("it ranks the rows of %s once the watermark has passed it", describe(g))
		settings["window"], out.timing = tumbling(g), in.moved(func(time *facts.Time) *facts.Time { return time.AtEndOf(g) })
	} else if in.endless {
		l.noteChanging("the ranking", "order it by the event time, or partition it by a bucket of that time", in)
		if settings["changes"], out.timing = "true", changingRows; len(n.PartitionBy) == 0 {
			out.order = n.OrderBy
		}
	}
	out.names[n.Rank.ID], out.ref = "rank", l.step("top", n.Offset, settings, in)
	return out
}

// reach is what the frames of some calls need to see.
type reach struct {
	laterRows bool // whose times are not known
	all       bool // up to the end of the partition
	months    bool
}

func (l *lowerer) reachOf(calls []logical.Definition) (r reach) {
	for _, call := range calls {
		if call.Value.Over == nil {
			continue
		}
		f := call.Value.Over.Frame
		for _, distance := range []*logical.Expr{f.Start.Distance, f.End.Distance} {
			months, _, _ := l.Interval(cmp.Or(distance, logical.Null))
			r.months = r.months || months != 0
		}
		r.all, r.laterRows = r.all || f.End.IsUnbounded(), r.laterRows || l.LooksAhead(call)
	}
	return r
}

func (l *lowerer) over(n *logical.Over, in *stream) *stream {
	settings, r := Settings{}, l.reachOf(n.Calls)
	in, g, isBounded := l.byWindows(in, n.PartitionBy, n.Offset)
	after := in.untimed()
	if r.laterRows {
		after.lostAt = "a window function that waits for later rows"
	}
	switch {
	case isBounded:
		l.note("it computes window functions for %s once the watermark has passed it", describe(g))
		settings["window"], after = tumbling(g), in.moved(func(time *facts.Time) *facts.Time { return time.AtEndOf(g) })
	case l.followsTime(in, n.OrderBy) && !r.all && !r.months:
		l.note("it computes window functions row by row, as the watermark passes")
		if in, settings["take"] = l.exactly(in, n.OrderBy[0].Value, n.Offset), "on_time"; !r.laterRows {
			after = in.moved(func(time *facts.Time) *facts.Time { return time })
		}
		if in.endless && len(n.PartitionBy) > 0 && !isForgetful(n.Calls) {
			l.note("its state grows without bound, by each new key of PARTITION BY; only frames of a RANGE of time let a key be forgotten")
		}
	case len(n.OrderBy) == 0 && !r.all && !in.changing:
		if settings["take"] = "on_arrival"; !r.laterRows {
			after = in.moved(func(time *facts.Time) *facts.Time { return time })
		}
	case in.endless:
		l.noteChanging("a window function", "order it by the event time with a frame that ends, or partition it by a bucket of that time", in)
		l.note("window functions are computed anew for each partition that changes")
		settings["take"], after = "as_changes", changingRows
	case len(n.PartitionBy) == 0 && !r.all && !r.months:
		// The one partition need not fit in memory.
		in, settings["take"] = l.sort(in, n.OrderBy, n.Offset), "on_arrival"
	}
	out := in.then("")
	settings["by"], settings["order_by"] = keyList(in, n.PartitionBy), in.spellOrder(n.OrderBy)
	settings["add"] = listOf(n.Calls, func(d logical.Definition) string { return as(in.sql(d.Value), out.add(d.ID, d.Name)) })
	out.timing, out.ref = after, l.step("over", n.Offset, settings, in)
	return out
}

func isForgetful(calls []logical.Definition) bool {
	return !slices.ContainsFunc(calls, func(call logical.Definition) bool {
		over := call.Value.Over
		return over == nil || over.Frame.Unit != "range" || over.Frame.Start.IsUnbounded()
	})
}

package lower

import (
	"slices"

	"github.com/weirstream/weir/internal/facts"
	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/tuple"
)

func (l *lowerer) aggregate(n *logical.Aggregate) *stream {
	if len(n.Keys)+len(n.Calls) == 0 {
		return l.lower(logical.Unit(), nil)
	}
	reads, input := logical.Reads(logical.ExprsOf(n)...), n.Input
	if w, ok := input.(*logical.Windowed); ok {
		in := l.settled(l.lower(w.Input, reads.With(logical.ExprsOf(w)...)))
		if isByWindow(n, w) && (l.timeOf(in, w.Time) != nil && in.watermarked || w.Slide > 0 && !in.endless) {
			return l.aggregateWindows(n, w, in)
		}
		copied := *w
		copied.Input, input = lowered{w.Input, in}, &copied
	}
	in := l.settled(l.lower(input, reads))
	in, g, isBounded := l.byWindows(in, logical.Values(n.Keys), n.Offset)
	switch {
	case isBounded:
		l.note("it gives the groups of %s once the watermark has passed it", describe(g))
		return l.groups(n, in, tumbling(g), func(key *logical.Expr) (*logical.Expr, *facts.Time) {
			time := l.timeOf(in, key)
			return l.fromBounds(time, g, l.TypeOf(key)), time.AtEndOf(g)
		})
	case in.endless && len(n.Calls) == 0 && !in.changing:
		in = l.project(in, nil, n.Offset, n.Keys)
		return in.then(l.step("dedupe", n.Offset, Settings{}, in))
	case in.endless:
		l.noteChanging("the aggregates", "group by a bucket of the event time, such as time_bucket(INTERVAL 1 MINUTE, ts)", in)
	case in.timed && in.isSorted:
		in = l.retime(in, logical.Fill("timestamp '1970-01-01'"), n.Offset) // first, last and list go by time, and then by arrival
	}
	return l.groups(n, in, nil, nil)
}

// The columns in which an aggregate operator gives the bounds of its windows.
var (
	windowStart = logical.Column{ID: -1, Name: "window_start", Type: tuple.Timestamp}
	windowEnd   = logical.Column{ID: -2, Name: "window_end", Type: tuple.Timestamp}
)

// fromBounds returns a key as an expression of the bounds of its window, or nil if it has to be computed for each row.
func (l *lowerer) fromBounds(time *facts.Time, g facts.Grid, t tuple.Type) *logical.Expr {
	if time == nil || time.Bucket == nil || time.Bucket.Grid != g || g.Zone != "" {
		return nil
	}
	value := windowStart.Ref()
	if shift := time.Bucket.Shift; time.Bucket.AtEnd && shift == 0 || g.IsEven() && shift == g.Size {
		value = windowEnd.Ref()
	} else if time.Bucket.AtEnd {
		value = logical.Call("+", windowEnd.Ref(), logical.Duration(shift))
	} else if shift != 0 {
		value = logical.Call("+", value, logical.Duration(shift))
	}
	return l.CastTo(value, t)
}

// groups adds the aggregate operator. If there are windows, describeKey gives each key's time in the
// results, and perhaps an expression of the bounds that takes its place.
func (l *lowerer) groups(n *logical.Aggregate, in *stream, windows Settings, describeKey func(*logical.Expr) (*logical.Expr, *facts.Time)) *stream {
	out, settings := newStream(in.untimed()), Settings{}
	if windows != nil {
		out, settings["window"] = newStream(timing{timed: true, watermarked: in.watermarked, endless: in.endless, times: map[int]*facts.Time{}}), windows
		out.add(windowStart.ID, windowStart.Name)
		out.add(windowEnd.ID, windowEnd.Name)
	} else if in.endless {
		out, settings["changes"] = newStream(changingRows.copied()), "true"
	}
	var by, selected []any
	for _, key := range n.Keys {
		var fromBounds *logical.Expr
		if windows != nil {
			fromBounds, out.times[key.ID] = describeKey(key.Value)
		}
		switch name := key.Name; {
		case fromBounds != nil && fromBounds.Kind == syntax.Column:
			out.names[key.ID] = out.names[fromBounds.ID]
		case fromBounds != nil:
			selected = append(selected, as(out.sql(fromBounds), out.add(key.ID, name)))
		case key.Value.Kind == syntax.Column:
			name = in.names[key.Value.ID]
			fallthrough
		default:
			by = append(by, as(in.sql(key.Value), out.add(key.ID, name)))
		}
	}
	for _, call := range n.Calls {
		selected = append(selected, as(in.sql(call.Value), out.add(call.ID, call.Name)))
	}
	if len(by) == 0 {
		selected = atLeastOne(selected)
	}
	settings["by"], settings["select"] = by, selected
	out.ref = l.step("aggregate", n.Offset, settings, in)
	return out
}

// isByWindow reports whether an aggregate keeps windows apart, and reads their bounds only as keys.
func isByWindow(n *logical.Aggregate, w *logical.Windowed) bool {
	bounds, keys := logical.SetOf(w.Start, w.End), logical.Values(n.Keys)
	others := slices.DeleteFunc(slices.Clone(keys), func(key *logical.Expr) bool { return key.Kind == syntax.Column && bounds.Has(key.ID) })
	if len(others) == len(keys) || slices.ContainsFunc(append(logical.Values(n.Calls), others...), bounds.IsReadBy) {
		return false
	}
	isSubset := func(a, b []*logical.Expr) bool {
		return !slices.ContainsFunc(a, func(e *logical.Expr) bool { return logical.Index(b, e) < 0 })
	}
	return w.Slide > 0 || isSubset(others, w.Keys) && isSubset(w.Keys, others)
}

// aggregateWindows has the aggregate operator make the windows, so that it takes in each row once.
func (l *lowerer) aggregateWindows(n *logical.Aggregate, w *logical.Windowed, in *stream) *stream {
	if time := l.timeOf(in, w.Time); time == nil {
		in = l.retime(l.lower(logical.Where(lowered{w.Input, in}, logical.Fill("${1} is not null", w.Time)), nil), w.Time, w.Offset)
	} else if !time.IsExact() || time.Least != 0 {
		in = l.retime(in, w.Time, w.Offset)
	}
	windows, times := Settings{"session": duration(w.Size)}, [2]*facts.Time{1: {Least: 1, Most: 1}}
	if w.Slide > 0 {
		windows = Settings{"slide": duration(w.Size), "every": duration(w.Slide)}
		if offset := weekOffset(w.Slide, 0); offset != 0 {
			windows["offset"] = duration(offset)
		}
		times[0], times[1] = facts.WindowBounds(facts.Grid{Size: w.Slide}, w.Size)
	}
	l.note("it gives the groups of each window once the watermark has passed its end")
	return l.groups(n, in, windows, func(key *logical.Expr) (*logical.Expr, *facts.Time) {
		if i := logical.Index([]*logical.Expr{w.Start.Ref(), w.End.Ref()}, key); i >= 0 {
			return []logical.Column{windowStart, windowEnd}[i].Ref(), times[i]
		}
		return nil, nil
	})
}

// windowed gives each row the bounds of its windows, where no aggregate does that.
func (l *lowerer) windowed(n *logical.Windowed, in *stream, needed logical.Set) *stream {
	input, size := lowered{n.Input, in}, logical.Duration(n.Size)
	if n.Slide == 0 {
		if in.endless {
			l.noteChanging("a row's session", "group by window_start, window_end and the session's keys, with no condition on other columns before that", in)
		}
		return l.lower(l.sessions(n, input), needed)
	}
	slide, time := logical.Duration(n.Slide), logical.Cast(n.Time, tuple.Timestamp)
	starts := logical.Fill("[time_bucket(${2}, ${1}, timestamp '1970-01-01') - ${2} * k for k in range(${3})]", time, slide, logical.Int((n.Size-1)/n.Slide+1))
	each := &logical.Unnest{Unary: logical.Reading(input, n.Offset), Lists: []logical.Definition{{Column: n.Start, Value: starts}}}
	end := logical.Definition{Column: n.End, Value: logical.Call("+", n.Start.Ref(), size)}
	out := l.lower(logical.Where(logical.Extend(each, end), logical.Call("<", time, n.End.Ref())), needed)
	if out.timed {
		out.times[n.Start.ID], out.times[n.End.ID] = l.timeOf(in, n.Time).Widened(1-n.Size, 0), l.timeOf(in, n.Time).Widened(1, n.Size)
	}
	return out
}

// sessions numbers each key's sessions by counting the gaps before each row.
func (l *lowerer) sessions(n *logical.Windowed, input logical.Node) logical.Node {
	time, gap := logical.Cast(n.Time, tuple.Timestamp), logical.Duration(n.Size)
	over := func(keys []*logical.Expr, order []syntax.OrderKey, calls ...logical.Definition) {
		input = &logical.Over{Unary: logical.Reading(input, n.Offset), PartitionBy: keys, OrderBy: order, Calls: calls}
	}
	previous := logical.Definition{Column: l.NewColumn("previous time", tuple.Timestamp), Value: logical.Framed(logical.Fill("nth_value(${1}, 1)", time), logical.RowAt(-1))}
	opens := logical.Fill("count(*) filter (where coalesce(${1} >= ${2} + ${3}, true))", time, previous.Ref(), gap)
	number := logical.Definition{Column: l.NewColumn("session", tuple.Int), Value: logical.Framed(opens, logical.ThroughPeers)}
	over(n.Keys, []syntax.OrderKey{{Value: time}}, previous)
	over(n.Keys, []syntax.OrderKey{{Value: time}}, number)
	over(append(slices.Clone(n.Keys), number.Ref()), nil,
		logical.Definition{Column: n.Start, Value: logical.Framed(logical.Call("min", time), logical.WholePartition)},
		logical.Definition{Column: n.End, Value: logical.Framed(logical.Fill("max(${1} + ${2})", time, gap), logical.WholePartition)})
	return input
}

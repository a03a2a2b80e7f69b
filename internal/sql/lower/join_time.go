package lower

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/weirstream/weir/internal/facts"
	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/tuple"
)

// isLive reports whether a join's sides can be matched as one watermark passes both.
func (p *pairing) isLive() bool {
	a, b := p.sides[0], p.sides[1]
	return a.timed && b.timed && (a.watermarked && b.watermarked || a.endless && a.watermarked && !b.endless || b.endless && b.watermarked && !a.endless)
}

// setTiming says what becomes of each side's times. A side that may be missing has none.
func (p *pairing) setTiming(left, right func(*facts.Time) *facts.Time) {
	a, b := p.sides[0], p.sides[1]
	p.timing = a.moved(left)
	switch p.Kind {
	case logical.Inner:
		maps.Copy(p.timing.times, b.moved(right).times)
	case logical.Full:
		clear(p.timing.times)
	}
	p.timing.watermarked, p.timing.endless, p.timing.hasNanos = true, a.endless || b.endless, a.hasNanos || b.hasNanos
}

// matchBuckets finds a key that says that both rows are in one bucket of event time.
func (l *lowerer) matchBuckets(p *pairing) bool {
	var g facts.Grid
	var either []timedExpr
	p.keys = slices.DeleteFunc(p.keys, func(key logical.Equality) bool {
		time := l.timeOf(p.sides[0], key.Left)
		if !p.isLive() || !time.SharesBucket(l.timeOf(p.sides[1], key.Right)) || either != nil && time.Bucket.Grid != g {
			return false
		}
		g, time = time.Bucket.Grid, time.AtEndOf(time.Bucket.Grid)
		either = append(either, timedExpr{logical.Call("coalesce", key.Left, key.Right), time}, timedExpr{logical.Call("coalesce", key.Right, key.Left), time})
		return true
	})
	if either == nil {
		return false
	}
	l.note("it joins the rows of %s, and forgets them once the watermark has passed it", describe(g))
	atEnd := func(time *facts.Time) *facts.Time { return time.AtEndOf(g) }
	p.setTiming(atEnd, atEnd)
	p.match, p.timing.exact = tumbling(g), either
	return true
}

// matchRange finds conditions that bound how far the right row's event time is from the left's.
func (l *lowerer) matchRange(p *pairing, left logical.Set) bool {
	if !p.isLive() {
		return false
	}
	earliest, latest := int64(math.MinInt64), int64(math.MaxInt64)
	hasNanos := p.sides[0].hasNanos || p.sides[1].hasNanos
	// narrow takes in that a left value is before a right one by at least some time, or after it. It reports whether the range then says all of that.
	narrow := func(a, b *logical.Expr, isAfter bool, gap int64) bool {
		first, second := l.timeOf(p.sides[0], a), l.timeOf(p.sides[1], b)
		if hasNanos || l.TypeOf(a).Kind() == tuple.KindTimestampNanos || l.TypeOf(b).Kind() == tuple.KindTimestampNanos {
			gap = -1
		}
		switch {
		case first == nil || second == nil:
		case isAfter:
			latest = min(latest, first.Most-second.Least-gap)
		default:
			earliest = max(earliest, first.Least-second.Most+gap)
		}
		return first.IsExact() && second.IsExact() && gap >= 0
	}
	for _, key := range p.keys {
		narrow(key.Left, key.Right, false, 0)
		narrow(key.Left, key.Right, true, 0)
	}
	rest := slices.DeleteFunc(slices.Clone(p.where), func(condition *logical.Expr) bool {
		comparisons, isCaptured := l.comparisons(condition), true
		for _, c := range comparisons {
			sides, ok := logical.EqualityOf(logical.Call("=", c.Args...), left)
			gap := map[string]int64{"<": 1}[c.Text]
			isCaptured = ok && narrow(sides.Left, sides.Right, sides.Left != c.Args[0], gap) && isCaptured
		}
		return isCaptured && comparisons != nil
	})
	if earliest == math.MinInt64 || latest == math.MaxInt64 {
		return false
	}
	if earliest <= latest {
		p.where = rest
	}
	latest = max(earliest, latest)
	l.note("it joins rows that are from %s to %s apart in event time, and forgets them as the watermark passes", duration(earliest), duration(latest))
	p.setTiming(func(time *facts.Time) *facts.Time { return time }, func(time *facts.Time) *facts.Time { return time.Widened(earliest, latest) })
	p.match = Settings{"within": []any{duration(earliest), duration(latest)}}
	return true
}

// comparisons returns a condition as some of < and <= that all hold just where it does, with no difference of two times in them.
func (l *lowerer) comparisons(condition *logical.Expr) []*logical.Expr {
	args := condition.Args
	isDifference := func(e *logical.Expr) bool {
		return e.IsCall("-") && len(e.Args) == 2 && len(logical.Reads(e.Args[1])) > 0 && l.TypeOf(e).Kind() == tuple.KindDuration
	}
	switch {
	case condition.IsCall("between"):
		return slices.Concat(l.comparisons(logical.Call("<=", args[1], args[0])), l.comparisons(logical.Call("<=", args[0], args[2])))
	case condition.IsCall(">", ">="):
		return l.comparisons(logical.Call(logical.Mirrored[condition.Text], args[1], args[0]))
	case !condition.IsCall("<", "<="):
		return nil
	case args[0].IsCall("abs") && isDifference(args[0].Args[0]):
		both := args[0].Args[0].Args
		return slices.Concat(l.comparisons(condition.With(args[0].Args[0], args[1])), l.comparisons(condition.With(logical.Call("-", both[1], both[0]), args[1])))
	case isDifference(args[0]):
		return []*logical.Expr{condition.With(args[0].Args[0], logical.Call("+", args[0].Args[1], args[1]))}
	case isDifference(args[1]):
		return []*logical.Expr{condition.With(logical.Call("+", args[1].Args[1], args[0]), args[1].Args[0])}
	default:
		return []*logical.Expr{condition}
	}
}

// matchAsOf uses the operator's as-of match if the left side follows a watermark, and looks back in time.
func (l *lowerer) matchAsOf(p *pairing) bool {
	at, since := p.AsOf.Args[0], p.AsOf.Args[1]
	left, right := p.sides[0], p.sides[1]
	isTime := func(e *logical.Expr) bool {
		return l.TypeOf(e).Kind() == tuple.KindTimestamp || l.TypeOf(e).Kind() == tuple.KindDate
	}
	if !p.AsOf.IsCall(">=", ">") || !left.watermarked || l.timeOf(left, at) == nil || !isTime(at) || !isTime(since) || left.hasNanos || right.hasNanos ||
		len(p.where) > 0 || right.endless && (!right.watermarked || l.timeOf(right, since) == nil) {
		return false
	}
	left = l.exactly(left, at, p.Offset)
	shift := -l.timeOf(left, at).Least
	if p.AsOf.Text == ">" {
		shift++
	}
	if since = l.CastTo(since, tuple.Timestamp); shift != 0 {
		since = logical.Call("+", since, logical.Duration(shift))
	}
	if time := l.timeOf(right, since); time == nil {
		right = l.retime(l.lower(logical.Where(lowered{p.Right, right}, logical.Fill("${1} is not null", since)), nil), since, p.Offset)
	} else if !time.IsExact() || time.Least != 0 {
		right = l.retime(right, since, p.Offset)
	}
	l.note("it joins each row as of its event time, once the watermark has passed that")
	p.sides, p.match = [2]*stream{left, right}, "asof"
	p.setTiming(func(time *facts.Time) *facts.Time { return time }, func(*facts.Time) *facts.Time { return nil })
	return true
}

// asOfByOrder puts the rows of both sides in one order, in which each left row takes the last right one before it.
func (l *lowerer) asOfByOrder(p *pairing, needed logical.Set) *stream {
	order := logical.Equality{Left: p.AsOf.Args[0], Right: p.AsOf.Args[1]}
	if !l.asKey(&order) || len(p.where) > 0 {
		l.err = cmp.Or(l.err, syntax.Errorf(p.Offset, "the two sides of each condition of an ASOF join need types that mix; cast one"))
	}
	union := &logical.Union{Offset: p.Offset, Branches: make([]logical.Branch, 2)}
	add := func(column logical.Column, left, right *logical.Expr) *logical.Expr {
		union.Output = append(union.Output, column)
		for i, value := range []*logical.Expr{left, right} {
			union.Branches[i].Values = append(union.Branches[i].Values, l.CastTo(value, column.Type))
		}
		return column.Ref()
	}
	known := []*logical.Expr{logical.Fill("${1} is not null", order.Right)}
	over := &logical.Over{Unary: logical.Reading(union, p.Offset)}
	for _, key := range p.keys {
		if over.PartitionBy = append(over.PartitionBy, add(l.Define(key.Left).Column, key.Left, key.Right)); !key.MatchesNulls {
			known = append(known, logical.Fill("${1} is not null", key.Right))
		}
	}
	union.Branches[0].Input, union.Branches[1].Input = lowered{p.Left, p.sides[0]}, logical.Where(lowered{p.Right, p.sides[1]}, known...)
	isLeft := add(l.NewColumn("is left", tuple.Bool), logical.True, logical.False)
	over.OrderBy = []syntax.OrderKey{
		{Value: add(l.Define(order.Left).Column, order.Left, order.Right), Descending: p.AsOf.IsCall("<", "<="), NullsFirst: true},
		{Value: isLeft, Descending: p.AsOf.IsCall("<", ">")},
	}
	for _, column := range p.sides[0].held(needed) {
		add(column, column.Ref(), logical.Null)
	}
	last := func(column logical.Column, value *logical.Expr) *logical.Expr {
		call := logical.Framed(logical.Fill("last(${1}) filter (where not ${2})", value, isLeft), logical.ThroughRow)
		over.Calls = append(over.Calls, logical.Definition{Column: column, Value: call})
		return column.Ref()
	}
	for _, column := range p.sides[1].held(needed) {
		last(column, add(l.Renew(column), logical.Null, column.Ref()))
	}
	conditions := []*logical.Expr{isLeft}
	if found := last(l.NewColumn("has a match", tuple.Bool), logical.True); p.Kind == logical.Inner {
		conditions = append(conditions, found)
	}
	return l.lower(logical.Where(over, conditions...), needed)
}

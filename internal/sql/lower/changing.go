package lower

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/internal/facts"
	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
)

// changingRows is the timing of results that are kept current.
var changingRows = timing{endless: true, changing: true}

// noteChanging says why some results over append-only input are changing rows, and what would make them plain.
func (l *lowerer) noteChanging(what, remedy string, inputs ...*stream) {
	switch i := slices.IndexFunc(inputs, func(s *stream) bool { return s.endless && !s.watermarked }); {
	case slices.ContainsFunc(inputs, func(s *stream) bool { return s.changing }):
		return
	case i >= 0 && inputs[i].lostAt != "":
		remedy = "its rows have no watermark after " + inputs[i].lostAt
	case i >= 0:
		remedy = "for plain rows, set event_time and max_delay on the source, and " + remedy
	default:
		remedy = "for plain rows, " + remedy
	}
	l.note("the input is endless, so %s may always change; %s", what, remedy)
}

// settled returns plain rows in place of changing ones that come to an end.
func (l *lowerer) settled(in *stream) *stream {
	if !in.changing || in.endless {
		return in
	}
	out := in.then(l.step("settle", 0, Settings{}, in))
	out.timing = timing{}
	return out
}

// asChanges returns changing rows, which keep the times that they have.
func (l *lowerer) asChanges(in *stream) *stream {
	out := in.then(l.step("inserts", 0, Settings{}, in))
	out.changing = true
	return out
}

// showInOrder notes as much of a stream's order as its output's columns can spell.
func (l *lowerer) showInOrder(in *stream, output []*logical.Expr) {
	for _, key := range in.order {
		column := logical.Index(output, key.Value)
		if column < 0 {
			return
		}
		l.Facts.Order = append(l.Facts.Order, facts.OrderKey{Column: column, Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
}

// orderReads returns what the sort reads that gives a node's rows their order, if there is one.
func orderReads(node logical.Node) []*logical.Expr {
	switch n := node.(type) {
	case *logical.Sort, *logical.Top:
		return logical.ExprsOf(n)
	case *logical.Map, *logical.Filter, *logical.Limit:
		return orderReads(*n.Inputs()[0])
	default:
		return nil
	}
}

// limitChanging ranks rows that have no order of arrival, or whose order is never final.
func (l *lowerer) limitChanging(n *logical.Limit, in *stream, needed logical.Set) *stream {
	order := in.order
	if len(order) == 0 || slices.ContainsFunc(order, func(key syntax.OrderKey) bool {
		return len(in.held(logical.Reads(key.Value))) < len(logical.Reads(key.Value))
	}) {
		order = []syntax.OrderKey{{Value: logical.True}}
	}
	input := logical.Reading(lowered{n.Input, in}, n.Offset)
	over, rank := l.NumberRows(input, nil, order)
	ranked, conditions := logical.Node(over), []*logical.Expr{logical.Call(">", rank.Ref(), logical.Int(n.Skip))}
	if n.Count > 0 && max(n.Count, n.Skip) <= mostRanks {
		ranked = &logical.Top{Unary: input, OrderBy: order, Count: n.Skip + n.Count, Rank: rank}
	} else if n.Count != logical.All {
		conditions = append(conditions, logical.Fill("${1} - ${2} <= ${3}", rank.Ref(), logical.Int(n.Skip), logical.Int(n.Count)))
	}
	out := l.lower(logical.Where(ranked, conditions...), needed.With(orderReads(n)...))
	out.order = in.order
	return out
}

// mostRanks is well within what top takes.
const mostRanks = 1 << 26

// matchChanging keeps a join's results current.
func (l *lowerer) matchChanging(p *pairing) {
	l.noteChanging("whether a row has a match", "bound the join in event time on both ends, as in b.ts BETWEEN a.ts AND a.ts + INTERVAL 1 HOUR", p.sides[:]...)
	p.match, p.isMirrored, p.timing = "always", !p.sides[0].endless && p.Kind != logical.Mark, changingRows
	if p.isMirrored || !p.sides[1].endless {
		p.match = "table"
	}
	if p.Kind == logical.Mark && len(p.keys) == 0 { // it is a key that tells of a match
		p.keys = append(p.keys, logical.Equality{Left: logical.True, Right: logical.True})
	}
}

// matchVersions is for FOR SYSTEM_TIME AS OF. It reports false if the right side is the same at all times.
func (l *lowerer) matchVersions(p *pairing) bool {
	left, right := l.settled(p.sides[0]), p.sides[1]
	if !right.changing && !right.endless {
		return false
	} else if !right.changing {
		right = l.asChanges(right)
	}
	time := l.timeOf(left, p.AsOf)
	if left.changing || left.endless && (time == nil || !left.watermarked) {
		l.err = cmp.Or(l.err, syntax.Errorf(p.AsOf.Offset, "FOR SYSTEM_TIME AS OF takes the event time of an append-only stream; set event_time and max_delay on its source"))
	} else if !time.IsExact() || time.Least != 0 {
		left = l.retime(left, p.AsOf, p.Offset)
	}
	l.note("it joins each row to the table as that stood at the row's time, once the watermark has passed that")
	p.sides, p.match = [2]*stream{left, right}, "asof"
	p.setTiming(func(time *facts.Time) *facts.Time { return time }, func(*facts.Time) *facts.Time { return nil })
	return true
}

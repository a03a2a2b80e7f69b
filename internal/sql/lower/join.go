package lower

import (
	"slices"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/facts"
	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/tuple"
)

// pairing is a join on its way to an operator.
type pairing struct {
	*logical.Join
	sides [2]*stream
	keys  []logical.Equality
	where []*logical.Expr
	// match is the operator's setting. With isMirrored, the operator's left is the query's right.
	match      any
	isMirrored bool
	timing     timing
}

func (l *lowerer) join(n *logical.Join, needed logical.Set) *stream {
	reads := needed.With(logical.ExprsOf(n)...)
	p := &pairing{Join: n, sides: [2]*stream{l.lower(n.Left, reads), l.lower(n.Right, reads)}}
	left := logical.SetOf(p.sides[0].held(reads)...)
	for _, condition := range n.On {
		if key, ok := logical.EqualityOf(condition, left); ok && l.asKey(&key) {
			p.keys = append(p.keys, key)
		} else {
			p.where = append(p.where, condition)
		}
	}
	if n.IsVersioned && l.matchVersions(p) {
		return l.pair(p, needed)
	}
	p.sides = [2]*stream{l.settled(p.sides[0]), l.settled(p.sides[1])}
	switch isAsOf := n.AsOf != nil && !n.IsVersioned; {
	case isAsOf && !l.matchAsOf(p):
		return l.asOfByOrder(p, needed)
	case isAsOf, l.matchBuckets(p), l.matchRange(p, left):
	case p.sides[0].changing || p.sides[1].changing:
		l.matchChanging(p)
	case p.sides[0].endless && p.sides[1].endless:
		l.matchAlways(p)
	default:
		l.matchTable(p)
	}
	return l.pair(p, needed)
}

// asKey gives both values of an equality one type, and reports whether the operator can take them as a key.
func (l *lowerer) asKey(key *logical.Equality) bool {
	a, b := l.TypeOf(key.Left), l.TypeOf(key.Right)
	common, mixes := expr.CommonType(a, b)
	if common.IsVacant() {
		common = tuple.String
	}
	key.Left, key.Right = l.CastTo(key.Left, common), l.CastTo(key.Right, common)
	return mixes
}

func (l *lowerer) matchTable(p *pairing) {
	p.match, p.isMirrored = "table", p.sides[1].endless || p.BuildsLeft && !p.sides[0].endless
	flowing := p.sides[0]
	if p.isMirrored {
		flowing = p.sides[1]
	}
	keepsKept := p.Kind == logical.Full || p.isMirrored && p.Kind != logical.Inner && p.Kind != logical.Semi
	if flowing.endless && keepsKept {
		l.matchChanging(p)
		return
	}
	if p.timing = flowing.untimed(); !keepsKept && flowing.timed {
		p.timing = flowing.moved(func(time *facts.Time) *facts.Time { return time })
	}
}

func (l *lowerer) matchAlways(p *pairing) {
	if p.Kind != logical.Inner && p.Kind != logical.Semi {
		l.matchChanging(p)
		return
	}
	p.match, p.timing = "always", timing{endless: true, lostAt: "a join that is not bounded in time"}
}

var kinds = map[logical.JoinKind][2]string{
	logical.Inner: {"inner", "inner"}, logical.Left: {"left", "right"}, logical.Full: {"full", "full"},
	logical.Semi: {"semi", "right_semi"}, logical.Anti: {"anti", "right_anti"}, logical.Mark: {"left_any", "left_any"},
}

// pair adds the join operator, and before it what computes its keys.
func (l *lowerer) pair(p *pairing, needed logical.Set) *stream {
	var computed [2][]logical.Definition
	var keys [2][]*logical.Expr
	column := func(side int, value *logical.Expr) *logical.Expr {
		if value.Kind == syntax.Column {
			return value
		}
		d := l.Define(value)
		computed[side] = append(computed[side], d)
		return d.Ref()
	}
	for _, key := range p.keys {
		for side, value := range []*logical.Expr{key.Left, key.Right} {
			if key.MatchesNulls {
				value = logical.Fill("{v: ${1}}", value) // which is never null
			}
			keys[side] = append(keys[side], column(side, value))
		}
	}
	var output []logical.Definition
	if p.Kind == logical.Mark {
		present := logical.True
		if len(keys[1]) > 0 {
			present = keys[1][0]
		}
		output = append(output, logical.Definition{Column: p.Mark, Value: logical.Fill("${1} is not null", column(1, present))})
	}
	reads := needed.With(slices.Concat(p.where, keys[0], keys[1], logical.Values(output))...)
	for side, s := range p.sides {
		p.sides[side] = l.extend(s, reads, p.Offset, computed[side]...)
		for _, held := range s.held(needed) {
			if side == 0 || p.Kind.HasRight() {
				output = append(output, logical.Definition{Column: held, Value: held.Ref()})
			}
		}
	}
	kind := kinds[p.Kind][0]
	if p.isMirrored {
		kind, p.sides[0], p.sides[1], keys[0], keys[1] = kinds[p.Kind][1], p.sides[1], p.sides[0], keys[1], keys[0]
	}
	out, settings, pairs := newStream(p.timing.copied()), Settings{"match": p.match, "kind": kind}, []any{}
	if p.timing.changing {
		settings["changes"] = "true"
	}
	for i := range keys[0] {
		pairs = append(pairs, Settings{Literally(p.sides[0].names[keys[0][i].ID]): Literally(p.sides[1].names[keys[1][i].ID])})
	}
	if settings["keys"] = pairs; len(p.where) > 0 {
		settings["where"] = p.sql(logical.And(p.where...))
	}
	slices.SortFunc(output, func(a, b logical.Definition) int { return a.ID - b.ID })
	settings["select"] = atLeastOne(listOf(output, func(d logical.Definition) string { return as(p.sql(d.Value), out.add(d.ID, qualified(d.Column))) }))
	out.ref = l.step("join", p.Offset, settings, p.sides[:]...)
	return out
}

// sql spells an expression over both sides.
func (p *pairing) sql(e *logical.Expr) string {
	return spell(e, map[string]bool{"left": true, "right": true}, func(id int) *logical.Expr {
		if name := p.sides[0].names[id]; name != "" {
			return syntax.New(syntax.Field, 0, name, syntax.New(syntax.Name, 0, "left"))
		}
		return syntax.New(syntax.Field, 0, p.sides[1].names[id], syntax.New(syntax.Name, 0, "right"))
	})
}

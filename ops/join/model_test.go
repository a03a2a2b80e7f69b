package join_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/expr"
	test "github.com/weirstream/weir/operator/operatortest"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/ops/join"
)

const left, right = 0, 1

// event is a row of either side. Times are in seconds, ids count from 1, and key 0 is null.
type event struct{ ID, K, T int64 }

// result is the ids of a pair, with 0 for no row, and its event time in microseconds.
type result struct{ L, R, At int64 }

// rule is a match, and what it means row by row.
type rule struct {
	match join.Match
	meets func(l, r int64) bool
	// last is the latest time at which a partner can come for a row of a side.
	last func(side int, t int64) int64
	// These mark the forms that need more than that.
	asOf, table bool
	window      int64
}

func withinRule(from, to int64) rule {
	return rule{
		match: join.Within(time.Duration(from)*time.Second, time.Duration(to)*time.Second),
		meets: func(l, r int64) bool { return from <= r-l && r-l <= to },
		last:  func(side int, t int64) int64 { return t + [2]int64{to, -from}[side] },
	}
}

func asOfRule(match join.Match, age int64) rule {
	return rule{
		match: match, asOf: true, meets: func(l, r int64) bool { return l-r <= age },
		last: func(side int, t int64) int64 { return t + [2]int64{0, age}[side] },
	}
}

func rules() []rule {
	const forEver = 1 << 40
	anyTime, never := func(_, _ int64) bool { return true }, func(int, int64) int64 { return forEver }
	return []rule{
		withinRule(-2, 3), withinRule(2, 4), withinRule(-3, -3), asOfRule(join.AsOf(), forEver), asOfRule(join.AsOfAtMost(2*time.Second), 2),
		{
			match: join.Tumbling(5 * time.Second), window: 5,
			meets: func(l, r int64) bool { return l/5 == r/5 }, last: func(_ int, t int64) int64 { return t/5*5 + 4 },
		},
		{match: join.Table(), table: true, meets: anyTime, last: never},
		{match: join.Always(), meets: anyTime, last: never},
	}
}

// model is a join done with nested loops.
type model struct {
	rule
	kind            join.Kind
	keyed, filtered bool

	rows      [2][]event
	watermark int64
	ended     [2]bool
}

// eachModel runs a test for every match and kind.
func eachModel(t *testing.T, run func(t *testing.T, r *rand.Rand, m model)) {
	for i, rule := range rules() {
		for j, kind := range join.Inner.Choices() {
			t.Run(fmt.Sprint(rule.match, " ", kind), func(t *testing.T) {
				t.Parallel()
				r := rand.New(rand.NewPCG(uint64(i), uint64(j)))
				run(t, r, model{rule: rule, kind: join.Kind(kind), keyed: r.IntN(5) > 0, filtered: (i+j)%2 == 0, watermark: math.MinInt64})
			})
		}
	}
}

func (m *model) operator() join.Join {
	j := join.Join{Match: m.match, Kind: m.kind, Select: expr.Select(
		"coalesce(left.id, 0) as l", "coalesce(right.id, 0) as r", `epoch_us(event_time()) as "at"`)}
	switch m.kind { // which match comes first is not settled
	case join.Semi, join.LeftAny:
		j.Select[1].SQL = "(right.id is not null)::int as r"
	case join.RightSemi:
		j.Select = expr.Select("0 as l", "right.id as r", `0 as "at"`)
	}
	if m.keyed {
		j.Keys = join.On("k")
	}
	if m.filtered {
		j.Where = "(left.id + right.id) % 3 > 0"
	}
	return j
}

func (m *model) sameKey(a, b event) bool { return !m.keyed || a.K != 0 && a.K == b.K }

func (m *model) isOver() bool { return m.ended[left] && m.ended[right] }

func (m *model) hasPassed(t int64) bool { return m.isOver() || t < m.watermark }

func (m *model) partners(l event) (partners []event) {
	for _, r := range m.rows[right] {
		switch {
		case !m.sameKey(l, r):
		case !m.asOf:
			partners = append(partners, r)
		case r.T <= l.T && (partners == nil || r.T >= partners[0].T):
			partners = []event{r}
		}
	}
	return slices.DeleteFunc(partners, func(r event) bool { return !m.meets(l.T, r.T) || m.filtered && (l.ID+r.ID)%3 == 0 })
}

// isSettled reports whether the join can know that a row will have no more partners.
func (m *model) isSettled(side int, e event) bool {
	hasNull := !m.sameKey(e, e)
	switch {
	case m.table:
		return m.ended[right] && m.ended[1-side]
	case !m.asOf:
		return hasNull || m.ended[1-side] || m.hasPassed(m.last(side, e.T))
	case hasNull || side == left:
		return m.hasPassed(e.T)
	}
	return m.hasPassed(m.last(right, e.T)) || slices.ContainsFunc(m.rows[right], func(newer event) bool {
		return m.sameKey(e, newer) && (newer.T > e.T || newer.T == e.T && newer.ID > e.ID) && m.hasPassed(newer.T)
	})
}

// results returns all that the join must have given by now.
func (m *model) results() (results []result) {
	add := func(l, r, t int64) {
		at := t * 1e6
		if m.window > 0 {
			at = (t/m.window+1)*m.window*1e6 - 1
		}
		results = append(results, result{l, r, at})
	}
	is := func(kinds ...join.Kind) bool { return slices.Contains(kinds, m.kind) }
	matched := map[int64]bool{}
	for _, l := range m.rows[left] {
		settled := m.isSettled(left, l)
		if !settled && (m.asOf || m.table) {
			continue
		}
		partners := m.partners(l)
		for i, r := range partners {
			switch {
			case is(join.Inner, join.Left, join.Right, join.Full):
				add(l.ID, r.ID, l.T)
			case is(join.Semi, join.LeftAny) && i == 0:
				add(l.ID, 1, l.T)
			case is(join.RightSemi) && !matched[r.ID]:
				results = append(results, result{R: r.ID})
			}
			matched[r.ID] = true
		}
		if len(partners) == 0 && settled && is(join.Left, join.Full, join.Anti, join.LeftAny) {
			add(l.ID, 0, l.T)
		}
	}
	for _, r := range m.rows[right] {
		if !matched[r.ID] && m.isSettled(right, r) && is(join.Right, join.Full, join.RightAnti) {
			add(0, r.ID, r.T)
		}
	}
	return results
}

func (m *model) addRow(side int, key, t int64) event {
	e := event{int64(len(m.rows[side]) + 1), key, t}
	m.rows[side] = append(m.rows[side], e)
	return e
}

func TestEachResultComesAtTheStepThatTheModelSays(t *testing.T) {
	eachModel(t, func(t *testing.T, r *rand.Rand, m model) {
		var script []test.Step
		given := map[result]bool{}
		play := func(step test.Step) {
			var rows []string
			for _, each := range m.results() {
				if !given[each] {
					rows, given[each] = append(rows, fmt.Sprintf(`{"l":%d,"r":%d,"at":%d}`, each.L, each.R, each.At)), true
				}
			}
			script = append(script, step, test.Expect(rows...).InAnyOrder())
		}
		const rounds = 3
		early, endsAt := r.IntN(2), 1+r.IntN(rounds)
		for round := range rounds {
			now := int64(10 + 3*round)
			for _, side := range r.Perm(2) {
				var rows []string
				for i := 0; i < 3 && !m.ended[side]; i++ {
					e := m.addRow(side, r.Int64N(3), now+r.Int64N(6))
					rows = append(rows, fmt.Sprintf(`%ds {"id":%d,"k":%s}`, e.T, e.ID, []string{"null", `"a"`, `"b"`}[e.K]))
				}
				if rows != nil {
					play(test.Rows(rows...).On(side))
				}
			}
			m.watermark = now + 3
			step := test.Watermark(fmt.Sprintf("%ds", m.watermark))
			if m.ended[early] {
				step = step.On(1 - early)
			}
			if play(step); round == endsAt {
				m.ended[early] = true
				play(test.End().On(early))
			}
		}
		for _, side := range []int{early, 1 - early} {
			if !m.ended[side] {
				m.ended[side] = true
				play(test.End().On(side))
			}
		}
		input := test.Input{Schema: "id: int, k: string, unread: float", Timed: true}
		test.Example{Operator: unpaced{m.operator()}, Inputs: []test.Input{input, input}, Script: script}.Run(t)
	})
}

func TestPipelinesGiveWhatTheModelDoes(t *testing.T) {
	eachModel(t, func(t *testing.T, r *rand.Rand, m model) {
		rows, keys, disorder := int64(1500), int64(20), []int64{1, 4, 40}[r.IntN(3)]
		if m.last(left, 0) > rows { // every row of a key meets every other
			keys, m.keyed = 400, true
		}
		timing := ops.Time{EventTime: "to_timestamp(t)"}
		if r.IntN(4) > 0 {
			timing.MaxDelay = new(time.Duration(disorder) * time.Second)
		}
		p := weir.New("test")
		var sides []weir.Stream
		for side, name := range []string{"l", "r"} {
			for i := range rows {
				m.addRow(side, r.Int64N(keys), 10+i/4+r.Int64N(disorder))
			}
			source := p.Add(name, ops.FromSlice(m.rows[side]).Timed(timing))
			sides = append(sides, p.Add(name+"_nulls", ops.Map{Set: expr.Select("nullif(k, 0) as k")}, source))
		}
		joined := p.Add("join", m.operator(), sides[left].Into("left"), sides[right].Into("right"))
		// This passes every result but those that are behind the join's watermark.
		onTime := p.Add("on_time", ops.Dedupe{Within: time.Microsecond}, joined)
		var got []result
		p.Add("out", ops.ToSlice(&got), onTime)
		config := configOf(t, 1+r.IntN(4), []int{1, 7, 64, 0}[r.IntN(4)])
		config.StateMemory = []int64{0, 16 << 10, 128 << 10}[r.IntN(3)]
		status, err := p.Run(t.Context(), config)
		if err != nil || status.Rejected > 0 {
			t.Fatal(err, status.FirstReject)
		}
		m.ended = [2]bool{true, true}
		wantSame(t, got, m.results())
	})
}

func wantSame(t *testing.T, got, want []result) {
	t.Helper()
	surplus := map[result]int{}
	for _, each := range got {
		surplus[each]++
	}
	for _, each := range want {
		surplus[each]--
	}
	for each, n := range surplus {
		if n != 0 {
			t.Fatalf("got %d results and want %d; %+v is off by %+d", len(got), len(want), each, n)
		}
	}
}

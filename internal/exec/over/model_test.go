package over_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/exec/over"
	test "github.com/weirstream/weir/operator/operatortest"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/window"
)

// event is a row. Its time is in seconds, and a V of 0 is null.
type event struct{ ID, K, T, V int64 }

// far stands for no bound.
const far = 1 << 30

// call is a window function, and what it means row by row.
type call struct {
	function   string
	isRange    bool
	start, end int64 // rows or seconds after the current row
	exclude    string
}

func randomCall(r *rand.Rand, widest int64, hasPeers bool) call {
	functions := []string{"sum", "sum", "min", "count distinct", "last", "nth_value", "row_number"}
	if hasPeers {
		functions = append(functions, "rank", "dense_rank")
	}
	c := call{function: functions[r.IntN(len(functions))], isRange: hasPeers && r.IntN(2) == 0}
	c.start = []int64{-far, -r.Int64N(widest), -r.Int64N(widest), 1}[r.IntN(4)]
	c.end = max(c.start, []int64{0, 0, -1, r.Int64N(widest), far}[r.IntN(5)])
	if c.function != "nth_value" && r.IntN(4) == 0 {
		if c.exclude = "current row"; hasPeers {
			c.exclude = []string{"current row", "group", "ties"}[r.IntN(3)]
		}
	}
	return c
}

func (c call) isRank() bool {
	return c.function == "row_number" || strings.HasSuffix(c.function, "rank")
}

func (c call) String() string {
	if c.isRank() {
		return c.function + "()"
	}
	bound := func(offset int64) string {
		distance := fmt.Sprint(max(offset, -offset))
		switch {
		case offset == 0:
			return "current row"
		case offset == far || offset == -far:
			distance = "unbounded"
		case c.isRange:
			distance = "interval " + distance + " second"
		}
		return distance + map[bool]string{true: " preceding", false: " following"}[offset < 0]
	}
	function := cmp.Or(map[string]string{"count distinct": "count(distinct v)", "nth_value": "nth_value(v, 2)"}[c.function], c.function+"(v)")
	unit := map[bool]string{true: "range", false: "rows"}[c.isRange]
	return fmt.Sprintf("%s over (%s between %s and %s exclude %s)", function, unit, bound(c.start), bound(c.end), cmp.Or(c.exclude, "no others"))
}

// result returns that for one of a key's ordered rows, with 0 for null.
func (c call) result(rows []event, at int) (result int64) {
	var values []int64
	times := map[int64]bool{}
	for i, row := range rows {
		distance, isPeer := int64(i-at), row.T == rows[at].T
		if c.isRange {
			distance = row.T - rows[at].T
		}
		excluded := map[string]bool{"current row": i == at, "group": isPeer, "ties": isPeer && i != at}[c.exclude]
		if c.start <= distance && distance <= c.end && !excluded {
			values = append(values, row.V)
		}
		if c.function == "dense_rank" && row.T <= rows[at].T {
			times[row.T] = true
		}
	}
	known := slices.DeleteFunc(slices.Clone(values), func(v int64) bool { return v == 0 })
	switch {
	case c.function == "row_number":
		return int64(at + 1)
	case c.function == "rank":
		return int64(slices.IndexFunc(rows, func(row event) bool { return row.T == rows[at].T }) + 1)
	case c.function == "dense_rank":
		return int64(len(times))
	case c.function == "count distinct":
		return int64(len(slices.Compact(slices.Sorted(slices.Values(known)))))
	case c.function == "min" && len(known) > 0:
		return slices.Min(known)
	case c.function == "last" && len(values) > 0:
		return values[len(values)-1]
	case c.function == "nth_value" && len(values) > 1:
		return values[1]
	}
	for i := 0; c.function == "sum" && i < len(known); i++ {
		result += known[i]
	}
	return result
}

// model computes window functions from all rows so far.
type model struct {
	take   over.Take
	window int64 // or 0
	// With hasPeers the order is by time alone, and rows of one time are in the order of their ids.
	hasPeers bool
	calls    [2]call

	rows      []event
	watermark int64
}

// eachModel runs a test for several calls in each way to take rows.
func eachModel(t *testing.T, seeds int, widest int64, run func(t *testing.T, r *rand.Rand, m model)) {
	for way, m := range []model{{}, {window: 5}, {take: over.OnTime}, {take: over.OnArrival}} {
		for seed := range seeds {
			r := rand.New(rand.NewPCG(uint64(way), uint64(seed)))
			m.hasPeers = seed%2 == 0
			m.calls = [2]call{randomCall(r, widest, m.hasPeers), randomCall(r, widest, m.hasPeers)}
			for i, c := range m.calls {
				if isByPlace := !c.isRange || c.function == "last" || c.function == "nth_value"; m.hasPeers && m.take != over.OnArrival && (c.function == "row_number" || isByPlace && !c.isRank()) {
					m.calls[i].function, m.calls[i].isRange = "sum", true // the order of peers is not settled
				}
			}
			t.Run(fmt.Sprintf("%s %d, seed %d", m.take, m.window, seed), func(t *testing.T) {
				t.Parallel()
				t.Log(m.calls)
				run(t, r, m)
			})
		}
	}
}

func (m *model) operator() over.Over {
	o := over.Over{By: expr.Select("k"), OrderBy: "event_time(), id", Take: m.take}
	if m.hasPeers {
		o.OrderBy = "event_time()"
	}
	if m.window > 0 {
		o.Window = window.Tumbling(time.Duration(m.window) * time.Second)
	}
	for i, c := range m.calls {
		o.Add = append(o.Add, expr.SQL(fmt.Sprint(c, " as ", "ab"[i:i+1])))
	}
	return o
}

// isReady reports whether a row's results must have come.
func (m *model) isReady(rows []event, at int) bool {
	switch t := rows[at].T; {
	case m.watermark == far:
		return true
	case m.window > 0:
		return (t/m.window+1)*m.window <= m.watermark
	case m.take == "":
		return false
	}
	return !slices.ContainsFunc(m.calls[:], func(c call) bool {
		switch {
		case c.isRank():
			return false
		case !c.isRange:
			return int64(at)+c.end >= int64(len(rows))
		case m.take == over.OnTime:
			return rows[at].T+max(c.end, 0) >= m.watermark
		default:
			return rows[at].T+c.end >= rows[len(rows)-1].T
		}
	})
}

type result struct{ ID, A, B int64 }

// results returns all that must have come by now.
func (m *model) results() (results []result) {
	partitions := map[[2]int64][]event{}
	for _, row := range slices.SortedStableFunc(slices.Values(m.rows), func(a, b event) int { return cmp.Compare(a.T, b.T) }) {
		if key := [2]int64{row.K, row.T / cmp.Or(m.window, far)}; m.take != over.OnTime || row.T < m.watermark {
			partitions[key] = append(partitions[key], row)
		}
	}
	for _, rows := range partitions {
		for at := 0; at < len(rows) && m.isReady(rows, at); at++ {
			results = append(results, result{rows[at].ID, m.calls[0].result(rows, at), m.calls[1].result(rows, at)})
		}
	}
	slices.SortFunc(results, func(a, b result) int { return cmp.Compare(a.ID, b.ID) })
	return results
}

// add makes a row that is at most so late, or in order if rows are taken as they arrive.
func (m *model) add(r *rand.Rand, keys, now, disorder int64) event {
	row := event{int64(len(m.rows) + 1), r.Int64N(keys), now + r.Int64N(disorder), r.Int64N(9)}
	if m.take == over.OnArrival && len(m.rows) > 0 {
		row.T = max(now, m.rows[len(m.rows)-1].T+r.Int64N(3)/2)
	}
	m.rows = append(m.rows, row)
	return row
}

func orNull(n int64, isCount bool) string {
	if n == 0 && !isCount {
		return "null"
	}
	return fmt.Sprint(n)
}

func TestEachResultComesAtTheStepThatTheModelSays(t *testing.T) {
	eachModel(t, 16, 4, func(t *testing.T, r *rand.Rand, m model) {
		var script []test.Step
		given := map[int64]bool{}
		play := func(step test.Step) {
			var rows []string
			for _, each := range m.results() {
				if a, b := orNull(each.A, m.calls[0].function == "count distinct"), orNull(each.B, m.calls[1].function == "count distinct"); !given[each.ID] {
					rows, given[each.ID] = append(rows, fmt.Sprintf(`{"id":%d,"k":%d,"v":%s,"a":%s,"b":%s}`, each.ID, m.rows[each.ID-1].K, orNull(m.rows[each.ID-1].V, false), a, b)), true
				}
			}
			script = append(script, step, test.Expect(rows...).InAnyOrder())
		}
		for _, round := range [][2]int64{{10, 13}, {13, 16}, {16, 30}, {30, 33}} {
			var rows []string
			for range 5 {
				row := m.add(r, 2, round[0], 6)
				rows = append(rows, fmt.Sprintf(`%ds {"id":%d,"k":%d,"v":%s}`, row.T, row.ID, row.K, orNull(row.V, false)))
			}
			play(test.Rows(rows...))
			m.watermark = round[1]
			play(test.Watermark(fmt.Sprintf("%ds", m.watermark)))
		}
		m.watermark = far
		play(test.End())
		test.Example{Operator: m.operator(), Inputs: []test.Input{{Schema: "id: int, k: int, v: int", Timed: true}}, Script: script}.Run(t)
	})
}

func TestPipelinesGiveWhatTheModelDoes(t *testing.T) {
	eachModel(t, 12, 400, func(t *testing.T, r *rand.Rand, m model) {
		keys := []int64{2, 30, 300}[r.IntN(3)]
		for i := range int64(1500) {
			m.add(r, keys, 10+i/3, 20)
		}
		p := weir.New("test")
		rows := p.Add("rows", ops.FromSlice(m.rows).Timed(ops.Time{EventTime: "to_timestamp(t)", MaxDelay: new(20 * time.Second)}))
		rows = p.Add("over", m.operator(), p.Add("nulls", ops.Map{Set: expr.Select("nullif(v, 0) as v")}, rows))
		var got []result
		p.Add("out", ops.ToSlice(&got), p.Add("zeros", ops.Map{Set: expr.Select("coalesce(a, 0) as a, coalesce(b, 0) as b")}, rows))
		config := weir.Config{Parallelism: 1 + r.IntN(3), BatchSize: []int{7, 64, 0}[r.IntN(3)], StateMemory: []int64{0, 16 << 10, 128 << 10}[r.IntN(3)]}
		if status, err := p.Run(t.Context(), config); err != nil {
			t.Fatal(err, status.FirstReject)
		}
		m.watermark = far
		slices.SortFunc(got, func(a, b result) int { return cmp.Compare(a.ID, b.ID) })
		for i, want := range m.results() {
			if i == len(got) || got[i] != want || len(got) != len(m.rows) {
				t.Fatalf("got %d rows, with %+v; want %+v", len(got), got[min(i, len(got)-1)], want)
			}
		}
	})
}

// The sums of a long run are dropped and made again several times.
func TestASlidingFrameIsRightOverManyRows(t *testing.T) {
	const rows, width = 300_000, 1000
	for _, take := range []over.Take{"", over.OnArrival} {
		p := weir.New("test")
		sums := p.Add("over", over.Over{OrderBy: "n", Take: take, Add: []expr.SQL{"sum(n) over (rows 999 preceding) as total"}}, p.Add("rows", ops.Generate{Count: new(int64(rows))}))
		seen := 0
		for row, err := range weir.Rows[struct{ N, Total int64 }](t.Context(), p, sums, weir.Config{}) {
			first := max(row.N-width+1, 0)
			if seen++; err != nil || row.Total != (first+row.N)*(row.N-first+1)/2 {
				t.Fatal(row, err)
			}
		}
		if seen != rows {
			t.Errorf("got %d rows", seen)
		}
	}
}

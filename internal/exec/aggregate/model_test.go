package aggregate_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/exec/aggregate"
	"github.com/weirstream/weir/internal/grid"
	"github.com/weirstream/weir/window"
)

// event is an input row.
type event struct {
	At  time.Time
	Key *string
	V   *int64
}

// modelCall is an aggregate as text, and the same worked out from a group's rows in order.
type modelCall struct {
	sql   string
	naive func(values []*int64) string
}

const null = "-"

func show(value *int64) string {
	if value == nil {
		return null
	}
	return fmt.Sprint(*value)
}

// ofValues skips nulls, and gives null if nothing is left.
func ofValues(f func(values []int64) int64) func([]*int64) string {
	return func(values []*int64) string {
		if present := nonNull(values); len(present) > 0 {
			return fmt.Sprint(f(present))
		}
		return null
	}
}

func nonNull(values []*int64) (present []int64) {
	for _, value := range values {
		if value != nil {
			present = append(present, *value)
		}
	}
	return present
}

func sum(values []int64) (total int64) {
	for _, value := range values {
		total += value
	}
	return total
}

func firstOfEach(values []int64) (distinct []int64) {
	for _, value := range values {
		if !slices.Contains(distinct, value) {
			distinct = append(distinct, value)
		}
	}
	return distinct
}

func twiceMedian(values []int64) int64 {
	slices.Sort(values)
	return values[len(values)/2] + values[(len(values)-1)/2]
}

func joined(values []int64) string {
	return cmp.Or(strings.Trim(fmt.Sprint(values), "[]"), null)
}

var modelCalls = []modelCall{
	{"count(*)", func(v []*int64) string { return fmt.Sprint(len(v)) }},
	{"count(v)", func(v []*int64) string { return fmt.Sprint(len(nonNull(v))) }},
	{"count(*) filter (where v > 0)", func(v []*int64) string {
		return fmt.Sprint(len(slices.DeleteFunc(nonNull(v), func(v int64) bool { return v <= 0 })))
	}},
	{"sum(v)", ofValues(sum)},
	{"sum(v::decimal(9,0))", ofValues(sum)},
	{"(avg(v::double) * count(v))::int", ofValues(sum)},
	{"min(v)", ofValues(slices.Min)},
	{"max(v::double)::int", ofValues(slices.Max)},
	{"max((v + 200)::text)::int - 200", ofValues(slices.Max)},
	{"arg_max(v, -v)", ofValues(slices.Min)},
	{"(var_pop(v) * count(v) * count(v))::int", ofValues(func(v []int64) (squares int64) {
		for _, value := range v {
			squares += value * value
		}
		return squares*int64(len(v)) - sum(v)*sum(v)
	})},
	{"approx_quantile(v, 1)", ofValues(slices.Max)},
	{"approx_count_distinct(v)", func(v []*int64) string { return fmt.Sprint(len(firstOfEach(nonNull(v)))) }},
	{"sum(distinct v)", ofValues(func(v []int64) int64 { return sum(firstOfEach(v)) })},
	{"(2 * median(v))::int", ofValues(twiceMedian)},
	{"first(v)", func(v []*int64) string { return show(append(v, nil)[0]) }},
	{"last(v::text)", func(v []*int64) string { return show(append([]*int64{nil}, v...)[len(v)]) }},
	{"any_value(v)", ofValues(func(v []int64) int64 { return v[0] })},
	{"string_agg(v, ' ')", func(v []*int64) string { return joined(nonNull(v)) }},
	{"string_agg(distinct v, ' ')", func(v []*int64) string { return joined(firstOfEach(nonNull(v))) }},
	{"(covar_pop(v, abs(v)) * count(v) * count(v))::int", ofValues(func(v []int64) int64 {
		var products, sizes int64
		for _, value := range v {
			products, sizes = products+value*max(value, -value), sizes+max(value, -value)
		}
		return products*int64(len(v)) - sum(v)*sizes
	})},
	{"coalesce(round(kurtosis_pop(v) * var_pop(v) ^ 2 + 3 * var_pop(v) ^ 2 + pi()), 3)::int", func(values []*int64) string {
		v, fourths := nonNull(values), 0.0
		for _, value := range v {
			fourths += math.Pow(float64(value)-float64(sum(v))/float64(len(v)), 4) / float64(len(v))
		}
		return fmt.Sprint(int64(math.Round(fourths + math.Pi)))
	}},
	{"(weighted_avg(v, 3) * count(v))::int", ofValues(sum)},
	{"log2(product(2 ^ (v % 4)))::int", ofValues(func(v []int64) (total int64) {
		for _, value := range v {
			total += value % 4
		}
		return total
	})},
	{"bit_xor(v)", ofValues(func(v []int64) (bits int64) {
		for _, value := range v {
			bits ^= value
		}
		return bits
	})},
	{"mode(v)", ofValues(func(v []int64) int64 {
		counts := map[int64]int{}
		for _, value := range v {
			counts[value]++
		}
		return slices.MinFunc(v, func(a, b int64) int { return cmp.Or(counts[b]-counts[a], int(a-b)) })
	})},
	{"histogram(v % 3)", func(values []*int64) string {
		counts, entries := map[int64]int{}, []string{}
		for _, value := range nonNull(values) {
			counts[value%3]++
		}
		for _, key := range slices.Sorted(maps.Keys(counts)) {
			entries = append(entries, fmt.Sprint(key, "=", counts[key]))
		}
		if len(entries) == 0 {
			return null
		}
		return "{" + strings.Join(entries, ", ") + "}"
	}},
	{"(4 * mad(v))::int", ofValues(func(v []int64) int64 {
		median := twiceMedian(v)
		for i, value := range v {
			v[i] = max(2*value-median, median-2*value)
		}
		return twiceMedian(v)
	})},
	{"array_to_string(min(v, 3), ' ')", func(values []*int64) string {
		v := slices.Sorted(slices.Values(nonNull(values)))
		return joined(v[:min(3, len(v))])
	}},
	// Wide values give sessions a backlog within a few rows.
	{"replace(string_agg(v || '" + padding + "', ' '), '.', '')", func(v []*int64) string { return joined(nonNull(v)) }},
}

var padding = strings.Repeat(".", 700)

// scenario is a query and its input. Times and lengths are in ticks.
type scenario struct {
	tick      time.Duration
	size, hop int64 // a size of 0 is no window, and a hop of 0 sessions
	zone      *time.Location
	keyed     bool
	calls     []modelCall
	events    []event
	maxDelay  *time.Duration // no event is later than this
}

func drawScenario(t *rapid.T) scenario {
	s := scenario{tick: rapid.SampledFrom([]time.Duration{time.Microsecond, time.Second}).Draw(t, "tick"), zone: time.UTC}
	s.keyed = rapid.IntRange(0, 3).Draw(t, "keyed") < 3
	start, length := time.Unix(0, 0).Add(-20*s.tick), rapid.Int64Range(1, 12)
	switch rapid.SampledFrom([]string{"session", "hop", "tumble", "long hop", "calendar", "none"}).Draw(t, "kind") {
	case "session":
		s.size = length.Draw(t, "gap")
	case "hop":
		s.size, s.hop = length.Draw(t, "size"), length.Draw(t, "hop")
	case "tumble":
		s.size = length.Draw(t, "size")
		s.hop = s.size
	case "long hop":
		s.size, s.hop = 32+length.Draw(t, "size"), rapid.Int64Range(1, 2).Draw(t, "hop")
	case "calendar":
		var err error
		s.zone, err = time.LoadLocation("America/New_York")
		must(t, err)
		s.tick, s.size, s.hop = time.Hour, 24*rapid.Int64Range(1, 3).Draw(t, "days"), 24
		start = time.Date(2025, 10, 31, 0, 0, 0, 0, time.UTC)
	}
	for range rapid.IntRange(1, 3).Draw(t, "calls") {
		s.calls = append(s.calls, modelCalls[rapid.Uint64().Draw(t, "call")*0x9e3779b97f4a7c15>>32%uint64(len(modelCalls))])
	}
	disorder := rapid.SampledFrom([]int{3, 0, 15, 200}).Draw(t, "disorder")
	if disorder < 200 {
		s.maxDelay = new(time.Duration(disorder) * s.tick)
	}
	keys := []*string{new("a"), nil, new(""), new("a key too long to lie inline")}
	for range rapid.SampledFrom([]int{120, 30, 5, 0}).Draw(t, "events") {
		start = start.Add(s.tick * rapid.SampledFrom([]time.Duration{1, 0, 0, 1, 1, 2, 3, 0, 1, 25, 2}).Draw(t, "step"))
		e := event{At: start.Add(-s.tick * time.Duration(rapid.IntRange(0, disorder).Draw(t, "delay"))).UTC()}
		e.Key = rapid.SampledFrom(keys).Draw(t, "key")
		if v := rapid.Int64Range(-40, 40).Draw(t, "v"); v%8 != 1 {
			e.V = &v
		}
		s.events = append(s.events, e)
	}
	return s
}

// operator selects one column, line, which spells the window, the key and the calls.
func (s scenario) operator() aggregate.Aggregate {
	op, size := aggregate.Aggregate{}, time.Duration(s.size)*s.tick
	line := "''"
	switch {
	case s.size == 0:
	case s.hop == 0:
		op.Window = window.Sessions(size)
	case s.zone != time.UTC:
		op.Window = window.Hopping(size, 24*time.Hour).In(s.zone.String())
	case s.hop == s.size:
		op.Window = window.Tumbling(size)
	default:
		op.Window = window.Hopping(size, time.Duration(s.hop)*s.tick)
	}
	if op.Window != nil {
		line = "epoch_us(window_start) || '..' || epoch_us(window_end)"
	}
	if s.keyed {
		op.By, line = expr.Select("key"), line+" || '|' || coalesce(key, '-')"
	}
	for _, call := range s.calls {
		line += " || '|' || coalesce((" + call.sql + ")::text, '-')"
	}
	op.Select = expr.List{{Name: "line", SQL: expr.SQL(line)}}
	return op
}

// want works out the sorted result lines from all of the input at once.
func (s scenario) want() (lines []string) {
	events := slices.Clone(s.events)
	slices.SortStableFunc(events, func(a, b event) int { return a.At.Compare(b.At) })
	byKey := map[string][]event{}
	if !s.keyed && s.size == 0 {
		byKey[""] = nil
	}
	for _, e := range events {
		key := ""
		if s.keyed {
			key = "|" + *cmp.Or(e.Key, new(null))
		}
		byKey[key] = append(byKey[key], e)
	}
	for key, events := range byKey {
		for _, w := range s.windowsOf(events) {
			var values []*int64
			for _, e := range events {
				if w.Contains(e.At.UnixMicro()) {
					values = append(values, e.V)
				}
			}
			line := key
			if s.size > 0 {
				line = fmt.Sprint(w.Start, "..", w.End, key)
			}
			for _, call := range s.calls {
				line += "|" + call.naive(values)
			}
			lines = append(lines, line)
		}
	}
	slices.Sort(lines)
	return lines
}

// windowsOf returns the windows that have any of one key's events, which are in order.
func (s scenario) windowsOf(events []event) (windows []grid.Bounds) {
	if s.size == 0 {
		return []grid.Bounds{{Start: math.MinInt64, End: math.MaxInt64}}
	}
	tick, found := s.tick.Microseconds(), map[grid.Bounds]bool{}
	for _, e := range events {
		at := e.At.UnixMicro()
		switch last := len(windows) - 1; {
		case s.hop == 0 && last >= 0 && at < windows[last].End:
			windows[last].End = at + s.size*tick
		case s.hop == 0:
			windows = append(windows, grid.Bounds{Start: at, End: at + s.size*tick})
		case s.zone != time.UTC:
			year, month, day := e.At.In(s.zone).Date()
			for back := range int(s.size / 24) {
				start := time.Date(year, month, day-back, 0, 0, 0, 0, s.zone)
				found[grid.Bounds{Start: start.UnixMicro(), End: start.AddDate(0, 0, int(s.size/24)).UnixMicro()}] = true
			}
		default:
			for start := at; start > at-s.size*tick; start -= tick {
				if start%(s.hop*tick) == 0 {
					found[grid.Bounds{Start: start, End: start + s.size*tick}] = true
				}
			}
		}
	}
	return slices.AppendSeq(windows, maps.Keys(found))
}

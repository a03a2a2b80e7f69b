package pipetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

const (
	floatTolerance = 1e-9
	// floatPrecision is the relative tolerance, which counts where floats lie further apart than that.
	floatPrecision = 1e-15
	// mostDiffRows is how many rows of each side a diff shows.
	mostDiffRows = 10
)

// comparand is a row, ready to be compared.
type comparand struct {
	value
	row      tuple.Row
	position setting.Position // of an expected one
}

// value is the finite floats of some data, and a text of all the rest.
type value struct {
	exact  []byte
	floats []float64
}

func newComparand(row tuple.Row, position setting.Position) comparand {
	c := comparand{row: row, position: position}
	for _, column := range row.Batch.Columns {
		c.add(column, row.Index)
	}
	return c
}

func (v *value) add(vector *tuple.Vector, row int) {
	switch kind := vector.Type.Kind(); {
	case vector.IsNull(row):
		v.exact = append(v.exact, '_')
	case kind == tuple.KindFloat && math.Abs(vector.Floats[row]) <= math.MaxFloat64:
		v.floats = append(v.floats, vector.Floats[row])
		v.exact = append(v.exact, '~')
	case vector.Type.IsMap(): // in any order, as the keys of a json value are
		v.exact = append(v.exact, '{')
		for _, entry := range vector.Keys().AppendSortedRows(nil, vector.Offsets[row], vector.Offsets[row+1]) {
			v.add(vector.Children[0], int(entry))
		}
		v.exact = append(v.exact, '}')
	case kind == tuple.KindList:
		v.exact = append(v.exact, '[')
		for item := vector.Offsets[row]; item < vector.Offsets[row+1]; item++ {
			v.add(vector.Children[0], item)
		}
		v.exact = append(v.exact, ']')
	case kind == tuple.KindStruct:
		v.exact = append(v.exact, '{')
		for _, field := range vector.Children {
			v.add(field, row)
		}
	case kind == tuple.KindJSON:
		v.exact = append(v.exact, canonicalJSON(vector.BytesAt(row))...)
	default:
		v.exact = text.AppendJSON(v.exact, vector, row)
	}
	v.exact = append(v.exact, ',')
}

// canonicalJSON sorts the keys and evens out the spacing and escapes.
func canonicalJSON(data []byte) []byte {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var parsed any
	if decoder.Decode(&parsed) != nil {
		return data
	}
	canonical, _ := json.Marshal(parsed) // it was JSON
	return canonical
}

func (v value) near(other value) bool {
	return bytes.Equal(v.exact, other.exact) && slices.EqualFunc(v.floats, other.floats, func(a, b float64) bool {
		return math.Abs(a-b) <= max(floatTolerance, floatPrecision*math.Abs(a))
	})
}

// unmatched pairs equal rows off, and returns those of each side that are left, in their order.
func unmatched(want, got []comparand) (missing, extra []comparand) {
	// In the order of their floats, a row's partner is nearly always the first that is left.
	candidates := map[string][]int{}
	for _, i := range byFloats(got) {
		candidates[string(got[i].exact)] = append(candidates[string(got[i].exact)], i)
	}
	wantPaired, gotPaired := make([]bool, len(want)), make([]bool, len(got))
	for _, i := range byFloats(want) {
		left := candidates[string(want[i].exact)]
		if at := slices.IndexFunc(left, func(j int) bool { return want[i].near(got[j].value) }); at >= 0 {
			wantPaired[i], gotPaired[left[at]] = true, true
			copy(left[1:], left[:at])
			candidates[string(want[i].exact)] = left[1:]
		}
	}
	return without(want, wantPaired), without(got, gotPaired)
}

func byFloats(rows []comparand) []int {
	order := make([]int, len(rows))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return slices.Compare(rows[a].floats, rows[b].floats) })
	return order
}

func without(rows []comparand, dropped []bool) (kept []comparand) {
	for i, row := range rows {
		if !dropped[i] {
			kept = append(kept, row)
		}
	}
	return kept
}

// diff shows each missing row with the unexpected one that is most like it, if at least half of their columns agree.
func diff(missing, extra []comparand) string {
	var out strings.Builder
	extra = slices.Clone(extra)
	for _, want := range missing[:min(len(missing), mostDiffRows)] {
		fmt.Fprintf(&out, "\n  - %s  (%s)", text.AppendRowJSON(nil, want.row), lineOf(want.position))
		nearest, fewest := -1, []string(nil)
		for i, got := range extra {
			differing := differingColumns(want.row, got.row)
			if len(differing) <= (len(want.row.Batch.Columns)+1)/2 && (nearest < 0 || len(differing) < len(fewest)) {
				nearest, fewest = i, differing
			}
		}
		if nearest >= 0 {
			fmt.Fprintf(&out, "\n  + %s  (differs in %s)", text.AppendRowJSON(nil, extra[nearest].row), strings.Join(fewest, ", "))
			extra = slices.Delete(extra, nearest, nearest+1)
		}
	}
	for _, got := range extra[:min(len(extra), mostDiffRows)] {
		fmt.Fprintf(&out, "\n  + %s", text.AppendRowJSON(nil, got.row))
	}
	if hidden := max(0, len(missing)-mostDiffRows) + max(0, len(extra)-mostDiffRows); hidden > 0 {
		fmt.Fprintf(&out, "\n  and %d more", hidden)
	}
	return out.String()
}

func differingColumns(a, b tuple.Row) (names []string) {
	for column, field := range a.Batch.Schema.Fields() {
		var x, y value
		x.add(a.Batch.Columns[column], a.Index)
		if y.add(b.Batch.Columns[column], b.Index); !x.near(y) {
			names = append(names, field.Name)
		}
	}
	return names
}

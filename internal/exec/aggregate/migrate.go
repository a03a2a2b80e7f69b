package aggregate

import (
	"slices"
	"strings"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// declareGroups declares the groups of what grouping says, which are saved as partials. They
// also take groups that were saved for other calls, as long as one of those is still made.
func (q *query) declareGroups(grouping string, scope state.Scope, keys int) state.Spec {
	calls := selectCallsIn(q.partials.Fields()[q.keys:])
	meaning := strings.Join(append([]string{grouping}, q.grouped.Names()[q.bounds()+q.keys:]...), "; ")
	spec := state.Spec{Name: stateName, Scope: scope, Schema: q.partials, Keys: keys, Meaning: meaning}
	spec.Migrate = func(_, saved state.Spec) *state.Migration {
		if !strings.HasPrefix(saved.Meaning+"; ", grouping+"; ") || saved.Keys != keys || saved.Schema.Len() <= q.keys ||
			saved.Schema.Field(q.keys).Name != q.partials.Field(q.keys).Name {
			return nil
		}
		e := &edit{q: q, calls: calls, savedCalls: selectCallsIn(saved.Schema.Fields()[q.keys:])}
		if !e.matchColumns(saved.Schema) || len(e.savedCalls) > 0 && len(without(e.savedCalls, calls)) == len(e.savedCalls) {
			return nil
		}
		return &state.Migration{Convert: e.convert, Note: e.note()}
	}
	return spec
}

// selectCallsIn returns the text of select's calls, which name their partial forms.
func selectCallsIn(partials []tuple.Field) (calls []string) {
	for _, field := range partials {
		if name, first := strings.CutSuffix(field.Name, " #0"); first && !slices.Contains([]string{lackingName, changesName, spanName}, name) {
			calls = append(calls, name)
		}
	}
	return calls
}

func without(calls, others []string) []string {
	return slices.DeleteFunc(slices.Clone(calls), func(call string) bool { return slices.Contains(others, call) })
}

// edit turns the partials of one list of calls into those of another.
type edit struct {
	q                 *query
	calls, savedCalls []string
	from              []int // by column: where it was saved, or -1
}

// matchColumns reports whether all that were saved have kept their types.
func (e *edit) matchColumns(saved *tuple.Schema) bool {
	for i, field := range e.q.partials.Fields() {
		at := i
		if i > e.q.keys {
			at = slices.Index(saved.Names(), field.Name)
		}
		if e.from = append(e.from, at); at >= 0 && tuple.MadeExact(tuple.NewVector(saved.Field(at).Type), field.Type) == nil {
			return false
		}
	}
	return !slices.ContainsFunc(e.q.calls, func(c call) bool {
		columns := e.from[e.q.keys+1+c.partial:][:len(c.Partial)]
		return slices.Contains(columns, -1) && slices.Max(columns) >= 0
	})
}

func (e *edit) note() string {
	var clauses []string
	if added := without(e.calls, e.savedCalls); len(added) > 0 {
		clauses = append(clauses, "it gains "+strings.Join(added, ", ")+", which is null for the groups that have rows already")
	}
	if removed := without(e.savedCalls, e.calls); len(removed) > 0 {
		clauses = append(clauses, "it forgets "+strings.Join(removed, ", "))
	}
	return strings.Join(clauses, "; ")
}

func (e *edit) convert(saved *tuple.Batch) (*tuple.Batch, error) {
	rows := tuple.NewBatch(e.q.partials)
	for i, at := range e.from {
		if at >= 0 {
			rows.Columns[i] = tuple.MadeExact(saved.Columns[at], rows.Columns[i].Type)
		}
	}
	forms := e.q.partialForms(rows)
	for i := range e.q.calls {
		if c := &e.q.calls[i]; e.from[e.q.keys+1+c.partial] < 0 {
			empty := c.New()
			empty.Grow(1)
			empty.Export(make([]int32, saved.Len), c.own(forms))
		}
	}
	masks := e.q.calls[e.q.selectCalls()].own(forms)
	masks[0], rows.Len = e.convertMasks(masks[0]), saved.Len
	return rows, nil
}

// convertMasks gives the calls their new numbers, and has every group lack those that were added.
func (e *edit) convertMasks(saved *tuple.Vector) *tuple.Vector {
	var added, mask []byte
	for _, call := range without(e.calls, e.savedCalls) {
		added = withCall(added, slices.Index(e.calls, call))
	}
	masks := tuple.NewVector(tuple.Bytes)
	for row := range saved.Len() {
		mask = append(mask[:0], added...)
		for was := range callsIn(saved.BytesAt(row)) {
			if call := slices.Index(e.calls, e.savedCalls[was]); call >= 0 {
				mask = withCall(mask, call)
			}
		}
		masks.AppendBytes(mask)
	}
	return masks
}

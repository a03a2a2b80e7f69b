package join

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// declareRows declares a side's kept rows. They are saved as their keys, the side's
// other columns that are read, and whether they have had a match.
func (p *plan) declareRows(side int) (state.Spec, error) {
	var fields []tuple.Field
	var keyNames []string
	for i, column := range p.keys[side] {
		key := p.inputs[side].Schema.Field(column)
		fields, keyNames = append(fields, tuple.Field{Name: "key" + strconv.Itoa(i), Type: key.Type}), append(keyNames, key.Name)
	}
	offset := side * p.inputs[left].Schema.Len()
	fields = append(fields, p.joined.Fields()[offset:][:p.inputs[side].Schema.Len()]...)
	schema, err := tuple.NewSchema(append(fields, tuple.Field{Name: "matched", Type: tuple.Bool})...)
	if err != nil {
		return state.Spec{}, err
	}
	meaning := fmt.Sprintf("keys [%s] and match %s", strings.Join(keyNames, ", "), p.timing)
	if p.outer[side] {
		meaning += ", with unmatched " + sideNames[side] + " rows"
	}
	if p.once[side] {
		meaning += ", each matched once"
	}
	if !p.inputs[side].Timed {
		meaning += ", with no event time"
	}
	spec := state.Spec{Name: sideNames[side] + " rows", Scope: state.Keyed, Schema: schema, Keys: len(keyNames), Meaning: meaning}
	if spec = spec.ByColumnName(); p.tracks(side) { // which rows have had a match depends on where
		if spec.Meaning += ", where "; p.where == nil {
			spec.Meaning += "true"
		} else {
			spec.Meaning += p.where.String()
		}
		spec = spec.Formerly(meaning) // in checkpoint format 1
	}
	return spec, nil
}

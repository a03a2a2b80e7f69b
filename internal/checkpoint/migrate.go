package checkpoint

import (
	"slices"

	"github.com/weirstream/weir/tuple"
)

// migrateFormat1 makes a checkpoint of format 1 one of format 2, which adds trees and is otherwise
// the same. What an operator saved in another form than it does now is for its state.Spec to migrate.
func (c *Checkpoint) migrateFormat1() {
	for _, block := range c.blocks() {
		if block.Rows != nil {
			block.Rows.Columns = WithPlainJSON(block.Rows.Columns)
		}
	}
}

// WithPlainJSON gives the JSON in some columns the one spelling that new rows have, and that
// checkpoint format 1 may lack.
func WithPlainJSON(columns []*tuple.Vector) []*tuple.Vector {
	columns = slices.Clone(columns)
	for i, v := range columns {
		switch {
		case v == nil:
		case len(v.Children) > 0:
			parent := *v
			columns[i], parent.Children = &parent, WithPlainJSON(v.Children)
		case v.Type.Kind() == tuple.KindJSON:
			plain := tuple.NewVector(v.Type)
			for row := range v.Len() {
				plain.Data = append(plain.Data, v.BytesAt(row)...)
				plain.EndJSON()
			}
			columns[i], plain.Nulls = plain, v.Nulls
		}
	}
	return columns
}

package jsonvalue

import "github.com/weirstream/weir/tuple"

// AppendAt is [RowDecoder.Append] for an object that starts at data[i], inside other text. It returns
// where the object ends, or adds nothing and fails. Append then says why.
func (d *RowDecoder) AppendAt(batch *tuple.Batch, data []byte, i int) int {
	if i = d.object.decode(batch.Columns, batch.Len, data, i); i >= 0 {
		batch.Len++
		return i
	}
	batch.Truncate(batch.Len)
	d.session.fault = fault{}
	return i
}

// Spelling reads values that some program writes in a way of its own. It is given a valid JSON
// value, and leaves those that it does not know to the usual rules. It adds one that fits to v.
type Spelling func(v *tuple.Vector, value []byte) (knows, fits bool)

// Respell sets the spelling of a column, or of its elements if it is a list. The func is given
// their type, and may return nil.
func (d *RowDecoder) Respell(column int, spellingOf func(tuple.Type) Spelling) {
	n := d.object.fields[column]
	for n.element != nil {
		n = n.element
	}
	if n.spelling = spellingOf(n.field.Type); n.spelling != nil && n.kind == tuple.KindString {
		n.kind = tuple.KindBytes // which has no loop of its own
	}
}

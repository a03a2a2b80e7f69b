package postgres

import (
	"slices"
	"sync"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/source"
	"github.com/weirstream/weir/tuple"
)

// watched is a followed table whose output is connected.
type watched struct {
	*followed
	port int
	// columns are those that are read: the output's that are used, and then the rest of the identity.
	// Rows in text form have their values in this order.
	columns []string
	fields  []int // for each that is used, its place in the output
	keyAt   []int // the places of the identity in columns

	spare sync.Pool // of edits
}

func newWatched(c operator.Context, t *followed, port int) *watched {
	w := &watched{followed: t, port: port}
	used := c.Used(port)
	for i, name := range t.Columns.Names() {
		if used[i] {
			w.columns, w.fields = append(w.columns, name), append(w.fields, i)
		}
	}
	for _, name := range t.Identity {
		if !slices.Contains(w.columns, name) {
			w.columns = append(w.columns, name)
		}
		w.keyAt = append(w.keyAt, slices.Index(w.columns, name))
	}
	w.spare.New = func() any {
		e := &edits{table: w}
		if e.Rows, e.Unchanged = tuple.NewPrunedBatch(t.Columns, used), make([]tuple.Bitmap, len(used)); w.isKeyed() {
			e.Keys = []*tuple.Vector{tuple.NewVector(tuple.Bytes)}
		}
		return e
	}
	return w
}

func (w *watched) isKeyed() bool { return len(w.keyAt) > 0 }

// edits is some of one table's. A key is the text of its values, which is exact whatever types they are read as.
type edits struct {
	table *watched
	source.Edits
	mayMiss bool // some are replayed over rows that are newer
}

func (e *edits) recycle() {
	e.Rows.Reset()
	for _, key := range e.Keys {
		key.Reset()
	}
	clear(e.Unchanged)
	e.Kinds, e.mayMiss = e.Kinds[:0], false
	e.table.spare.Put(e)
}

// editor decodes rows into edits, on one goroutine.
type editor struct {
	*watched
	decoders []valueDecoder
	pending  *edits // or nil
}

// newEditor takes the attributes of the columns that are read.
func (w *watched) newEditor(attributes []attribute) *editor {
	e := &editor{watched: w}
	for i, field := range w.fields {
		e.decoders = append(e.decoders, decoderOf(w.Columns.Field(field).Type, attributes[i].IsArray))
	}
	return e
}

// add decodes a row. It fails for good if it cannot, since the table would be wrong without the row.
func (e *editor) add(kind source.Edit, values [][]byte, at int64) error {
	if e.pending == nil {
		e.pending, _ = e.spare.Get().(*edits)
	}
	rows, onlyKey := e.pending.Rows, kind == source.Delete && e.isKeyed()
	for i, field := range e.fields {
		if v := rows.Columns[field]; values[i] == nil || onlyKey {
			v.AppendNull()
		} else if err := e.decoders[i](v, values[i]); err != nil {
			return connector.Permanentf("table %s, column %s: cannot read %.80q as %s: %w, and start over with --fresh", e.name, quote(e.columns[i]), values[i], v.Type, err)
		}
	}
	for _, key := range e.pending.Keys {
		for _, place := range e.keyAt {
			key.Data = appendKey(key.Data, values[place])
		}
		key.EndBytes()
	}
	rows.Times, e.pending.Kinds = append(rows.Times, at), append(e.pending.Kinds, kind)
	rows.Len++
	return nil
}

// keep has the last row keep the value that it had in a column that is used.
func (e *editor) keep(column int) { e.pending.Unchanged[e.fields[column]].Add(e.pending.Rows.Len - 1) }

// takeInto appends the edits so far, if there are any.
func (e *editor) takeInto(all []*edits) []*edits {
	if e.pending != nil {
		all, e.pending = append(all, e.pending), nil
	}
	return all
}

package statestore

import (
	"iter"

	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/tuple"
)

// part is [Entries] or [Rows].
type part interface {
	Size() int
	ids() *idSet
	newSaved() *tuple.Batch
	appendSaved(to *tuple.Batch, ids []int32) error
	// load takes in some saved rows, whose keys have been pinned. It may change the ids.
	load(saved *tuple.Batch, rows, ids []int32) error

	// The rest is for a part that is bound to a store with a disk.
	backings() []*backing
	// newBacking returns a tree for it, or for all panes like it, whose keys have so many bytes before the hash.
	newBacking(store *Store, declared Declared, hashAt int) *backing
	// fetch reads what the disk has of some keys. It may reorder them.
	fetch(keys []int32)
	// write adds what has changed to a tree, and flush does so for a part that has its trees to itself.
	write(to *lsm.Builder)
	flush()
	// writeDeletes comes before what was deleted is dropped from memory.
	writeDeletes()
	// touchPassed comes before a spill of the ids from one on. Those that may have been taken by
	// their time are written again, so that they come due once more.
	touchPassed(from int)
	// warm reads a slice back, and reports whether there was any left.
	warm() bool
}

// save yields the rows of some parts of one kind. Small parts share a batch.
func save(parts ...part) iter.Seq2[*tuple.Batch, error] {
	return func(yield func(*tuple.Batch, error) bool) {
		var saved *tuple.Batch
		for _, p := range parts {
			for ids := range p.ids().blocks() {
				if saved != nil && saved.Len+len(ids) > savedRows {
					if !yield(saved, nil) {
						return
					}
					saved = nil
				}
				if saved == nil {
					saved = p.newSaved()
				}
				if err := p.appendSaved(saved, ids); err != nil {
					yield(nil, err)
					return
				}
			}
		}
		if saved != nil {
			yield(saved, nil)
		}
	}
}

// Entries is some columns of a table, saved as one row for each key: the key, and then what each
// column saves. It is a state.Holder.
type Entries struct {
	table   *Table
	schema  *tuple.Schema
	keys    int
	columns []Column

	back *backing // or nil
	clocks
}

// AddEntries adds columns to a table. Of those that are [Timers], only the first may be expiries.
func (t *Table) AddEntries(saved *tuple.Schema, columns ...Column) *Entries {
	e := &Entries{table: t, schema: saved, keys: saved.Len(), columns: columns}
	for _, column := range columns {
		column.Grow(t.span)
		e.keys -= column.Width()
		if timers, ok := column.(interface{ scheduled() *schedule }); ok {
			e.addSchedule(timers.scheduled(), e.wake)
		}
	}
	t.columns, t.entries, t.parts = append(t.columns, columns...), append(t.entries, e), append(t.parts, e)
	return e
}

// Save implements state.Holder.
func (e *Entries) Save() iter.Seq2[*tuple.Batch, error] { return save(e) }

// Load implements state.Holder.
func (e *Entries) Load(saved *tuple.Batch) error {
	return e.load(saved, UpTo(saved.Len), e.table.PinRows(saved.Columns[:e.keys], saved.Len))
}

// Size implements state.Holder.
func (e *Entries) Size() int {
	size := e.table.sizeWithin(e)
	for _, column := range e.columns {
		size += column.Size()
	}
	return size
}

func (e *Entries) ids() *idSet { return &e.table.idSet }

func (e *Entries) newSaved() *tuple.Batch { return tuple.NewBatch(e.schema) }

func (e *Entries) appendSaved(to *tuple.Batch, ids []int32) error {
	e.table.Keys().Decode(ids, to.Columns[:e.keys])
	return e.appendValues(to, ids)
}

func (e *Entries) appendValues(to *tuple.Batch, ids []int32) error {
	to.Len += len(ids)
	return e.eachColumn(to, func(column Column, own []*tuple.Vector) error { return column.Save(ids, own) })
}

func (e *Entries) load(saved *tuple.Batch, rows, ids []int32) error {
	return e.eachColumn(saved, func(column Column, own []*tuple.Vector) error { return column.Load(ids, rows, own) })
}

func (e *Entries) eachColumn(saved *tuple.Batch, visit func(column Column, own []*tuple.Vector) error) error {
	rest := saved.Columns[e.keys:]
	for _, column := range e.columns {
		if err := visit(column, rest[:column.Width()]); err != nil {
			return err
		}
		rest = rest[column.Width():]
	}
	return nil
}

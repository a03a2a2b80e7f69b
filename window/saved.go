package window

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

func (p PortPlan) keyFields() (fields []tuple.Field) {
	name := "key"
	for _, column := range p.columns {
		fields = append(fields, p.input.Schema.Field(column))
	}
	for slices.ContainsFunc(fields, func(f tuple.Field) bool { return f.Name == name }) {
		name += "_"
	}
	if p.port.Key != nil {
		fields = append(fields, tuple.Field{Name: name, Type: tuple.String})
	}
	return fields
}

// schemaOf is for fields whose names are known to differ.
func schemaOf(fields []tuple.Field) *tuple.Schema {
	schema, err := tuple.NewSchema(fields...)
	if err != nil {
		panic(fmt.Errorf("the state of a window: %w", err))
	}
	return schema
}

// spec declares a piece of state that has the key, then some ints, and then some columns of a row.
func (p PortPlan) spec(name string, ints []string, row []tuple.Field) state.Spec {
	var fields []tuple.Field
	for _, f := range p.keyFields() {
		fields = append(fields, tuple.Field{Name: "by " + f.Name, Type: f.Type})
	}
	for _, name := range ints {
		fields = append(fields, tuple.Field{Name: name, Type: tuple.Int})
	}
	for _, f := range row {
		fields = append(fields, tuple.Field{Name: "row " + f.Name, Type: f.Type})
	}
	windows := "window " + p.port.Window.String()
	spec := state.Spec{Name: p.name + " " + name, Schema: schemaOf(fields), Keys: p.hashed(), Meaning: windows + p.keyMeaning}
	if spec.Keys > 0 {
		spec.Scope = state.Keyed
	}
	return spec.ByColumnName().Formerly(windows) // in checkpoint format 1
}

func (p PortPlan) partitionsSpec() state.Spec {
	return p.spec("partitions", partitionInts, nil)
}

func (p PortPlan) rowsSpec(name string) state.Spec {
	return p.spec(name, rowInts, p.input.Schema.Fields())
}

func (w *Window) restore() error {
	specs, store, table := w.plan.State(), w.c.Store(), &w.table
	w.turns, w.expiries, w.pending = statestore.NewTimers(table), statestore.NewTimers(table), statestore.NewTimers(table)
	if w.plan.InEventTime() {
		w.expiries = statestore.NewEventTimers(table)
	}
	w.partitions.w, w.kept.w = w, w
	entries := table.AddEntries(specs[0].Schema, &w.partitions, w.turns.Unsaved(), w.expiries.Unsaved(), w.pending.Unsaved())
	store.Bind(specs[0].Name, entries)
	w.kept.open(table, w.plan, !w.tumbles && w.plan.extent.kind != byCount, &w.kept)
	store.Bind(specs[1].Name, w.kept.Rows)
	w.kept.refresh()
	w.waiting.open(w.plan)
	store.Bind(specs[2].Name, w.waiting.rows.Rows)
	if w.turn = max(w.turn, w.turns.Latest()); !w.plan.InEventTime() && w.plan.port.Key == nil {
		table.ExpectKeys(w.plan.index, w.plan.columns, nil)
	}
	if !w.isLimited() {
		return nil
	}
	for saved, err := range entries.All() {
		if err != nil {
			return err
		}
		for _, held := range saved.Columns[len(w.key.Columns)].Ints {
			w.count, w.held = w.count+1, w.held+int(held)
		}
	}
	return nil
}

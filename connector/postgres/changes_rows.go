package postgres

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/ops/source"
)

// logLeaf is a leaf as the log last described it.
type logLeaf struct {
	table, leaf int // its places in the progress
	relation    relation
	width       int
	places      []int // in the log's rows, of the columns that are read
	isFull      bool
	// misfit says why its rows cannot be read. That does not matter while its changes are older than its snapshot.
	misfit error
}

// changeBuffers hold one change, with the columns that are read.
type changeBuffers struct {
	before, after [][]byte
	unchanged     []int
}

func (r *logReader) findLeaves() {
	r.leaves = map[uint32]*logLeaf{}
	for i, t := range r.tables {
		r.editors = append(r.editors, t.newEditor(r.next.Tables[i].Attributes))
		for j, found := range r.monitor.layouts[i].leaves() {
			r.leaves[found.Oid] = &logLeaf{table: i, leaf: j, relation: found, misfit: errMalformed}
		}
	}
}

func (r *logReader) progressOf(l *logLeaf) *leafProgress {
	return &r.next.Tables[l.table].Leaves[l.leaf]
}

// describe takes in a relation. The server describes each before its first change, and again after any DDL,
// so this is the moment to look for what the log does not tell.
func (r *logReader) describe(ctx context.Context) error {
	m := &r.message
	leaf := r.leaves[m.relation]
	if leaf == nil && (r.strangers[m.relation] || !slices.ContainsFunc(r.monitor.layouts, layout.isPartitioned)) {
		return nil
	}
	if latest := r.monitor.latest.Load(); latest == nil || latest.at <= r.next.At {
		if err := r.monitor.poll(ctx); err != nil {
			return err
		}
	}
	if leaf == nil { // it may be a partition that has gone since, and without which no state is right until then
		r.strangers[m.relation] = true
		r.next.Settled, r.next.Until = false, max(r.next.Until, r.monitor.latest.Load().at)
		return nil
	}
	t := r.tables[leaf.table]
	leaf.width, leaf.isFull, leaf.places, leaf.misfit = len(m.columns), m.isFull, leaf.places[:0], nil
	for i, want := range r.next.Tables[leaf.table].Attributes {
		at := slices.IndexFunc(m.columns, func(c logColumn) bool { return c.name == want.Name })
		switch leaf.places = append(leaf.places, at); {
		case at < 0:
			leaf.misfit = fmt.Errorf("the log of table %s lacks its column %s", t.name, quote(want.Name))
		case m.columns[at].oid != want.Type || m.columns[at].modifier != want.Modifier:
			leaf.misfit = t.retyped(want.Name)
		case !m.columns[at].identifies && slices.Contains(t.keyAt, i), !t.isKeyed() && !m.isFull:
			leaf.misfit = fmt.Errorf("the replica identity of table %s has changed", t.name)
		}
	}
	return nil
}

// change adds the edits of an insert, an update, a delete or a truncate.
func (r *logReader) change(ctx context.Context) error {
	m := &r.message
	if m.kind == pglogrepl.MessageTypeTruncate {
		return r.truncate(ctx)
	}
	leaf := r.leaves[m.relation]
	switch {
	case leaf == nil || r.next.At < r.progressOf(leaf).Since:
		return nil
	case leaf.misfit != nil:
		return r.lost(leaf.misfit.Error())
	case m.old.present && len(m.old.values) != leaf.width, m.new.present && len(m.new.values) != leaf.width:
		return connector.Permanent(errMalformed)
	}
	e, mixed := r.editors[leaf.table], r.progressOf(leaf).Mixed
	r.before, r.after = m.old.pick(leaf.places, r.before), m.new.pick(leaf.places, r.after)
	var err error
	switch r.rows++; {
	case m.kind == pglogrepl.MessageTypeDelete:
		err = e.add(source.Delete, r.before, r.next.Clock)
	case m.kind == pglogrepl.MessageTypeUpdate:
		err = r.update(ctx, e, leaf, mixed)
	case mixed:
		err = e.add(source.Upsert, r.after, r.next.Clock)
	default:
		err = e.add(source.Insert, r.after, r.next.Clock)
	}
	if err == nil && mixed {
		e.pending.mayMiss = true
	}
	return err
}

func (t *logTuple) pick(places []int, values [][]byte) [][]byte {
	values = values[:0]
	for i := 0; i < len(places) && t.present; i++ {
		values = append(values, t.values[places[i]])
	}
	return values
}

func (r *logReader) update(ctx context.Context, e *editor, leaf *logLeaf, mixed bool) error {
	old := r.message.old.present
	r.unchanged = r.unchanged[:0]
	for _, place := range r.message.new.unchanged {
		switch i := slices.Index(leaf.places, place); {
		case i < 0:
		case old && r.before[i] != nil:
			r.after[i] = r.before[i]
		case !e.isKeyed() || slices.Contains(e.keyAt, i):
			return r.lost(fmt.Sprintf("the log lacks a long value that identifies a row of %s; update the server", e.name))
		default:
			r.unchanged = append(r.unchanged, i)
		}
	}
	if mixed && len(r.unchanged) > 0 { // the copy may lack the earlier row, or have a later one in its place
		if err := r.snap.lookUp(ctx, e.watched, leaf.relation, r.after, r.unchanged); err != nil {
			return err
		}
		r.unchanged = r.unchanged[:0]
	}
	kind := source.Update
	if !e.isKeyed() && !old {
		return connector.Permanent(errMalformed)
	} else if !e.isKeyed() || old && slices.ContainsFunc(e.keyAt, func(i int) bool { return !bytes.Equal(r.before[i], r.after[i]) }) {
		if err := e.add(source.Delete, r.before, r.next.Clock); err != nil {
			return err
		}
		kind = source.Move
	}
	if err := e.add(kind, r.after, r.next.Clock); err != nil {
		return err
	}
	for _, column := range r.unchanged {
		e.keep(column)
	}
	return nil
}

// truncate empties the copies of whole tables. A copy does not know which partition a row is from,
// so a table that has lost only some is read again.
func (r *logReader) truncate(ctx context.Context) error {
	counts := make([]int, len(r.tables))
	for _, oid := range r.message.truncated {
		if leaf := r.leaves[oid]; leaf != nil && r.next.At >= r.progressOf(leaf).Since {
			counts[leaf.table]++
		}
	}
	if err := r.flush(ctx); err != nil {
		return err
	}
	emptied, restarted := &step{after: r.next}, &step{after: r.next.clone()}
	var err error
	for i, count := range counts {
		switch {
		case count == 0:
		case count == len(r.next.Tables[i].Leaves):
			emptied.empties = append(emptied.empties, r.tables[i].port)
		default:
			r.noteRestart(r.tables[i], "some of its partitions were truncated")
			restarted.after.Tables[i].restart()
			restarted.after.Settled, err = false, errRedefined
		}
	}
	if err != nil {
		return cmp.Or(r.send(ctx, restarted), err)
	}
	return r.send(ctx, emptied)
}

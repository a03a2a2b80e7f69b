package source

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/exec/changes"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/spill"
	"github.com/weirstream/weir/tuple"
)

// applier is the second step of a source of changes. It holds edits until their transaction is
// whole, and applies them to its table.
type applier struct {
	*changeRules
	*progress
	c      operator.Context
	holds  bool   // the last transaction may not be whole
	reads  []bool // by column of the edits
	tape   *spill.Tape
	copy   *Table
	aside  *changes.Bag // the rows of other tables, during a truncate
	behind *readersBehind

	isWatching, hasWarned bool
	quiet                 int

	arrived []*tuple.Vector
	chosen  []int32
	times   []int64
	next    Edits
	lacking []int
	emptied *tuple.Batch
}

// keeping is a context whose output has some columns that may not be used.
type keeping struct {
	operator.Context
	schema *tuple.Schema
	kept   []bool
}

func (k keeping) Used(int) []bool           { return k.kept }
func (k keeping) NewBatch(int) *tuple.Batch { return tuple.NewPrunedBatch(k.schema, k.kept) }

func (r *changeRules) newApplier(c operator.Context, reads []int, holds bool) (a *applier, err error) {
	kept := keeping{c, r.output, slices.Clone(c.Used(0))}
	if r.table >= 0 {
		kept.kept[r.table] = true // for a truncate
	}
	a = &applier{
		changeRules: r, progress: r.progress.Open(c.Store()), c: c, holds: holds, tape: spill.Open(c.Store(), r.held.Name),
		copy: r.rows.Open(kept, 0), aside: r.spared.bag.Open(c, kept.kept), emptied: kept.NewBatch(0),
		reads: make([]bool, r.edits.Len()), arrived: make([]*tuple.Vector, r.edits.Len()),
	}
	for _, column := range reads {
		a.reads[column] = true
	}
	for i, column := range r.columns {
		a.reads[column] = a.reads[column] || kept.kept[i]
	}
	a.next = Edits{Rows: &tuple.Batch{Schema: r.output, Columns: make([]*tuple.Vector, r.output.Len())}, Keys: make([]*tuple.Vector, len(r.keyedBy))}
	a.next.Lacking = func(row int) { a.lacking = append(a.lacking, row) }
	if !a.HasTimes {
		a.Latest, a.Earliest, a.EarliestOpen, a.HasTimes = unknownTime, tuple.AfterTime, tuple.AfterTime, true
	}
	c.HoldWatermark(a.Earliest)
	if a.behind, err = shareReadersBehind(c); err != nil {
		return a, err
	}
	return a, a.watch()
}

func (a *applier) applyAll(context.Context) error { return a.apply(true) }

func (a *applier) finish(context.Context) error {
	a.release()
	return a.apply(true)
}

// apply works off about a batch of the edits that are ready, and returns [operator.Later] if there are more.
// Unless it is to apply all, a last delete waits, since what follows may be the same row under another key.
func (a *applier) apply(all bool) error {
	defer func() {
		if a.Ready == 0 {
			a.Earliest = a.EarliestOpen
		}
		a.c.HoldWatermark(a.Earliest)
	}()
	for work := 0; a.Ready > 0; {
		if work >= a.c.BatchSize() {
			return operator.Later{}
		}
		piece := a.nextPiece(all)
		if piece == nil {
			return nil
		}
		if a.actionsOf(piece)[0] != int64(truncates) {
			work += piece.Len
			if err := a.edit(piece); err != nil {
				return err
			}
		} else if isDone, err := a.truncate(piece); err != nil {
			return err
		} else if !isDone {
			return operator.Later{}
		}
		a.Ready -= int64(piece.Len)
		a.tape.Drop(int64(piece.Len))
	}
	return nil
}

func (a *applier) actionsOf(edits *tuple.Batch) []int64 {
	return edits.Columns[a.control(actionColumn)].Ints
}

// nextPiece returns a truncate, or other edits that do not part a [Move] from its delete, or nil.
func (a *applier) nextPiece(all bool) *tuple.Batch {
	piece := a.tape.Read(0, int(min(a.Ready, int64(a.c.BatchSize()))))
	actions := a.actionsOf(piece)
	if at := slices.Index(actions, int64(truncates)); at >= 0 {
		return piece.Head(max(at, 1))
	}
	switch isLast := int64(piece.Len) == a.Ready; {
	case a.Form != Debezium || !action(actions[piece.Len-1]).is(Delete) || actions[piece.Len-1]&int64(mustMatch) != 0 || isLast && all:
		return piece
	case piece.Len > 1:
		return piece.Head(piece.Len - 1)
	case isLast:
		return nil
	}
	piece = piece.Clone()
	if next := a.tape.Read(1, 1); action(a.actionsOf(next)[0]).is(Move) {
		piece.AppendRange(next, 0, 1)
	}
	return piece
}

func (a *applier) edit(piece *tuple.Batch) error {
	e, actions := &a.next, a.actionsOf(piece)
	for i, column := range a.columns {
		if a.emptied.Columns[i] != nil {
			e.Rows.Columns[i] = piece.Columns[column]
		}
	}
	for i, column := range a.keyedBy {
		e.Keys[i] = piece.Columns[column]
	}
	e.Rows.Len, e.Rows.Times, e.Kinds, a.lacking = piece.Len, piece.Times, e.Kinds[:0], a.lacking[:0]
	for row, number := range actions {
		kind := Edit(action(number).kind())
		if kind == Move && (row == 0 || e.Kinds[row-1] != Delete) {
			kind = Upsert
		}
		e.Kinds = append(e.Kinds, kind)
	}
	e.Unchanged = a.unchanged(piece)
	missed, err := a.copy.Apply(*e)
	for _, row := range missed {
		if err == nil && action(actions[row])&mustMatch != 0 {
			err = a.reject(piece, row, a.noSuchRow())
		}
	}
	for _, row := range a.lacking {
		if err == nil && action(actions[row])&isCreated != 0 {
			err = a.reject(piece, row, errors.New("changes: it gives a row another key and leaves out a large value, which is therefore not known; "+
				"have the database log whole rows, as REPLICA IDENTITY FULL does"))
		} else {
			a.noteUnknown()
		}
	}
	return err
}

// unchanged returns, for each column, the edits that leave it out.
func (a *applier) unchanged(piece *tuple.Batch) []tuple.Bitmap {
	notes := piece.Columns[a.control(noteColumn)]
	if notes == nil || notes.Offsets[piece.Len] == 0 {
		return nil
	}
	rows := make([]tuple.Bitmap, a.output.Len())
	for row := range piece.Len {
		for column := range slices.Chunk(notes.BytesAt(row), 2) {
			rows[binary.LittleEndian.Uint16(column)].Add(row)
		}
	}
	return rows
}

func (a *applier) noSuchRow() error {
	if a.Form == Debezium {
		return errors.New("changes: its before matches no row of the table; read the log from its snapshot on, and " + wholeRowsRemedy)
	}
	return fmt.Errorf("changes: it deletes a row that the table does not have; read the log from its start and in order, "+
		"or name a key, as in changes: {%s: [id]}", a.Form)
}

func (a *applier) reject(piece *tuple.Batch, row int, cause error) error {
	shown := *a.next.Rows
	shown.Records = piece.Records
	return a.c.RejectRow(shown.Row(row), operator.Failed, cause)
}

// noteUnknown is for an update that leaves out a value of a row which the table does not have. That is
// no error, since it is what a repeat of an update looks like once its row has been deleted.
func (a *applier) noteUnknown() {
	if a.c.Counter("unknown_values").Add(1); !a.hasWarned {
		a.hasWarned = true
		a.c.Logger().Warn("an update leaves out a large value of a row that has not been seen, so that value is null; does the log lack its snapshot?")
	}
}

// truncate takes a turn at deleting the rows of one table. Those of other tables are put aside, and then back.
func (a *applier) truncate(edit *tuple.Batch) (isDone bool, err error) {
	var at int64
	if len(edit.Times) > 0 {
		at = edit.Times[0]
	}
	if a.table < 0 {
		return a.copy.Truncate(at)
	}
	rows, out := a.copy.rows, a.emptied
	if a.Restoring {
		taken := a.aside.Take(a.c.BatchSize(), nil)
		moveItems(a.aside, rows, taken)
		a.Restoring = len(taken) > 0
		return !a.Restoring, nil
	}
	taken := rows.Take(a.c.BatchSize(), nil)
	a.Restoring = len(taken) == 0
	out.Reset()
	rows.Decode(taken, out.Columns)
	var deleted, spared []int32
	for row, id := range taken {
		if out.Weights, out.Times = append(out.Weights, -rows.Count(id)), append(out.Times, at); tuple.Compare(out.Columns[a.table], row, edit.Columns[a.table], 0) == 0 {
			deleted = append(deleted, int32(row))
		} else {
			spared = append(spared, id)
		}
	}
	moveItems(rows, a.aside, spared)
	out.Len = len(taken)
	out.Retain(deleted)
	return false, a.c.Emit(0, out)
}

// moveItems adds to one bag some items that were taken from another.
func moveItems(from, to *changes.Bag, ids []int32) {
	keys := make([]int32, len(ids))
	for i, id := range ids {
		keys[i] = from.KeyOf(id)
	}
	for i, key := range to.PinList(from.Keys(), keys) {
		to.Add(key, from.Item(ids[i]), from.Count(ids[i]), 0)
	}
}

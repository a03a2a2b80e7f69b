package source_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/source"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/storage"
	"github.com/weirstream/weir/tuple"
)

var tableSchema = tuple.MustSchema("k: int, unused: int, v: int, note: string")

type tableRow struct {
	k, v int64
	note string
}

// editedTable is a source that makes random edits to a table, and the same to a plain model.
type editedTable struct {
	t     *testing.T
	r     *rand.Rand
	keyed bool
	model map[tableRow]int64
	turns int // that it may still take
}

func (*editedTable) Define() operator.Definition {
	return operator.Definition{Type: "edited", Outputs: operator.Out()}
}

func (e *editedTable) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	spec := source.DeclareTable("rows", tableSchema, nil)
	if e.keyed {
		spec = source.DeclareTable("rows", tableSchema, []tuple.Type{tuple.Int})
	}
	output := spec.Output(nil, 0)
	output.Time = operator.Timed
	return operator.Plan{
		Source: operator.Source{Endless: true, Replays: true, OwnWatermark: true, Input: "edits"}, Outputs: []operator.Output{output}, State: []state.Spec{spec.Spec},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			table, truncating := spec.Open(c, 0), false
			return operator.Instance{Pull: func(context.Context) error {
				switch {
				case truncating:
					done, err := table.Truncate(1)
					truncating = !done
					return err
				case e.turns == 0:
					return operator.Later{Wait: operator.UntilWoken}
				}
				if e.turns--; e.r.IntN(30) == 0 {
					clear(e.model)
					truncating = true
					return nil
				}
				edits, want := e.edit(c.NewBatch(0))
				missed, err := table.Apply(edits)
				if !slices.Equal(missed, want) {
					e.t.Errorf("it missed the edits %v, and not %v", missed, want)
				}
				return err
			}}, nil
		},
	}, nil
}

// take removes from the model the row that an edit stands for.
func (e *editedTable) take(like tableRow) (tableRow, bool) {
	for row := range e.model {
		if row == like || e.keyed && row.k == like.k {
			add(e.model, row, -1)
			return row, true
		}
	}
	return like, false
}

func add(table map[tableRow]int64, row tableRow, count int64) {
	if table[row] += count; table[row] == 0 {
		delete(table, row)
	}
}

func (e *editedTable) edit(rows *tuple.Batch) (edits source.Edits, missed []int) {
	if edits = (source.Edits{Rows: rows, Unchanged: make([]tuple.Bitmap, tableSchema.Len())}); e.keyed {
		edits.Keys = rows.Columns[:1]
	}
	note := func(kind source.Edit, row tableRow, misses bool) {
		if misses {
			missed = append(missed, rows.Len)
		}
		rows.Columns[0].Ints, rows.Columns[2].Ints = append(rows.Columns[0].Ints, row.k), append(rows.Columns[2].Ints, row.v)
		rows.Columns[3].AppendString(row.note)
		edits.Kinds, rows.Times, rows.Len = append(edits.Kinds, kind), append(rows.Times, 1), rows.Len+1
	}
	onlyInserts := e.r.IntN(4) == 0
	for range 1 + e.r.IntN(20) {
		row := tableRow{e.r.Int64N(40), e.r.Int64N(2), strconv.Itoa(e.r.IntN(2))}
		kind := []source.Edit{source.Upsert, source.Update, source.Delete, source.Move}[e.r.IntN(4)]
		earlier, found := e.take(row)
		switch {
		case onlyInserts && found && e.keyed:
			add(e.model, earlier, 1)
			continue
		case onlyInserts, !e.keyed && kind != source.Delete:
			if kind = source.Insert; found {
				add(e.model, earlier, 1)
			}
		case kind == source.Delete:
			note(kind, row, !found)
			continue
		case kind == source.Move:
			note(source.Delete, row, !found)
			row.k = e.r.Int64N(40)
			e.take(row)
		}
		note(kind, row, kind == source.Update && !found)
		if kind != source.Insert && e.r.IntN(2) == 0 {
			edits.Unchanged[3].Add(rows.Len - 1)
			row.note = earlier.note
		}
		add(e.model, row, 1)
	}
	return edits, missed
}

// summed is a sink that adds its changes up.
type summed struct{ table map[tableRow]int64 }

func (*summed) Define() operator.Definition {
	return operator.Definition{Type: "summed", Inputs: operator.In()}
}

func (s *summed) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	take := func(_ context.Context, _ int, b *tuple.Batch) error {
		for i := range b.Len {
			row := tableRow{b.Columns[0].Ints[i], b.Columns[2].Ints[i], string(b.Columns[3].BytesAt(i))}
			if add(s.table, row, b.Weights[i]); s.table[row] < 0 {
				return fmt.Errorf("%v is deleted, and was not there", row)
			}
		}
		return nil
	}
	return operator.Plan{
		Inputs: []operator.Input{{Changes: operator.TakeChanges, Prune: true, Reads: []int{0, 2, 3}}},
		New: func(context.Context, operator.Context) (operator.Instance, error) {
			return operator.Instance{Batch: take}, nil
		},
	}, nil
}

func TestATableGivesTheChangesOfItsEdits(t *testing.T) {
	for seed := range uint64(16) {
		synctest.Test(t, func(t *testing.T) {
			r, folder, p := rand.New(rand.NewPCG(seed, 1)), t.TempDir(), weir.New("test")
			table, sum := &editedTable{t: t, r: r, keyed: seed%2 == 0, model: map[tableRow]int64{}}, &summed{map[tableRow]int64{}}
			p.Add("sum", sum, p.Add("table", table))
			for range 8 {
				config := weir.Config{
					State: storage.Folder(folder), Logger: slog.New(slog.DiscardHandler), Rejects: filepath.Join(folder, "rejects"),
					BatchSize: []int{3, 0}[r.IntN(2)], StateMemory: []int64{0, 1, 4 << 10}[r.IntN(3)],
				}
				table.turns = 1 + r.IntN(25)
				plan, err := p.Check(config)
				if err != nil {
					t.Fatal(err)
				}
				job, err := plan.Start(t.Context())
				if err != nil {
					t.Fatal(err)
				}
				time.Sleep(time.Second)
				synctest.Wait()
				if err := errors.Join(job.Stop(t.Context()), job.Wait()); err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				} else if !maps.Equal(sum.table, table.model) {
					t.Fatalf("seed %d: the changes add up to\n%v\nand not\n%v", seed, sum.table, table.model)
				}
			}
		})
	}
}

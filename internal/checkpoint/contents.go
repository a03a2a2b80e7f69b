package checkpoint

import (
	"context"
	"iter"
	"strings"

	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/storage"
	"github.com/weirstream/weir/tuple"
)

// Content is one piece of an operator's state over all its partitions, or a source's positions.
type Content struct {
	Operator, Type, Name string
	// Rows is an upper bound unless it IsExact, since a key may have several records in a tree.
	Rows    int64
	IsExact bool
	Bytes   int64

	spec   state.Spec
	blocks []*Block
	trees  []Tree
}

// Contents lists the state that is not empty. The checkpoint may have been only peeked at.
func (c *Checkpoint) Contents() (all []Content) {
	for _, op := range c.Operators {
		contents := []Content{positionsOf(op.Splits)}
		for _, step := range op.Steps {
			for _, spec := range step.State {
				contents = append(contents, step.contentOf(spec))
			}
		}
		for _, content := range contents {
			if content.Operator, content.Type, content.Name = op.Name, op.Type, content.spec.Name; content.Bytes > 0 {
				all = append(all, content)
			}
		}
	}
	return all
}

var positionsSpec = state.Spec{Name: "positions", Schema: tuple.MustSchema("split: string, finished: bool, latest_event_time: timestamp, position: bytes")}

func positionsOf(splits []Split) Content {
	rows := tuple.NewBatch(positionsSpec.Schema)
	for _, split := range splits {
		if split.Position == nil {
			continue
		}
		rows.Columns[0].AppendString(strings.ToValidUTF8(split.Name, "\uFFFD"))
		rows.Columns[1].Bools = append(rows.Columns[1].Bools, split.Finished)
		if times := rows.Columns[2]; split.Greatest == tuple.BeforeTime {
			times.AppendNull()
		} else {
			times.Ints = append(times.Ints, split.Greatest)
		}
		rows.Columns[3].AppendBytes(split.Position)
		rows.Len++
	}
	return Content{spec: positionsSpec, Rows: int64(rows.Len), IsExact: true, Bytes: int64(len(rows.Columns[3].Data)), blocks: []*Block{{Rows: rows}}}
}

func (s Step) contentOf(spec state.Spec) Content {
	c, counted := Content{spec: spec, IsExact: true}, map[Extent]bool{}
	for index, partition := range s.Partitions {
		if spec.Scope == state.Broadcast && index > 0 {
			break
		}
		for _, block := range partition.Blocks {
			if block.State == Piece(spec.Name) {
				c.blocks, c.Rows, c.Bytes = append(c.blocks, block), c.Rows+int64(block.Len), c.Bytes+block.Stored.Length
			}
		}
		for _, tree := range partition.Trees {
			if tree.State != Piece(spec.Name) {
				continue
			}
			c.trees, c.IsExact = append(c.trees, tree), false
			c.Rows += tree.MostRows()
			for _, run := range tree.Runs {
				for _, segment := range run.Segments {
					if at := (Extent{File: segment.File, Offset: segment.Offset}); !counted[at] {
						counted[at], c.Bytes = true, c.Bytes+segment.Length
					}
				}
			}
		}
	}
	return c
}

// Schema returns that of the rows.
func (c Content) Schema() *tuple.Schema { return c.spec.Schema }

// Read yields the rows. A column that was not saved is null.
func (c Content) Read(ctx context.Context, store storage.Store) iter.Seq2[*tuple.Batch, error] {
	return func(yield func(*tuple.Batch, error) bool) {
		show := func(rows *tuple.Batch, err error) bool {
			for i := 0; err == nil && i < len(rows.Columns); i++ {
				if rows.Times = nil; rows.Columns[i] == nil {
					rows.Columns[i] = tuple.Nulls(c.spec.Schema.Field(i).Type, rows.Len)
				}
			}
			return yield(rows, err) && err == nil
		}
		for _, block := range c.blocks {
			var err error
			loaded := *block
			if loaded.Rows == nil {
				err = loaded.load(ctx, store, []state.Spec{c.spec})
			}
			if !show(loaded.Rows, err) {
				return
			}
		}
		const memory = 64 << 20
		space := statestore.NewSpace(ctx, store, memory)
		defer space.Disk().Close()
		for _, tree := range c.trees {
			tree.Hold(space.Disk())
			for rows, err := range tree.Rows(space) {
				if !show(rows, err) {
					return
				}
			}
			tree.Release()
		}
	}
}

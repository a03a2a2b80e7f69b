package over

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/internal/exec/accumulate"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/tuple"
)

// progressSchema is that of what a [follower] saves of each key.
func (q *query) progressSchema() (*tuple.Schema, error) {
	fields := slices.Clone(q.entries.Fields()[:len(q.keys)])
	for _, name := range []string{"timer", "done", "rank", "dense rank", "dropped"} {
		fields = append(fields, tuple.Field{Name: name, Type: tuple.Int})
	}
	for i, c := range q.calls {
		for k, t := range append([]tuple.Type{tuple.Int}, c.Partial...) {
			if c.method == cumulating {
				fields = append(fields, tuple.Field{Name: fmt.Sprintf("call %d #%d", i, k), Type: t})
			}
		}
	}
	return tuple.NewSchema(fields...)
}

// progressColumn is a [statestore.Column].
type progressColumn struct{ statestore.Values[progress] }

func (p *progress) counts() [4]*int { return [...]*int{&p.next, &p.rank, &p.denseRank, &p.dropped} }

func (*progressColumn) Width() int { return len(new(progress).counts()) }

func (c *progressColumn) Save(ids []int32, to []*tuple.Vector) error {
	for _, id := range ids {
		for i, count := range c.Of[id].counts() {
			to[i].Ints = append(to[i].Ints, int64(*count))
		}
	}
	return nil
}

func (c *progressColumn) Load(ids, rows []int32, from []*tuple.Vector) error {
	for k, id := range ids {
		for i, count := range c.Of[id].counts() {
			*count = int(from[i].Ints[rows[k]])
		}
	}
	return nil
}

// cumulative is the [statestore.Column] of a call that cumulates: how many rows it has taken in, and its partial form.
type cumulative struct{ *answers }

func (c cumulative) Grow(ids int) {
	c.fed.Grow(ids)
	c.accumulator.Grow(ids)
}

func (c cumulative) Retain(ids []int32) error {
	from := c.accumulator
	c.accumulator = c.New()
	if err := accumulate.Move(c.accumulator, from, ids, c.form); err != nil {
		return err
	}
	return c.fed.Retain(ids)
}

func (c cumulative) Reset() {
	c.fed.Reset()
	c.accumulator.Reset()
}

func (c cumulative) Size() int  { return c.fed.Size() + c.accumulator.Size() }
func (c cumulative) Width() int { return 1 + len(c.Partial) }

func (c cumulative) Save(ids []int32, to []*tuple.Vector) error {
	for _, id := range ids {
		to[0].Ints = append(to[0].Ints, int64(c.fed.Of[id]))
	}
	c.accumulator.Export(ids, to[1:])
	return nil
}

func (c cumulative) Load(ids, rows []int32, from []*tuple.Vector) error {
	for i, id := range ids {
		c.fed.Of[id] = int(from[0].Ints[rows[i]])
	}
	return c.accumulator.Merge(agg.Selection{Rows: rows, IDs: ids}, from[1:])
}

package agg

import "github.com/weirstream/weir/tuple"

// leastGarbage is the bytes that are not worth collecting.
const leastGarbage = 4096

// cells is one replaceable value of any type for each group. A value of no fixed
// width is replaced by appending the new one, and the vector is rebuilt once it has
// doubled.
type cells struct {
	rows      states[int32] // in values, whose row 0 is the null of the empty groups
	values    *tuple.Vector
	compacted int // the size of values when it was last rebuilt
}

func newCells(t tuple.Type) cells {
	c := cells{values: tuple.NewVector(t)}
	c.values.AppendNull()
	return c
}

func (c *cells) has(id int32) bool { return c.rows.of[id] != 0 }

// compare orders a row of source against the group's value.
func (c *cells) compare(source *tuple.Vector, row, id int32) int {
	return tuple.Compare(source, int(row), c.values, int(c.rows.of[id]))
}

func (c *cells) set(id int32, source *tuple.Vector, row int32) {
	at := c.rows.of[id]
	switch layout := c.values.Type.Layout(); {
	case source.IsNull(int(row)):
		c.rows.of[id] = 0
	case at != 0 && layout == tuple.LayoutInts:
		c.values.Ints[at] = source.Ints[row]
	case at != 0 && layout == tuple.LayoutFloats:
		c.values.Floats[at] = source.Floats[row]
	default:
		c.rows.of[id] = int32(c.values.Len())
		c.values.AppendRange(source, int(row), int(row)+1)
	}
}

// collect drops replaced values, at a cost that the sets since the last time pay for.
func (c *cells) collect() {
	if c.values.Size() <= 2*c.compacted+len(c.rows.of)+leastGarbage {
		return
	}
	live := []int32{0}
	for id, at := range c.rows.of {
		if at != 0 {
			c.rows.of[id], live = int32(len(live)), append(live, at)
		}
	}
	old := c.values
	c.values = tuple.NewVector(old.Type)
	c.values.AppendRows(old, live)
	c.compacted = c.values.Size()
}

func (c *cells) appendTo(target *tuple.Vector, ids []int32) {
	var block [256]int32
	for len(ids) > 0 {
		n := min(len(ids), len(block))
		for i, id := range ids[:n] {
			block[i] = c.rows.of[id]
		}
		target.AppendRows(c.values, block[:n])
		ids = ids[n:]
	}
}

func (c *cells) Grow(groups int) { c.rows.Grow(groups) }

func (c *cells) Reset() {
	c.rows.Reset()
	c.values.Truncate(1)
}

func (c *cells) Size() int { return c.rows.Size() + c.values.Size() }

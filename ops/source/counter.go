package source

import (
	"encoding/binary"

	"github.com/weirstream/weir/operator"
)

const countSize = 8

// Counter is a split whose position is the number of rows taken from it, and perhaps
// a bookmark of the source's own. It belongs to one instance.
type Counter struct {
	split    operator.Split
	taken    int64
	bookmark string
	encoded  []byte
}

// NewCounter returns a counter that goes on from the split's position.
func NewCounter(split operator.Split) *Counter {
	c := &Counter{split: split}
	if position := split.Position(); len(position) >= countSize {
		c.taken, c.bookmark = int64(binary.BigEndian.Uint64(position)), string(position[countSize:])
	}
	return c
}

// Taken returns how many rows were claimed, by earlier instances too.
func (c *Counter) Taken() int64 { return c.taken }

// Claim claims the next n rows.
func (c *Counter) Claim(n int) operator.Chunk {
	c.taken += int64(n)
	c.encoded = append(binary.BigEndian.AppendUint64(c.encoded[:0], uint64(c.taken)), c.bookmark...)
	return c.split.Claim(c.encoded)
}

// Finish says that the last row was claimed.
func (c *Counter) Finish() { c.split.Finish() }

// Finished reports whether this or an earlier instance called Finish.
func (c *Counter) Finished() bool { return c.split.Finished() }

package source

import (
	"encoding/binary"

	"github.com/weirstream/weir/operator"
)

// Counter is a split whose position is the number of rows taken from it. It
// belongs to one instance.
type Counter struct {
	split operator.Split
	taken int64
	saved [8]byte
}

// NewCounter returns a counter that goes on from the split's position.
func NewCounter(split operator.Split) *Counter {
	c := &Counter{split: split}
	if position := split.Position(); len(position) == len(c.saved) {
		c.taken = int64(binary.BigEndian.Uint64(position))
	}
	return c
}

// Taken returns how many rows were claimed, by earlier instances too.
func (c *Counter) Taken() int64 { return c.taken }

// Claim claims the next n rows.
func (c *Counter) Claim(n int) operator.Chunk {
	c.taken += int64(n)
	binary.BigEndian.PutUint64(c.saved[:], uint64(c.taken))
	return c.split.Claim(c.saved[:])
}

// Finish says that the last row was claimed.
func (c *Counter) Finish() { c.split.Finish() }

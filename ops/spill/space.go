// Package spill holds rows in memory as far as that goes, and in temporary files beyond it.
//
// An operator writes [Tape]s in a [Space], which [Hold] gives it. The files are private,
// lie in [os.TempDir], and are gone when the process ends, however it does.
package spill

import (
	"errors"
	"io"
	"iter"
	"math"
	"sync"
	"sync/atomic"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

const (
	// assumedMemory stands in for the limit of a run that has none.
	assumedMemory = 1 << 30

	blocksPerShare        = 1024
	leastBlock, mostBlock = 1 << 10, 256 << 10
)

// Space is the memory of one partition's tapes. They keep blocks in up to half of its
// share; the rest is for the blocks being read, and for the operator's own buffers.
type Space struct {
	share         func() int
	held, written int
}

// NewSpace returns a space with a fixed share of bytes.
func NewSpace(share int) *Space { return &Space{share: func() int { return share }} }

// Share returns the bytes that the space's owner may take in all.
func (s *Space) Share() int { return s.share() }

// BlockSize returns the bytes that a block should have, so that a few hundred tapes can
// be read at once.
func (s *Space) BlockSize() int { return min(max(s.Share()/blocksPerShare, leastBlock), mostBlock) }

// Size returns the bytes that the tapes hold in memory.
func (s *Space) Size() int { return s.held }

// Spilled returns the bytes that have been written to disk so far.
func (s *Space) Spilled() int { return s.written }

// Holder is state that keeps rows on tapes. Close closes them, and may be called again.
type Holder interface {
	state.Holder
	io.Closer
}

// sharers counts the holders that may spill. They are counted for the process, whose
// memory they divide, since an operator cannot see the others of its run.
var sharers atomic.Int64

// Hold binds the named state to a holder that create makes, and returns that. The plan
// must be [operator.Plan.Pinned], and the holder must not keep c.
//
// In a run with checkpoints the holder never spills, and is saved like any other. Otherwise
// it is never saved, and lasts through restarts as session state; all such holders
// share a quarter of the memory limit evenly.
func Hold[H Holder](c operator.Context, name string, create func(*Space) H) (holder H, err error) {
	if c.Recovery().Enabled {
		holder = create(NewSpace(math.MaxInt))
		c.Store().Bind(name, holder)
		return holder, nil
	}
	kept, err := operator.Session(c, func() (*session[H], error) { return &session[H]{holders: map[place]H{}}, nil })
	if err != nil {
		return holder, err
	}
	memory := c.Memory()
	if memory == 0 {
		memory = assumedMemory
	}
	partition, _ := c.Partition()
	holder = kept.holder(place{name, partition}, func() H {
		return create(&Space{share: func() int { return int(min(memory/4/max(sharers.Load(), 1), math.MaxInt)) }})
	})
	c.Store().Bind(name, unsaved{holder})
	return holder, nil
}

type place struct {
	name      string
	partition int
}

// session is an operator's holders, which it closes when the run ends.
type session[H Holder] struct {
	mu      sync.Mutex
	holders map[place]H
}

func (s *session[H]) holder(at place, create func() H) H {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.holders[at]; !known {
		sharers.Add(1)
		s.holders[at] = create()
	}
	return s.holders[at]
}

func (s *session[H]) Close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, holder := range s.holders {
		sharers.Add(-1)
		err = errors.Join(err, holder.Close())
	}
	clear(s.holders)
	return err
}

// unsaved shows the engine a holder's size, and none of its rows.
type unsaved struct{ state.Holder }

func (unsaved) Save() iter.Seq2[*tuple.Batch, error] { return func(func(*tuple.Batch, error) bool) {} }

// Declare returns the spec of state that is rows of a stream, with their event times if it has any.
func Declare(name string, schema *tuple.Schema, timed bool) state.Spec {
	spec := state.Spec{Name: name, Schema: schema, Meaning: "rows with no event time"}
	if timed {
		spec.Meaning = "rows with event times"
	}
	return spec
}

package statestore

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/storage"
)

// Space is the memory that the state of one execution shares, and the disk that it spills to.
type Space struct {
	disk  *lsm.Disk
	limit int64
	used  atomic.Int64 // by what can spill

	mu     sync.Mutex
	stores []*Store
	large  atomic.Int64 // how many of them take a part of the limit that matters
}

const (
	noLimit = math.MaxInt64 / 8
	// assumedLimit sizes buffers, and bounds tapes, where there is no limit.
	assumedLimit = 256 << 20
)

// NewSpace returns a space in which state takes up to limit bytes of memory, or with 0 any
// number. The store is that of the checkpoints, or nil.
func NewSpace(ctx context.Context, store storage.Store, limit int64) *Space {
	if limit == 0 {
		limit = noLimit
	}
	return &Space{disk: lsm.NewDisk(ctx, store, limit), limit: limit}
}

// Disk returns the disk, through which saved trees are held.
func (s *Space) Disk() *lsm.Disk { return s.disk }

// free returns the bytes that are left, which may be negative.
func (s *Space) free() int64 { return s.limit - s.used.Load() - s.disk.IndexBytes() }

// share returns what a store may count on.
func (s *Space) share() int64 { return s.limit / max(s.large.Load(), 1) }

// slice returns the bytes of memory to fill from disk in one step.
func (s *Space) slice() int { return int(min(s.share()/8, 16<<20)) }

// smallest returns the size below which state is saved as plain rows.
func (s *Space) smallest() int { return int(min(s.limit/64, 256<<10)) }

func (s *Space) join(store *Store) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stores = append(s.stores, store)
}

func (s *Space) leave(store *Store) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stores = slices.DeleteFunc(s.stores, func(other *Store) bool { return other == store })
}

// note records how much a store has in memory that can spill.
func (s *Space) note(store *Store, size int64) {
	s.used.Add(size - store.cached.Swap(size))
	// One that has spilled will soon be large again.
	if large := size > s.limit/32 || size > 0 && store.hasSpilled; large != store.large {
		if store.large = large; large {
			s.large.Add(1)
		} else {
			s.large.Add(-1)
		}
	}
}

// askLargest has the largest store spill, if it has more than so many bytes.
func (s *Space) askLargest(than int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var largest *Store
	for _, store := range s.stores {
		if size := store.cached.Load(); size > than {
			largest, than = store, size
		}
	}
	if largest != nil && !largest.asked.Swap(true) {
		largest.Wake()
	}
}

// Package statetest stands in for the engine around a store, in tests that drive state call by call.
package statetest

import (
	"context"

	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/state"
)

// Limits are sizes of memory at which state never spills, spills after each call, and does so at times.
var Limits = []int64{0, 1, 8 << 10, 64 << 10, 1 << 20}

// Tester is what tests, benchmarks and properties have in common.
type Tester interface {
	Helper()
	Context() context.Context
	Cleanup(func())
	Fatalf(format string, args ...any)
}

// NewSpace returns a space that lasts for the test.
func NewSpace(t Tester, limit int64) *statestore.Space {
	space := statestore.NewSpace(t.Context(), nil, limit)
	t.Cleanup(space.Disk().Close)
	return space
}

// NewStore returns the store of one partition.
func NewStore(space *statestore.Space, partition int, saved statestore.Snapshot, specs ...state.Spec) *statestore.Store {
	var declared []statestore.Declared
	for _, spec := range specs {
		declared = append(declared, statestore.Declared{Name: spec.Name, Schema: spec.Schema, Keyed: spec.Scope == state.Keyed, Keys: spec.Keys})
	}
	return statestore.NewStore(statestore.Options{Space: space, Partition: partition, Wake: func() {}}, declared, saved)
}

// EndCall does what the engine does after a callback.
func EndCall(t Tester, store *statestore.Store) {
	if t.Helper(); store.Unpin() != nil {
		t.Fatalf("unpinning failed")
	}
	store.Balance()
}

// Save returns a snapshot, which lasts for the test.
func Save(t Tester, store *statestore.Store) statestore.Snapshot {
	t.Helper()
	snapshot, err := store.Snapshot(false)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return snapshot
}

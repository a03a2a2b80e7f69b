package state_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/internal/statestore/statetest"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// open returns the store as an operator sees it.
func open(store *statestore.Store) *state.Store { return (*state.Store)(store) }

func reopen(t *testing.T, space *statestore.Space, spec state.Spec, old *statestore.Store) *statestore.Store {
	t.Helper()
	if err := old.Seal(); err != nil {
		t.Fatal(err)
	}
	defer old.Close()
	return statetest.NewStore(space, 0, statetest.Save(t, old), spec)
}

func TestMapMatchesAGoMapThroughRestores(t *testing.T) {
	for _, limit := range statetest.Limits {
		t.Run(fmt.Sprint("memory ", limit), func(t *testing.T) { matchAGoMap(t, statetest.NewSpace(t, limit)) })
	}
}

func matchAGoMap(t *testing.T, space *statestore.Space) {
	schema := tuple.MustSchema("key: string")
	key, _ := tuple.ColumnOf[string](schema, "key")
	spec, err := state.DeclareMap[[]int]("seen", schema, 0)
	if err != nil {
		t.Fatal(err)
	}
	store := statetest.NewStore(space, 0, nil, spec.Spec)
	m := spec.Open(open(store))
	values, timers := map[string][]int{}, map[string]int64{}
	r, builder := rand.New(rand.NewPCG(3, 4)), tuple.NewBuilder(schema)
	for step := range 3000 {
		id := r.IntN(200)
		name := fmt.Sprint(strings.Repeat("k", id%30), id)
		key.Set(builder, name)
		entry := m.At(builder.Row())
		*entry.Value, values[name] = append(*entry.Value, step), append(values[name], step)
		switch r.IntN(20) {
		case 0, 1, 2:
			entry.Delete()
			delete(values, name)
			delete(timers, name)
		case 3, 4, 5, 6, 7:
			timers[name] = int64(step + r.IntN(500))
			entry.SetTimer(time.UnixMicro(timers[name]))
		case 8:
			var last time.Time
			for due, at := range m.Due(int64(step)) {
				if name := key.Get(due.Key()); timers[name] != at.UnixMicro() || at.Before(last) {
					t.Fatalf("%s fired at %v after %v; want %d", name, at, last, timers[name])
				}
				delete(timers, key.Get(due.Key()))
				last = at
			}
			if len(timers) > 0 && slices.Min(slices.Collect(maps.Values(timers))) <= int64(step) {
				t.Fatalf("a timer before %d did not fire", step)
			}
		case 9:
			store = reopen(t, space, spec.Spec, store)
			m = spec.Open(open(store))
		case 10:
			if m.Len() != len(values) {
				t.Fatalf("it has %d keys, want %d", m.Len(), len(values))
			}
		case 11:
			if step%7 == 0 {
				for each := range m.All() {
					name := key.Get(each.Key())
					*each.Value, values[strings.Clone(name)] = (*each.Value)[len(*each.Value)/2:], values[name][len(values[name])/2:]
				}
			}
		}
		statetest.EndCall(t, store)
	}
	got := map[string][]int{}
	for entry := range m.All() {
		got[strings.Clone(key.Get(entry.Key()))] = *entry.Value
	}
	if !maps.EqualFunc(got, values, slices.Equal) || m.Len() != len(values) {
		t.Errorf("got %v\nwant %v", got, values)
	}
}

func TestValuesAreKeptButNeverMerged(t *testing.T) {
	spec, err := state.DeclareValue[struct{ Total float64 }]("total", state.Unkeyed)
	if err != nil {
		t.Fatal(err)
	}
	store := statetest.NewStore(nil, 0, nil, spec.Spec)
	spec.Open(open(store)).Total = 2.5
	if got := spec.Open(open(reopen(t, nil, spec.Spec, store))).Total; got != 2.5 {
		t.Errorf("got %v", got)
	}
	snapshot := statetest.Save(t, store)
	snapshot.Add("total", snapshot["total"])
	merged := statetest.NewStore(nil, 0, snapshot, spec.Spec)
	if spec.Open(open(merged)); merged.Seal() == nil {
		t.Error("two partitions' values became one")
	}
}

func TestAGoMapCountsTowardsTheMemoryLimit(t *testing.T) {
	words := map[int]string{}
	for i := range 1000 {
		words[i] = strings.Repeat("x", 1000)
	}
	list := state.List[map[int]string]{Items: []map[int]string{words, nil}}
	if size := list.Size(); size < 1_000_000 || size > 1_100_000 {
		t.Errorf("a million bytes of text count as %d", size)
	}
}

func TestDeclaredStateMustBeBound(t *testing.T) {
	spec, _ := state.DeclareList[string]("rules", state.Broadcast)
	if err := statetest.NewStore(nil, 0, nil, spec.Spec).Seal(); err == nil {
		t.Error("unbound state was accepted")
	}
	undeclared := statetest.NewStore(nil, 0, nil)
	if spec.Open(open(undeclared)); undeclared.Seal() == nil {
		t.Error("undeclared state was accepted")
	}
}

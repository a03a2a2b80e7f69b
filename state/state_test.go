package state_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

func reopen(t *testing.T, spec state.Spec, old *state.Store) *state.Store {
	t.Helper()
	if err := old.Seal(); err != nil {
		t.Fatal(err)
	}
	snapshot, err := old.Snapshot()
	if err != nil {
		t.Fatal(err)
	}
	return state.NewStore([]state.Spec{spec}, snapshot)
}

func TestMapMatchesAGoMapThroughRestores(t *testing.T) {
	schema := tuple.MustSchema("key: string")
	key, _ := tuple.ColumnOf[string](schema, "key")
	spec, err := state.DeclareMap[[]int]("seen", schema, 0)
	if err != nil {
		t.Fatal(err)
	}
	store := state.NewStore([]state.Spec{spec.Spec}, nil)
	m := spec.Open(store)
	values, timers := map[string][]int{}, map[string]int64{}
	r, builder := rand.New(rand.NewPCG(3, 4)), tuple.NewBuilder(schema)
	for step := range 5000 {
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
			store = reopen(t, spec.Spec, store)
			m = spec.Open(store)
		}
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
	store := state.NewStore([]state.Spec{spec.Spec}, nil)
	spec.Open(store).Total = 2.5
	if got := spec.Open(reopen(t, spec.Spec, store)).Total; got != 2.5 {
		t.Errorf("got %v", got)
	}
	snapshot, _ := store.Snapshot()
	merged := state.NewStore([]state.Spec{spec.Spec}, state.Snapshot{"total": slices.Repeat(snapshot["total"], 2)})
	if spec.Open(merged); merged.Seal() == nil {
		t.Error("two partitions' values became one")
	}
}

func TestDeclaredStateMustBeBound(t *testing.T) {
	spec, _ := state.DeclareList[string]("rules", state.Broadcast)
	if err := state.NewStore([]state.Spec{spec.Spec}, nil).Seal(); err == nil {
		t.Error("unbound state was accepted")
	}
	undeclared := state.NewStore(nil, nil)
	if spec.Open(undeclared); undeclared.Seal() == nil {
		t.Error("undeclared state was accepted")
	}
}

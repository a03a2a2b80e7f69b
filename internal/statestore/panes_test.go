package statestore_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weirstream/weir/internal/grid"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/internal/statestore/statetest"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// paneSums is saved as the start of its pane, and the sum.
type paneSums struct {
	sums
	bounds *grid.Bounds
}

func (*paneSums) Width() int { return 2 }

func (s *paneSums) Save(ids []int32, to []*tuple.Vector) error {
	to[0].Ints = append(to[0].Ints, slices.Repeat([]int64{s.bounds.Start}, len(ids))...)
	return s.sums.Save(ids, to[1:])
}

func (s *paneSums) Load(ids, rows []int32, from []*tuple.Vector) error {
	return s.sums.Load(ids, rows, from[1:])
}

type sumPane = statestore.Pane[*paneSums]

var paneSchema = tuple.MustSchema("key: int, time: int, sum: int")

func newSumPanes(t *testing.T, space *statestore.Space, saved statestore.Snapshot, layout grid.Layout, watermark int64) (*statestore.Panes[*paneSums], *statestore.Store) {
	panes, store := statestore.NewPanes(sumLayout(layout), watermark), statetest.NewStore(space, 0, saved, state.Spec{Name: "panes", Schema: paneSchema})
	store.Bind("panes", panes)
	must(t, store.Seal())
	return panes, store
}

func sumLayout(layout grid.Layout) statestore.PaneLayout[*paneSums] {
	return statestore.PaneLayout[*paneSums]{
		Fork: func() statestore.PaneLayout[*paneSums] { return sumLayout(layout) },
		Grid: grid.New(layout), Keys: 1, Time: 1,
		Open: func(p *sumPane) *paneSums {
			column := &paneSums{bounds: &p.Bounds}
			p.AddEntries(paneSchema, column)
			return column
		},
		Merge: func(into, from *sumPane) error {
			live := from.Live()
			for i, target := range into.Pin(from.Keys(), live, nil) {
				into.State.Of[target] += from.State.Of[live[i]]
			}
			return nil
		},
	}
}

// windowKey is one key in one window.
type windowKey struct {
	grid.Bounds
	key int64
}

func addWindow(t *testing.T, into map[windowKey]int64, w statestore.Window[*paneSums]) {
	rows := tuple.NewBatch(paneSchema)
	must(t, w.Pane.AppendSaved(rows, w.Pane.Live()))
	for row := range rows.Len {
		into[windowKey{w.Bounds, rows.Columns[0].Ints[row]}] += rows.Columns[2].Ints[row]
	}
}

// The model adds each row to every window that it falls in.
func TestPanesFireWhatEachWindowAloneWould(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 4))
		layout := grid.Layout{Size: 1 + random.Int64N(80), Hop: 1 + random.Int64N(1<<random.IntN(7))}
		space, watermark := statetest.NewSpace(t, statetest.Limits[seed%5]), int64(0)
		panes, store := newSumPanes(t, space, nil, layout, tuple.BeforeTime)
		model, fired := map[windowKey]int64{}, map[windowKey]int64{}
		for round := range 60 {
			rows := tuple.NewBatch(paneSchema)
			for rows.Len = 0; rows.Len < random.IntN(30); rows.Len++ {
				key, at, value := random.Int64N(5), watermark+random.Int64N(40), 1+random.Int64N(9)
				for i, field := range []int64{key, at, value} {
					rows.Columns[i].Ints = append(rows.Columns[i].Ints, field)
				}
				for start := at / layout.Hop * layout.Hop; start+layout.Size > at; start -= layout.Hop {
					model[windowKey{grid.Bounds{Start: start, End: start + layout.Size}, key}] += value
				}
			}
			must(t, panes.Load(rows))
			seen := maps.Clone(fired)
			must(t, panes.Preview(func(*sumPane) bool { return true }, func(w statestore.Window[*paneSums]) error {
				addWindow(t, seen, w)
				return nil
			}))
			if !panes.IsSpilled() && !maps.Equal(seen, model) {
				t.Fatalf("seed %d, %+v: the fired and the open windows are\n%v, want\n%v", seed, layout, seen, model)
			}
			statetest.EndCall(t, store)
			if watermark += random.Int64N(1 << random.IntN(7)); round == 59 {
				watermark = tuple.AfterTime
			}
			for w, err := panes.Fire(watermark); w.Pane != nil; w, err = panes.Fire(watermark) {
				must(t, err)
				addWindow(t, fired, w)
			}
			if want := maps.Collect(func(yield func(windowKey, int64) bool) {
				maps.All(model)(func(k windowKey, sum int64) bool { return k.End > watermark || yield(k, sum) })
			}); !maps.Equal(fired, want) {
				t.Fatalf("seed %d, %+v: by %d it fired\n%v, want\n%v", seed, layout, watermark, fired, want)
			}
			if next := random.IntN(8); next == 0 {
				saved := statetest.Save(t, store)
				store.Close()
				panes, store = newSumPanes(t, space, saved, layout, watermark)
			} else if next < 3 {
				statetest.Save(t, store).Release()
			}
		}
		if left := panes.All(); len(left) > 0 {
			t.Errorf("seed %d: %d panes are left", seed, len(left))
		}
	}
}

package statestore_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weirstream/weir/internal/statestore"
)

func TestATimeQueueGivesWhatAStableSortWould(t *testing.T) {
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 1))
		var queue statestore.TimeQueue
		var model []statestore.Timed
		spread, now, id := int64(1)<<random.IntN(40), int64(0), int32(0)
		for range 200 {
			for range random.IntN(1 << random.IntN(9)) {
				now, id = now+random.Int64N(3), id+1
				model = append(model, statestore.Timed{Time: now - random.Int64N(spread), ID: id})
				queue.Push(model[len(model)-1].Time, id)
			}
			for range random.IntN(4) {
				id++
				model = append(model, statestore.Timed{Time: now, ID: id})
				queue.Push(now, id)
			}
			slices.SortStableFunc(model, func(a, b statestore.Timed) int { return cmp.Compare(a.Time, b.Time) })
			for range random.IntN(8) {
				through, most := now-random.Int64N(spread), 1+random.IntN(60)
				taken := queue.Take(through, most)
				isDue := len(model) > 0 && model[0].Time <= through
				if len(taken) > most || isDue != (len(taken) > 0) || isDue && taken[len(taken)-1].Time > through || !slices.Equal(taken, model[:len(taken)]) {
					t.Fatalf("seed %d: through %d it gave %v of %.5v", seed, through, taken, model)
				}
				model = model[len(taken):]
			}
			if next, ok := queue.Peek(); ok != (len(model) > 0) || ok && next != model[0] || queue.Len() != len(model) {
				t.Fatalf("seed %d: it has %d from %v on, want %d", seed, queue.Len(), next, len(model))
			} else if ok {
				queue.Pop()
				model = model[1:]
			}
		}
	}
}

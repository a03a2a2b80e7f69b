package runtime

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestLaneSetFindsWhatAScanFinds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, lanes := range []int{1, 63, 64, 65, 300} {
		set, plain := newLaneSet(lanes), make([]bool, lanes)
		for range 5000 {
			place, member := random.IntN(lanes), random.IntN(30) == 0
			set.set(place, member)
			plain[place] = member

			from, want := random.IntN(lanes+1), math.MaxInt
			if at := slices.Index(plain[from:], true); at >= 0 {
				want = from + at
			}
			if got := set.next(from); got != want {
				t.Fatalf("of %d lanes, the next from %d is %d, not %d", lanes, from, want, got)
			}
		}
	}
}

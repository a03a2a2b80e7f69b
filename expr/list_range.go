package expr

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/tuple"
)

var errRangeLimit = fmt.Errorf("the list would have more than the limit of %d elements", MaxRange)

func rangeForms(inclusive bool) []form {
	put := func(r *row, start, stop, step int64) error {
		// Unsigned, so that the distance between any two ints fits.
		distance, stride := uint64(stop-start), uint64(step)
		if step < 0 {
			distance, stride = -distance, -stride
		}
		if step == 0 || start == stop && !inclusive || start != stop && start < stop != (step > 0) {
			return r.putList()
		}
		steps := (distance - bit(!inclusive)) / stride
		if steps >= MaxRange {
			return errRangeLimit
		}
		for k := range int64(steps + 1) {
			r.out.Children[0].Ints = append(r.out.Children[0].Ints, start+k*step)
		}
		return r.putList()
	}
	ints, stop := tuple.ListOf(tuple.Int), anInt.named("stop")
	return []form{
		takes(stop).gives(ints, func(r *row) error { return put(r, 0, r.int(0), 1) }),
		takes(anInt.named("start"), stop).maybe(anInt.named("step")).gives(ints, func(r *row) error {
			return put(r, r.int(0), r.int(1), r.intOr(2, 1))
		}),
		takes(aTimestamp.named("start"), aTimestamp.named("stop"), anInterval.named("step")).gives(tuple.ListOf(tuple.Timestamp), func(r *row) error {
			return r.putInstants(inclusive)
		}),
	}
}

// putInstants adds each step to the instant before, so a month that was cut short stays so.
func (r *row) putInstants(inclusive bool) error {
	at, stop, step, out := r.int(0), r.int(1), r.interval(2), r.out.Children[0]
	rises, falls := step.months > 0 || step.micros > 0, step.months < 0 || step.micros < 0
	if rises && falls {
		return errors.New("the step goes both forward and back")
	}
	for count, ok := 0, rises || falls; ok && (at == stop && inclusive || at != stop && at < stop == rises); count++ {
		if count == MaxRange {
			return errRangeLimit
		}
		out.Ints = append(out.Ints, at)
		at, ok = r.shifted(at, step)
	}
	return r.putList()
}

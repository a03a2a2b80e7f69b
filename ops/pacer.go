package ops

import (
	"errors"
	"math"
	"time"
)

const (
	// paceTick is the least time between batches that are not full.
	paceTick = time.Millisecond
	// paceSlack is how much lost time is made up for: a late timer, but not a pause.
	paceSlack = 20 * time.Millisecond
)

// pacer is a token bucket that hands its tokens out in batches.
type pacer struct {
	rate float64   // rows a second
	due  float64   // rows owed at last
	last time.Time // when rows were last taken
}

// take returns how many rows may go now, up to most, or else how long to wait.
func (p *pacer) take(now time.Time, most int) (rows int, wait time.Duration) {
	due, elapsed := 1.0, now.Sub(p.last)
	if !p.last.IsZero() {
		due = min(p.due+elapsed.Seconds()*p.rate, 1+paceSlack.Seconds()*p.rate)
	}
	if due < 1 || due < float64(most) && elapsed < paceTick {
		untilDue := min((1-due)/p.rate, time.Hour.Seconds())
		return 0, max(time.Duration(math.Ceil(untilDue*float64(time.Second))), paceTick-elapsed)
	}
	rows = int(min(due, float64(most)))
	p.due, p.last = due-float64(rows), now
	return rows, 0
}

// checkRate refuses a rate that a pacer cannot keep.
func checkRate(rate float64) error {
	if rate <= 0 || math.IsNaN(rate) || math.IsInf(rate, 0) {
		return errors.New("it must be a positive number of rows a second")
	}
	return nil
}

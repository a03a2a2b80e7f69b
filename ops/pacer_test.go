package ops

import (
	"math"
	"testing"
	"time"
)

// pace drives a pacer on a made-up clock whose timers fire late.
func pace(p *pacer, now time.Time, length time.Duration) (rows, batches int) {
	for end := now.Add(length); now.Before(end); now = now.Add(time.Microsecond) {
		taken, wait := p.take(now, 8192)
		if rows += taken; taken > 0 {
			batches++
		} else {
			now = now.Add(wait + 300*time.Microsecond)
		}
	}
	return rows, batches
}

func TestPacerKeepsItsRateInFewBatches(t *testing.T) {
	for _, rate := range []float64{0.5, 3, 1000, 123_456, 5e6} {
		rows, batches := pace(&pacer{rate: rate}, time.Unix(1, 0), 10*time.Second)
		if math.Abs(float64(rows)-10*rate) > 1+rate/100 || batches > 10_000 {
			t.Errorf("at %v a second, 10s gave %d rows in %d batches", rate, rows, batches)
		}
	}
}

func TestPacerDoesNotBurstAfterAPause(t *testing.T) {
	p, start := &pacer{rate: 1000}, time.Unix(1, 0)
	pace(p, start, time.Second)
	if rows, _ := pace(p, start.Add(time.Hour), time.Second); rows > 1025 {
		t.Errorf("the second after a pause gave %d rows", rows)
	}
}

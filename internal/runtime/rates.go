package runtime

import (
	"slices"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
)

// rateInterval is how often the counts are sampled. Rates cover one to two of them.
const rateInterval = time.Second

// sampleRates keeps the readings fresh while nobody asks for the status.
func (e *Execution) sampleRates() {
	ticker := time.NewTicker(rateInterval)
	defer ticker.Stop()
	for e.ctx.Err() == nil {
		select {
		case <-ticker.C:
			e.status()
		case <-e.ctx.Done():
		}
	}
}

// rateSampler keeps two earlier readings of the counts.
type rateSampler struct {
	older, newer reading
	sent         []checkpoint.Counts // of each operator, at the last reading before which it had sent a row
}

type reading struct {
	at        time.Duration
	operators []OperatorStatus
}

func (r *rateSampler) fill(now time.Duration, operators []OperatorStatus) {
	if now-r.newer.at >= rateInterval*9/10 {
		r.older, r.newer = r.newer, reading{now, slices.Clone(operators)}
	}
	if r.sent == nil {
		for _, op := range operators {
			r.sent = append(r.sent, op.restored)
		}
	}
	seconds := (now - r.older.at).Seconds()
	for i := range operators {
		op, before, wasBusy := &operators[i], operators[i].restored, time.Duration(0)
		if r.older.operators != nil {
			before, wasBusy = r.older.operators[i].since(checkpoint.Counts{}), r.older.operators[i].busy
		}
		if op.lately = op.since(before); op.RowsOut == r.sent[i].Out {
			op.unsent = op.since(r.sent[i])
		} else if r.newer.at == now {
			r.sent[i] = op.since(checkpoint.Counts{})
		}
		if seconds > 0 {
			op.RateIn, op.RateOut = float64(op.lately.In)/seconds, float64(op.lately.Out)/seconds
			op.Busy = min(1, (op.busy-wasBusy).Seconds()/seconds/float64(op.Partitions))
		}
	}
}

// since returns by how much the counts have grown.
func (s OperatorStatus) since(before checkpoint.Counts) checkpoint.Counts {
	return checkpoint.Counts{In: s.RowsIn - before.In, Out: s.RowsOut - before.Out, Rejected: s.Rejected - before.Rejected, Dropped: s.Dropped - before.Dropped}
}

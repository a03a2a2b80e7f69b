//go:build linux

package engine

import (
	"context"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/storage"
	"github.com/weirstream/weir/tuple"
)

const (
	sendInterval = time.Second / 100_000
	sentRows     = 500_000
)

// BenchmarkLatency times rows through a filter, a map and a shuffle, at 100,000 a second.
// Each is timed from when it was due, so a stall counts against every row that it delays.
func BenchmarkLatency(b *testing.B) {
	b.Run("checkpoints=off", func(b *testing.B) { measureLatency(b, func() storage.Store { return nil }) })
	b.Run("checkpoints=on", func(b *testing.B) {
		measureLatency(b, func() storage.Store { return storage.Folder(b.TempDir()) })
	})
}

func measureLatency(b *testing.B, newStore func() storage.Store) {
	var delays []time.Duration
	before := ownCPUTime(b)
	for b.Loop() {
		timetable := &timetable{delays: make([]time.Duration, sentRows)}
		p := weir.New("latency")
		rows := p.Add("rows", timetable.source())
		rows = p.Add("most", ops.Filter{Where: "n % 10 <> 0"}, rows)
		rows = p.Add("keyed", ops.Map{Set: expr.Select("n * 7919 % 5000 as account")}, rows)
		p.Add("arrivals", timetable.sink(), rows)
		status, err := p.Run(b.Context(), weir.Config{Parallelism: 2, State: newStore()})
		if must(b, err); status.Written != sentRows*9/10 {
			b.Fatalf("%d rows arrived", status.Written)
		}
		delays = append(delays, slices.DeleteFunc(timetable.delays, func(d time.Duration) bool { return d == 0 })...)
	}
	b.ReportMetric(100*float64(ownCPUTime(b)-before)/float64(b.Elapsed()), "%core")
	slices.Sort(delays)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(milliseconds(delays[len(delays)/2]), "p50-ms")
	b.ReportMetric(milliseconds(delays[len(delays)*99/100]), "p99-ms")
	b.ReportMetric(milliseconds(delays[len(delays)-1]), "max-ms")
}

// timetable has row n due n intervals after its start.
type timetable struct {
	start  time.Time
	delays []time.Duration // by row

	begin           chan struct{} // if set, no row is sent until it is closed, and the source never ends
	checkpointEvery int64         // rows, or 0
}

// source sends the rows that are due, and sleeps until the next is.
func (t *timetable) source() custom {
	return custom{outputs: operator.Out(), typecheck: func(*operator.Typecheck) operator.Plan {
		return operator.Plan{
			Outputs: []operator.Output{{Schema: tuple.MustSchema("n: int")}},
			New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
				rows, next, all := c.NewBatch(0), int64(0), int64(len(t.delays))
				return operator.Instance{Pull: func(context.Context) error {
					switch {
					case t.begin != nil && (!isClosed(t.begin) || next == all):
						return operator.Later{Wait: time.Millisecond}
					case next == all:
						return io.EOF
					case next == 0:
						t.start = time.Now()
					}
					due := min(int64(time.Since(t.start)/sendInterval)+1, all)
					if t.checkpointEvery > 0 && due/t.checkpointEvery > next/t.checkpointEvery {
						c.RequestCheckpoint()
					}
					for rows.Reset(); next < due; next, rows.Len = next+1, rows.Len+1 {
						rows.Columns[0].Ints = append(rows.Columns[0].Ints, next)
					}
					if err := c.Emit(0, rows); err != nil {
						return err
					}
					return operator.Later{Wait: -t.since(next)}
				}}, nil
			},
		}
	}}
}

// sink takes its rows by key, which makes the shuffle.
func (t *timetable) sink() custom {
	return custom{inputs: operator.In(), typecheck: func(*operator.Typecheck) operator.Plan {
		return operator.Plan{
			Inputs: []operator.Input{{Distribution: operator.ByHash, Keys: []int{1}}},
			New: func(context.Context, operator.Context) (operator.Instance, error) {
				return operator.Instance{ReuseRows: true, Row: func(_ context.Context, _ int, row tuple.Row) error {
					if n := row.Batch.Columns[0].Ints[row.Index]; n >= 0 {
						t.delays[n] = t.since(n)
					}
					return nil
				}}, nil
			},
		}
	}}
}

// since returns how long ago a row was due.
func (t *timetable) since(row int64) time.Duration {
	return time.Since(t.start) - time.Duration(row)*sendInterval
}

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

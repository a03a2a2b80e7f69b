package flink

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/runtime"
	"github.com/weirstream/weir/tuple"
)

const (
	figuresInterval = time.Second
	// commitTimeout is how long a sink may hold its input back for a commit. None follows a
	// savepoint or an aborted checkpoint, and the next barrier is behind that input.
	commitTimeout = 5 * time.Second
)

// serveOutput answers the subtask's requests, and sends the task's output, in one order.
func (w *worker) serveOutput() error {
	ticker := time.NewTicker(figuresInterval)
	defer ticker.Stop()
	var buffer []byte
	var cut uint64   // the barrier that is under way
	var passing bool // and has yet to be answered
	safe := w.recovery.Restored
	var overdue <-chan time.Time // the commit of what was last saved
	busy := make(chan struct{})
	close(busy)
	err := cmp.Or(w.sendFigures(), w.send(started, 0, 0, nil))
	for err == nil {
		var sent bool
		hasPassed, changed := passing && w.host.HasPassed(cut), w.host.Changed()
		if sent, err = w.host.Drain(&buffer, w.sendData); sent {
			changed = busy
		} else if hasPassed {
			passing, err = false, w.send(passed, 0, 0, nil)
		}
		if err = cmp.Or(err, w.sendCredit()); err != nil {
			break
		}
		select {
		case <-changed:
		case <-ticker.C:
			err = w.sendFigures()
		case <-overdue:
			go func(again uint64) { _, _ = w.host.Commit(again) }(safe) // an error ends the task
		case <-w.host.Done():
			return nil
		case request := <-w.requests:
			switch request.Kind {
			case barrier:
				cut, passing = w.numberOf(request.First), true
				w.host.BeginBarrier(cut)
			case save:
				err, overdue = w.save(cut, request.First == 1), time.After(commitTimeout)
			case commit:
				if safe = max(safe, w.numberOf(request.First)); safe == cut {
					overdue = nil
				}
				go w.commit(safe)
			}
		}
	}
	return err
}

func (w *worker) sendData(to runtime.Place, frame []byte) error {
	return w.send(data, w.stages[to.Stage], uint64(to.Partition), frame)
}

func (w *worker) sendCredit() error {
	if w.uncredited.Load() == 0 || !w.host.WantsInput() {
		return nil
	}
	return w.send(credit, w.uncredited.Swap(0), 0, nil)
}

func (w *worker) save(number uint64, stopping bool) error {
	saved, groups := w.host.Save()
	if !stopping {
		w.host.Release()
	}
	for _, at := range slices.Sorted(maps.Keys(groups)) {
		if err := w.send(group, uint64(at), 0, groups[at]); err != nil {
			return err
		}
	}
	body, err := json.Marshal(savedRecord{recordFormat, w.submission.ID, w.recovery.ID, w.recovery.Epoch, number, w.dropped, saved})
	if err != nil {
		return err
	}
	return cmp.Or(w.sendFigures(), w.send(record, 0, 0, body))
}

// commit's errors end the task, or the pipe, and are reported from there.
func (w *worker) commit(number uint64) {
	if complete, err := w.host.Commit(number); err == nil {
		_ = w.send(committed, flag(complete), 0, nil)
	}
}

// The names of the job's accumulators.
const (
	totalRead     = "read"
	totalWritten  = "written"
	totalRejected = "rejected"
	totalDropped  = "dropped"
	rejectsName   = "rejects"
	finishedName  = "finished"
)

func (w *worker) sendFigures() error {
	totals, steps := map[string]int64{}, map[string]map[string]int64{}
	for _, f := range w.host.Figures() {
		switch op := f.Step.Operator; {
		case op.IsRejects:
			totals[totalRejected] += f.In
		case op.Hidden:
			continue
		case f.Step.IsSource():
			totals[totalRead] += f.Out + f.Rejected + f.Dropped
		case op.IsSink() && f.Step == op.Last():
			totals[totalWritten] += f.In
		}
		totals[totalDropped] += f.Dropped
		maps.Copy(f.Numbers, map[string]int64{"rows_in": f.In, "rows_out": f.Out, "rejected": f.Rejected, "dropped": f.Dropped, "state_bytes": f.StateBytes})
		if f.Watermark >= tuple.MinTimestamp && f.Watermark <= tuple.MaxTimestamp {
			f.Numbers["watermark_ms"] = time.UnixMicro(f.Watermark).UnixMilli()
		}
		steps[f.Step.Name()] = f.Numbers
	}
	body, err := json.Marshal(struct {
		Totals map[string]int64            `json:"totals"`
		Steps  map[string]map[string]int64 `json:"steps"`
	}{totals, steps})
	if archive := w.rejects.Swap(nil); archive != nil && len(*archive) > 0 {
		err = cmp.Or(err, w.send(rejected, 0, 0, *archive))
	}
	return cmp.Or(err, w.send(figures, 0, 0, body))
}

package window

import (
	"context"
	"time"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// NextTick returns the first multiple of period after now, both in microseconds since
// the epoch. Timers that tick so keep their beat through restarts, and across partitions.
func NextTick(now, period int64) int64 { return (floorDivide(now, period) + 1) * period }

// alarm is the one scheduled task of a window.
type alarm struct {
	at     int64
	cancel func() // nil unless it is set
}

// period returns how often the timer fires every key, or 0.
func (r *rules) period() int64 {
	switch {
	case r.trigger.kind == byClock:
		return r.trigger.micros
	case r.extent.kind == byClock && r.tumbles():
		return r.extent.micros
	default:
		return 0
	}
}

// watch gives a partition that has rows its timers. Those that are set already may
// stay too early, and are moved when they come up.
func (w *Window) watch(id int32) {
	p := &w.partitions[id]
	if w.expires && p.held == 1 {
		w.expiries.Set(id, w.expiry(p))
	}
	if w.holds {
		if at, ok := w.pending.Get(id); !ok || p.newest < at {
			w.pending.Set(id, p.newest)
		}
	}
}

// expiry returns when the oldest row of a partition is a whole window old.
func (w *Window) expiry(p *partition) int64 {
	return int64(w.store.front(&p.queue).low) + w.plan.extent.micros
}

// Pending returns the least event time that a result may yet carry though no new row
// is in it, or [tuple.AfterTime]. The operator holds its watermark there.
func (w *Window) Pending() int64 {
	for {
		id, at, ok := w.pending.Earliest()
		switch {
		case !ok:
			return tuple.AfterTime
		case w.partitions[id].held == 0:
			w.pending.Cancel(id)
		case w.partitions[id].newest != at:
			w.pending.Set(id, w.partitions[id].newest)
		default:
			return at
		}
	}
}

// expire evicts the rows that are a whole window old at now, which is a wall time or a watermark.
func (w *Window) expire(now int64) {
	for {
		id, _, ok := w.expiries.Pop(now)
		if !ok {
			return
		}
		p := &w.partitions[id]
		for p.held > 0 && w.expiry(p) <= now {
			w.fill(id)
			w.evict(id, p.first)
		}
		needsFull := w.plan.InEventTime() && w.plan.port.FullOnly
		if p.held > 0 {
			w.expiries.Set(id, w.expiry(p))
		} else if p.counted == 0 && w.plan.trigger.kind != byDelta && !needsFull {
			w.forget(id)
		}
	}
}

// readClock does what the wall clock has made due.
func (w *Window) readClock() {
	w.now = max(w.now, time.Now().UnixMicro())
	if w.plan.extent.kind == byClock {
		w.expire(w.now)
	}
	if w.tick <= w.now {
		w.tick = NextTick(w.now, w.plan.period())
		w.fireAll()
	}
	for w.idleAt() <= w.now {
		w.drop()
	}
}

// idleAt returns when the next partition has been idle for too long.
func (w *Window) idleAt() int64 {
	if limit := w.plan.port.Window.MaxIdle; limit > 0 && w.oldest != none {
		return w.partitions[w.oldest].touched + limit.Microseconds()
	}
	return tuple.AfterTime
}

func (w *Window) setAlarm() error {
	at := min(w.tick, w.idleAt())
	if _, expiry, ok := w.expiries.Earliest(); ok && w.plan.extent.kind == byClock {
		at = min(at, expiry)
	}
	if w.ended || at == tuple.AfterTime || w.alarm.cancel != nil && w.alarm.at <= at {
		return nil
	}
	w.cancelAlarm()
	when := operator.Schedule{After: time.Until(time.UnixMicro(at)), Incidental: true}
	cancel, err := w.c.Schedule(when, func(context.Context) error {
		w.alarm = alarm{}
		w.readClock()
		return w.settle()
	})
	w.alarm = alarm{at, cancel}
	return err
}

func (w *Window) cancelAlarm() {
	if w.alarm.cancel != nil {
		w.alarm.cancel()
	}
	w.alarm = alarm{}
}

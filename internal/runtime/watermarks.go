package runtime

import (
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// watermarks is how far a node has come in event time.
type watermarks struct {
	offered int64 // the latest that came while input was dropped
	current int64 // the latest that the instance has dealt with
	given   int64 // the latest that it has been called with
	idle    bool
	holdAt  int64
	sent    message // the last that was passed on
}

func newWatermarks() watermarks {
	return watermarks{offered: tuple.BeforeTime, current: tuple.BeforeTime, given: tuple.BeforeTime, holdAt: tuple.AfterTime, sent: message{watermark: tuple.BeforeTime}}
}

// next returns the watermark to pass on, if it has moved. The end of time is not sent:
// the final mark says it, once the node has nothing more to emit.
func (w *watermarks) next() (m message, moved bool) {
	watermark := max(min(w.current, w.holdAt), w.sent.watermark)
	if watermark == tuple.AfterTime || watermark == w.sent.watermark && w.idle == w.sent.idle {
		return m, false
	}
	w.sent = message{kind: watermarkMessage, watermark: watermark, idle: w.idle}
	return w.sent, true
}

func (n *node) takeWatermark(watermark int64, idle bool) {
	n.time.current, n.time.idle = max(n.time.current, watermark), idle
	n.passWatermark()
}

func (n *node) passWatermark() {
	if m, moved := n.time.next(); moved {
		for _, out := range n.declaredOutputs() {
			out.send(m)
		}
	}
}

// giveWatermark calls the Watermark hook: with an earlier time first, while more timers are due than fit in memory.
func (n *node) giveWatermark(watermark int64) error {
	inst, step, more := n.instance, watermark, false
	if n.time.given < watermark {
		step, more = inst.store.Step(watermark)
		defer inst.store.EndStep()
	}
	n.time.given = max(n.time.given, n.time.current, step)
	if err := inst.hooks.Watermark(inst.ctx, n.time.given); err != nil || !more {
		return err
	}
	return operator.Later{}
}

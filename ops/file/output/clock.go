package output

import (
	"time"

	"github.com/weirstream/weir/operator"
)

// rollClock completes files by age, for one instance.
type rollClock struct {
	*rolling
	lifetime operator.Lifetime
	cancel   func() // nil unless a task is scheduled
}

func (r *rolling) left(p *part) time.Duration {
	return time.Until(time.UnixMicro(p.Began).Add(r.Age))
}

// wind schedules a task for when the oldest file is due.
func (c *rollClock) wind() (err error) {
	oldest := c.oldestIncomplete()
	if c.Age == 0 || c.cancel != nil || oldest == nil || c.ByEpochs && c.left(oldest) <= 0 {
		return nil
	}
	c.cancel, err = c.lifetime.Schedule(operator.Schedule{After: max(c.left(oldest), 0), Incidental: true}, hook(func() error {
		if c.cancel = nil; c.ByEpochs {
			return c.completeTogether() // if it cannot yet, the end of the next epoch will
		}
		if err := c.settle(c.completeWhile(func(p *part) bool { return c.left(p) <= 0 })); err != nil {
			return err
		}
		return c.wind()
	}))
	return err
}

func (c *rollClock) stop() {
	if c.cancel != nil {
		c.cancel()
	}
}

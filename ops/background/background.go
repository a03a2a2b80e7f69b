// Package background lets an operator use a reader or writer that may block for
// ever, such as a pipe, while its own callbacks never block.
//
// The blocking calls run on a goroutine that belongs to the operator's session.
// So a restart loses nothing that is on its way, and a call that cannot be
// interrupted holds up no change of state.
package background

import (
	"fmt"
	"runtime/debug"
	"sync/atomic"

	"github.com/weirstream/weir/operator"
)

var errLater error = operator.Later{Wait: operator.UntilWoken}

// alarm wakes the operator's current instances, if they asked for that.
type alarm struct {
	instance atomic.Pointer[operator.Context]
	armed    atomic.Bool
}

func (a *alarm) ring() {
	if a.armed.Load() && a.armed.Swap(false) {
		(*a.instance.Load()).Wake()
	}
}

// guarded turns a panic into an error, as the engine does for callbacks.
func guarded(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return f()
}

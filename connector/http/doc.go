// Package http connects pipelines to the web: [Read] is an endpoint that clients post
// rows to, [Poll] fetches rows from a URL, and [Write] posts rows to one.
package http

import (
	"errors"
	"time"

	"github.com/weirstream/weir/operator"
)

const (
	defaultTimeout = 30 * time.Second
	keyHeader      = "Idempotency-Key"
)

func checkNotNegative[N ~int | ~int64](tc *operator.Typecheck, setting string, value N) {
	if value < 0 {
		tc.Report(setting, errors.New("it cannot be negative"))
	}
}

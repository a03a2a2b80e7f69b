package connector

import (
	"errors"

	"github.com/weirstream/weir/operator"
)

// CheckNotNegative reports a count, size or duration that is below zero.
func CheckNotNegative[N ~int | ~int64](tc *operator.Typecheck, setting string, value N) {
	if value < 0 {
		tc.Report(setting, errors.New("it cannot be negative"))
	}
}

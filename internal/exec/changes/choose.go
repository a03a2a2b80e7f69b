package changes

import (
	"errors"

	"github.com/weirstream/weir/operator"
)

// Arriving returns the mode in which an aggregate, a top or a join takes an input.
func Arriving(tc *operator.Typecheck, port int) operator.Mode {
	if mode := tc.Inputs[port].Mode; mode != operator.Revised || !tc.KeepsOldRule("each early result counts as a further row") {
		return mode
	}
	return operator.AppendOnly
}

// Choose says how an aggregate or a top deals with changes: what its input does, the mode of its results, and
// whether it keeps those current epoch by epoch. Asked is its setting changes.
func Choose(tc *operator.Typecheck, asked, hasWindow, hasEarlyResults bool) (input operator.Changes, results operator.Mode, isMaintained bool) {
	arriving := Arriving(tc, 0)
	if hasEarlyResults {
		results = operator.Revised
	}
	switch {
	case hasWindow && asked:
		tc.Report("changes", errors.New("it cannot go with a window, whose results are final"))
	case hasWindow && arriving == operator.Changing:
		tc.Report("window", errors.New("the input has changing rows, so no window is ever final; put a bucket of time in by, such as date_trunc('hour', ts)"))
	case asked || arriving == operator.Changing || arriving == operator.Revised && !hasWindow && !hasEarlyResults && tc.Inputs[0].Endless:
		results, isMaintained = operator.Changing, true
	case arriving == operator.Revised && (hasWindow || !hasEarlyResults):
		return operator.SettleChanges, results, false
	case arriving == operator.Revised:
		isMaintained = true
	}
	if arriving != operator.AppendOnly {
		input = operator.TakeChanges
	}
	return input, results, isMaintained
}

package operatortest

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"time"

	"github.com/weirstream/weir/operator"
)

// Step is one line of a script: input, the passing of time, or an expectation.
type Step interface {
	play(*run) error
	describe() string
}

// label is a step's name and where it was written.
type label string

func (l label) describe() string { return string(l) }

// newLabel is called by a step's constructor.
func newLabel(name string) label {
	_, file, line, _ := runtime.Caller(2)
	return label(fmt.Sprintf("%s at %s:%d", name, filepath.Base(file), line))
}

// Feed is a step that sends something to an input, by default the first.
type Feed struct {
	label
	kind  feedKind
	port  int
	lines []string
}

type feedKind uint8

const (
	feedRows feedKind = iota
	feedWatermark
	feedMark
	feedEnd
	feedEpoch
)

const everyPort = -1

// Rows sends rows, such as `{"k":"a"}`, or `10s {"k":"a"}` to a timed input.
func Rows(rows ...string) Feed { return Feed{label: newLabel("Rows"), kind: feedRows, lines: rows} }

// Watermark moves the watermark of every timed input, or with [Feed.On] of one.
func Watermark(at string) Feed {
	return Feed{label: newLabel("Watermark"), kind: feedWatermark, port: everyPort, lines: []string{at}}
}

// Mark sends a window mark.
func Mark() Feed { return Feed{label: newLabel("Mark"), kind: feedMark} }

// End ends every input, or with [Feed.On] one.
func End() Feed { return Feed{label: newLabel("End"), kind: feedEnd, port: everyPort} }

// EndEpoch ends the transaction of every changing input, or with [Feed.On] of one. An epoch
// ends once none has a transaction open.
func EndEpoch() Feed { return Feed{label: newLabel("EndEpoch"), kind: feedEpoch, port: everyPort} }

// On returns the step for the input with that index.
func (f Feed) On(port int) Feed {
	f.port = port
	return f
}

func (f Feed) play(r *run) error {
	if f.port >= len(r.feeders) || f.port < everyPort || len(r.feeders) == 0 {
		return fmt.Errorf("there is no such input; the example has %d", len(r.feeders))
	}
	if f.port != everyPort {
		return r.feeders[f.port].feed(f)
	}
	none := errors.New("there is no open input that it applies to")
	for _, input := range r.feeders {
		if input.hasEnded() || f.kind == feedWatermark && !input.Timed || f.kind == feedEpoch && !input.Changing {
			continue
		}
		if err := input.feed(f); err != nil {
			return err
		}
		none = nil
	}
	return none
}

// action is a step that is a func.
type action struct {
	label
	do func(*run) error
}

func (a action) play(r *run) error { return a.do(r) }

// Advance lets the clock run on by d. What is due at its very end happens too.
func Advance(d time.Duration) Step {
	return action{newLabel("Advance"), func(*run) error {
		time.Sleep(d)
		return nil
	}}
}

// Deliver hands a delivery to a source, as `weir send` does.
func Deliver(delivery operator.Delivery) Step {
	return action{newLabel("Deliver"), func(r *run) error { return r.job.Send(r.ctx, subjectName, delivery) }}
}

// Do calls f, to prod a source or to look at what a sink has done. Its error fails the example.
func Do(f func() error) Step { return action{newLabel("Do"), func(*run) error { return f() }} }

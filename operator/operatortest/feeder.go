package operatortest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

var (
	tickSchema = tuple.MustSchema("tick: bool")
	// tickTime is about as far ahead of a bubble's clock as a source's rows may be.
	tickTime = time.Date(2290, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
)

// feeder is the scripted source of one input. A source cannot choose its watermark, so
// there are two steps. The first emits a tick from the far future for each piece of the
// script. The second sends that piece, and holds the watermark where the script has it.
type feeder struct {
	Input
	schema    *tuple.Schema
	turn      int // the partition that sends next
	watermark int64

	mu     sync.Mutex
	pieces [][]piece // by partition
	ended  bool
	isOpen bool // a transaction is
	wake   func()
}

// piece sends one part of the script.
type piece func(operator.Emitter) error

func newFeeder(input Input, partitions int) (*feeder, error) {
	schema, err := tuple.ParseSchema(input.Schema)
	return &feeder{Input: input, schema: schema, watermark: tuple.BeforeTime, pieces: make([][]piece, partitions)}, err
}

func (f *feeder) hasEnded() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.ended
}

func (f *feeder) feed(step Feed) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.wake()
	if f.ended {
		return errors.New("the input has ended")
	}
	switch step.kind {
	case feedRows:
		return f.addRows(step.lines)
	case feedWatermark:
		return f.addWatermark(step.lines[0])
	case feedMark:
		f.deal(func(out operator.Emitter) error { return out.EmitMark(0) })
	case feedEpoch:
		if f.isOpen = false; !f.Changing {
			return errors.New("the input is not changing")
		}
		f.deal(func(operator.Emitter) error { return nil }) // whose tick calls for a barrier
	case feedEnd:
		f.ended = true
	}
	return nil
}

// rescale is for between two runs, when every piece has been sent.
func (f *feeder) rescale(partitions int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.pieces, f.turn = make([][]piece, partitions), 0
}

func (f *feeder) deal(p piece) {
	f.pieces[f.turn] = append(f.pieces[f.turn], p)
	f.turn = (f.turn + 1) % len(f.pieces)
}

func (f *feeder) addRows(lines []string) error {
	rows, err := parseRows(f.schema, lines)
	if err != nil {
		return err
	}
	if rows.Len > 0 && f.Timed != (len(rows.Times) > 0) {
		return errors.New("rows start with an event time if their input is timed, and only then")
	}
	if f.isOpen = f.Changing; !f.Changing && len(rows.Weights) > 0 {
		return errors.New("only the rows of a changing input have weights")
	} else if f.Changing && len(rows.Weights) == 0 {
		rows.Weights = slices.Repeat([]int64{1}, rows.Len)
	}
	f.deal(func(out operator.Emitter) error { return out.Emit(0, rows) })
	return nil
}

func (f *feeder) addWatermark(at string) error {
	watermark, err := parseTime(at)
	switch {
	case err != nil:
		return err
	case !f.Timed:
		return errors.New("the input is not timed")
	case watermark < f.watermark || watermark > tickTime:
		return fmt.Errorf("the watermark must be from %s to %s", timeText(f.watermark), timeText(tickTime))
	}
	f.watermark = watermark
	for range f.pieces {
		f.deal(func(out operator.Emitter) error {
			out.HoldWatermark(watermark)
			return nil
		})
	}
	return nil
}

func (*feeder) Define() operator.Definition {
	return operator.Definition{Type: "script", Outputs: operator.Out()}
}

func (f *feeder) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	source := operator.Source{Endless: f.Endless, Parallel: true}
	timing := operator.Untimed
	if f.Timed {
		timing, source.MaxDelay, source.MaxAhead = operator.Timed, new(time.Duration), math.MaxInt64
	}
	output := operator.Output{Schema: f.schema, Time: timing}
	if f.Changing {
		output.Mode = operator.Changing
	}
	for _, name := range f.Key {
		if column, err := f.schema.Find(name); !tc.Report("key", err) {
			output.Key = append(output.Key, column)
		}
	}
	return operator.Plan{
		Source: source, Outputs: []operator.Output{{Schema: tickSchema, Time: timing}}, New: f.newTicker,
		Then: &operator.Plan{
			Inputs:  []operator.Input{{Distribution: operator.Any}},
			Outputs: []operator.Output{output},
			New:     f.newSender,
		},
	}, nil
}

func (f *feeder) newTicker(_ context.Context, c operator.Context) (operator.Instance, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.wake = c.Wake
	partition, _ := c.Partition()
	split, tick := c.Split(c.Name()), tuple.NewBatch(tickSchema)
	tick.Columns[0].Bools, tick.Times, tick.Len = []bool{true}, []int64{tickTime}, 1
	return operator.Instance{Pull: func(context.Context) error {
		f.mu.Lock()
		waiting, ended := len(f.pieces[partition]) > 0, f.ended
		f.mu.Unlock()
		switch {
		case waiting:
			return split.Claim(nil).Emit(tick, nil)
		case ended:
			return io.EOF
		default:
			return operator.Later{Wait: operator.UntilWoken}
		}
	}}, nil
}

// newSender's step is fused to the ticker's, so it takes each piece before the next tick.
func (f *feeder) newSender(_ context.Context, c operator.Context) (operator.Instance, error) {
	partition, _ := c.Partition()
	f.mu.Lock()
	c.HoldWatermark(f.watermark)
	f.mu.Unlock()
	inTransaction := func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return f.isOpen
	}
	return operator.Instance{InTransaction: inTransaction, Batch: func(context.Context, int, *tuple.Batch) error {
		f.mu.Lock()
		send := f.pieces[partition][0]
		f.pieces[partition] = f.pieces[partition][1:]
		f.mu.Unlock()
		return send(c)
	}}, nil
}

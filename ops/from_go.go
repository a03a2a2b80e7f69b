package ops

import (
	"context"
	"fmt"
	"io"
	"iter"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/background"
	"github.com/weirstream/weir/ops/source"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// GoSource is a source of Go structs, whose fields are its columns as [tuple.Codec]
// describes. A value that no row can hold, such as a string that is not UTF-8, is
// rejected. It has no form in a pipeline file.
type GoSource[T any] struct {
	time   Time
	supply source.Supply
	start  func(c operator.Context, out *valueEmitter[T]) (operator.Instance, error)
}

// FromSlice returns a source of the values, which must not change during the run.
func FromSlice[T any](values []T) GoSource[T] {
	return GoSource[T]{supply: source.Stored, start: func(c operator.Context, out *valueEmitter[T]) (operator.Instance, error) {
		return operator.Instance{Pull: func(context.Context) error {
			from := int(out.counter.Taken())
			if from >= len(values) {
				out.counter.Finish()
				return io.EOF
			}
			to := min(from+c.BatchSize(), len(values))
			c.Progress(int64(to), int64(len(values)))
			return out.emit(values[from:to])
		}}, nil
	}}
}

// FromSeq returns a source of an iterator's values. The iterator runs on a goroutine
// of its own, up to a batch ahead, and may block. The stream counts as endless if it
// has a max_delay.
func FromSeq[T any](values iter.Seq[T]) GoSource[T] {
	return GoSource[T]{supply: source.Piped, start: func(c operator.Context, out *valueEmitter[T]) (operator.Instance, error) {
		feed, err := background.OpenFeed(c, c.BatchSize(), func(_ context.Context, yield func(T) bool) error {
			for value := range values {
				if !yield(value) {
					break
				}
			}
			return nil
		})
		var taken []T
		return operator.Instance{Pull: func(context.Context) error {
			for taken = taken[:0]; len(taken) < c.BatchSize(); {
				value, err := feed.Next()
				if err != nil && len(taken) == 0 {
					return err
				}
				if err != nil {
					break
				}
				taken = append(taken, value)
			}
			return out.emit(taken)
		}}, err
	}}
}

// FromChan returns a source of the values received until the channel is closed. It
// receives only while the operator runs and there is room downstream. The stream
// counts as endless if it has a max_delay.
func FromChan[T any](values <-chan T) GoSource[T] {
	return GoSource[T]{supply: source.Piped, start: func(c operator.Context, out *valueEmitter[T]) (operator.Instance, error) {
		receiver, err := operator.Session(c, func() (*receiver[T], error) { return &receiver[T]{values: values}, nil })
		if err != nil {
			return operator.Instance{}, err
		}
		return operator.Instance{}, c.Go(operator.Goroutine{
			Run:           func(gate operator.Gate) error { return receiver.run(gate, out, c.BatchSize()) },
			Interruptible: true,
		})
	}}
}

// Timed returns the source with event-time settings.
func (s GoSource[T]) Timed(time Time) GoSource[T] {
	s.time = time
	return s
}

// Define implements [operator.Operator].
func (GoSource[T]) Define() operator.Definition {
	return operator.Definition{Type: "go_source", Display: "Go source", Doc: "Reads values from Go code.", Outputs: operator.Out()}
}

// Typecheck implements [operator.Operator].
func (s GoSource[T]) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	codec, err := tuple.NewCodec[T]()
	if err != nil {
		return operator.Plan{}, err
	}
	rules := s.time.Check(tc, codec.Schema(), "")
	plan := rules.Plan(s.supply)
	plan.New = func(_ context.Context, c operator.Context) (operator.Instance, error) {
		return s.start(c, &valueEmitter[T]{
			emitter: c, codec: codec, counter: source.NewCounter(c.Split(c.Name())), stamper: rules.NewStamper(c),
		})
	}
	return plan, nil
}

// valueEmitter turns Go values into the chunks of one split.
type valueEmitter[T any] struct {
	emitter operator.Emitter
	codec   *tuple.Codec[T]
	counter *source.Counter
	stamper *source.Stamper
	indexes []int // of the value behind each row
}

func (e *valueEmitter[T]) emit(values []T) error {
	first := e.counter.Taken()
	position := func(i int) string { return fmt.Sprintf("value %d", first+int64(i)) }
	e.indexes = e.indexes[:0]
	for i := range values {
		cause := e.codec.Append(e.stamper.Rows, &values[i])
		if cause == nil {
			e.indexes = append(e.indexes, i)
			continue
		}
		reject := operator.Reject{Reason: operator.Undecodable, Message: cause.Error(), Position: position(i), Data: e.describe(&values[i])}
		if err := e.emitter.Reject(reject); err != nil {
			return err
		}
	}
	return e.stamper.Emit(e.counter.Claim(len(values)), func(row int) (string, string) {
		return position(e.indexes[row]), e.describe(&values[e.indexes[row]])
	})
}

// describe shows a whole value, pruned columns too: as JSON if it makes a row.
func (e *valueEmitter[T]) describe(value *T) string {
	row := tuple.NewBatch(e.codec.Schema())
	if e.codec.Append(row, value) != nil {
		return fmt.Sprintf("%+v", *value)
	}
	return string(text.AppendRowJSON(nil, row.Row(0)))
}

// receiver outlives instances, and so does a value that one received but could not emit.
type receiver[T any] struct {
	values <-chan T
	held   []T
}

func (r *receiver[T]) run(gate operator.Gate, out *valueEmitter[T], batchSize int) error {
	emit := func() error {
		r.topUp(batchSize)
		values := r.held
		r.held = r.held[:0]
		return out.emit(values)
	}
	for gate.ShouldRun() {
		if len(r.held) == 0 {
			select {
			case value, open := <-r.values:
				if !open {
					return nil
				}
				r.held = append(r.held, value)
			case <-gate.Context().Done():
				continue
			}
		}
		if err := gate.Do(emit); err != nil {
			return err
		}
	}
	return nil
}

// topUp adds the values that can be had without waiting.
func (r *receiver[T]) topUp(most int) {
	for len(r.held) < most {
		select {
		case value, open := <-r.values:
			if !open {
				return
			}
			r.held = append(r.held, value)
		default:
			return
		}
	}
}

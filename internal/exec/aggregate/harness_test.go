package aggregate_test

import (
	"errors"
	"slices"

	"github.com/weirstream/weir/internal/exec/aggregate"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/internal/statestore/statetest"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

type tester = statetest.Tester

func must(t tester, err error) {
	if err != nil {
		t.Helper()
		t.Fatalf("%v", err)
	}
}

// harness drives both steps call by call, so that a test can look at their state
// and restore it at any step.
type harness struct {
	t         tester
	plan      operator.Plan
	space     *statestore.Space
	batchSize int
	watermark int64

	first, second []*partition
	turn          int
	keys          statestore.KeyList

	onResult func(b *tuple.Batch)
	rejects  []operator.Reject
	shuffled int // rows and partials
}

type partition struct {
	operator.Context // for the methods that the operator has no use for
	h                *harness
	instance         operator.Instance
	store            *statestore.Store
	emit             func(port int, b *tuple.Batch) error
}

func (p *partition) Store() *state.Store                 { return (*state.Store)(p.store) }
func (p *partition) Watermark() int64                    { return p.h.watermark }
func (p *partition) UsesMarks(int) bool                  { return false }
func (p *partition) HoldWatermark(int64)                 {}
func (p *partition) BatchSize() int                      { return p.h.batchSize }
func (p *partition) Emit(port int, b *tuple.Batch) error { return p.emit(port, b) }
func (p *partition) NewBatch(int) *tuple.Batch           { return tuple.NewBatch(p.h.output()) }
func (p *partition) Used(int) []bool                     { return slices.Repeat([]bool{true}, p.h.output().Len()) }

func (p *partition) RejectRow(row tuple.Row, reason operator.Reason, cause error) error {
	p.h.rejects = append(p.h.rejects, operator.Reject{Reason: reason, Message: cause.Error(), Data: string(text.AppendRowJSON(nil, row))})
	return nil
}

func typecheck(op aggregate.Aggregate, input operator.Stream) (operator.Plan, error) {
	tc := &operator.Typecheck{Inputs: []operator.Stream{input}}
	plan, err := op.Typecheck(tc)
	return plan, errors.Join(err, tc.Err())
}

func newHarness(t tester, op aggregate.Aggregate, input operator.Stream, parallelism, batchSize int) *harness {
	return newHarnessIn(t, nil, op, input, parallelism, batchSize)
}

// newHarnessIn has state spill into a space.
func newHarnessIn(t tester, space *statestore.Space, op aggregate.Aggregate, input operator.Stream, parallelism, batchSize int) *harness {
	plan, err := typecheck(op, input)
	must(t, err)
	h := &harness{t: t, plan: plan, space: space, batchSize: batchSize, watermark: tuple.BeforeTime, onResult: func(*tuple.Batch) {}}
	h.start(parallelism, statestore.Saved{})
	return h
}

func (h *harness) output() *tuple.Schema { return h.plan.Then.Outputs[0].Schema }

func (h *harness) start(parallelism int, saved statestore.Saved) {
	for _, p := range h.second {
		p.store.Close()
	}
	h.first, h.second = nil, make([]*partition, parallelism)
	for range parallelism {
		h.first = append(h.first, h.newPartition(&h.plan, 0, statestore.Saved{}, h.shuffle))
	}
	if h.plan.Then.Inputs[0].Distribution == operator.Single {
		h.second = h.second[:1]
	}
	for i := range h.second {
		var own statestore.Saved
		for _, rows := range saved.Blocks {
			own.Blocks = append(own.Blocks, h.shareOf(rows, i))
		}
		for _, tree := range saved.Trees {
			if tree = tree.For(i, len(h.second)); tree != nil {
				own.Trees = append(own.Trees, tree)
			}
		}
		h.second[i] = h.newPartition(h.plan.Then, i, own, func(_ int, b *tuple.Batch) error {
			h.onResult(b)
			return nil
		})
	}
}

func (h *harness) newPartition(phase *operator.Plan, index int, saved statestore.Saved, emit func(int, *tuple.Batch) error) *partition {
	p := &partition{h: h, emit: emit, store: statetest.NewStore(h.space, index, statestore.Snapshot{h.plan.Then.State[0].Name: saved}, phase.State...)}
	var err error
	p.instance, err = phase.New(h.t.Context(), p)
	must(h.t, errors.Join(err, p.store.Seal()))
	return p
}

func (h *harness) shareOf(b *tuple.Batch, partition int) *tuple.Batch {
	if len(h.second) == 1 {
		return b
	}
	h.keys.Encode(b.Columns[:len(h.plan.Then.Inputs[0].Keys)], 0, b.Len)
	share := b.Empty()
	for row := range b.Len {
		if statestore.PartitionOf(h.keys.Group(row), len(h.second)) == partition {
			share.AppendRange(b, row, row+1)
		}
	}
	return share
}

func (h *harness) shuffle(port int, b *tuple.Batch) (err error) {
	h.shuffled += b.Len
	for i, p := range h.second {
		if share := h.shareOf(b, i); share.Len > 0 {
			err = errors.Join(err, p.instance.Batch(h.t.Context(), port, share))
			statetest.EndCall(h.t, p.store)
		}
	}
	return err
}

// send gives a batch to each partition of the first step in turn.
func (h *harness) send(b *tuple.Batch) {
	h.turn++
	must(h.t, h.first[h.turn%len(h.first)].instance.Batch(h.t.Context(), 0, b))
}

// each calls every partition, for as long as it asks to be called later.
func (h *harness) each(call func(operator.Instance) error) {
	for _, p := range slices.Concat(h.first, h.second) {
		err := call(p.instance)
		for errors.Is(err, operator.Later{}) {
			p.store.Balance()
			err = call(p.instance)
		}
		must(h.t, err)
		statetest.EndCall(h.t, p.store)
	}
}

// advance moves the watermark. Unless whole is set, it leaves large firings to Flush.
func (h *harness) advance(watermark int64, whole bool) {
	h.watermark = watermark
	h.each(func(instance operator.Instance) (err error) {
		if instance.Watermark != nil {
			err = instance.Watermark(h.t.Context(), watermark)
		}
		if !whole && errors.Is(err, operator.Later{}) {
			return nil
		}
		return err
	})
}

func (h *harness) finish() {
	h.advance(tuple.AfterTime, true)
	h.each(func(instance operator.Instance) error { return instance.Finish(h.t.Context()) })
}

func (h *harness) save() statestore.Saved {
	all := statestore.Snapshot{}
	h.each(func(instance operator.Instance) error { return instance.Flush(h.t.Context()) })
	for _, p := range h.second {
		all.Add("", statetest.Save(h.t, p.store)[h.plan.Then.State[0].Name])
	}
	return all[""]
}

func (h *harness) stateSize() (size int) {
	for _, p := range h.second {
		size += int(p.store.Sizes().Memory)
	}
	return size
}

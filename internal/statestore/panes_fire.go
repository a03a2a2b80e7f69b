package statestore

import (
	"cmp"
	"math"
	"slices"

	"github.com/weirstream/weir/internal/grid"
	"github.com/weirstream/weir/tuple"
)

// leastBlockPanes is the shortest block that saves more merging than it costs.
const leastBlockPanes = 4

// firing is how far the windows have fired. Where n windows overlap, runs of √n closed panes are
// merged once into blocks, so that a window is made of about 2√n tables rather than n.
type firing[T any] struct {
	next   int64      // the first window that has not fired
	blocks []*Pane[T] // in order, and end to end
	merged *Pane[T]   // of the window that fired last, unless that was one pane
	busy   bool       // the operator has a window
}

// Window is a window that has rows, and a pane with all of them. A window that does not fit in
// memory comes in several parts, each with some of the keys.
type Window[T any] struct {
	grid.Bounds
	Pane *Pane[T]
	More bool // another part follows
}

// Fire returns the next window that the watermark has ended, or one with no pane. The window
// is valid until the next call, which frees what no later one needs.
func (ps *Panes[T]) Fire(watermark int64) (w Window[T], err error) {
	defer func() { ps.busy = w.Pane != nil }()
	if ps.busy = false; ps.merged != nil {
		ps.Free(ps.merged)
		ps.merged = nil
	}
	if ps.slicer != nil {
		return ps.nextSlice(), nil
	}
	if ps.Grid == nil {
		return ps.fireAllTime(watermark), nil
	}
	ps.DropBefore(ps.Grid.Window(ps.next).Start)
	n := ps.next
	if first := ps.Earliest(); len(ps.closed) == 0 && first == nil {
		ps.forgetDisk()
		return w, nil
	} else if len(ps.closed) == 0 {
		n = max(n, ps.Grid.FirstEndingAfter(first.Start))
	}
	if w.Bounds = ps.Grid.Window(n); w.End > watermark {
		return w, nil
	}
	if ps.next = n + 1; !ps.readBack(w.End) {
		return ps.firstSlice(w.Bounds), nil
	}
	for closing := true; closing; {
		closing = ps.CloseNext(w.End) != nil
	}
	if len(ps.closed) == 1 {
		return Window[T]{Bounds: w.Bounds, Pane: ps.closed[0]}, nil
	}
	if err := ps.addBlocks(); err != nil {
		return w, err
	}
	parts := ps.closed
	if last := len(ps.blocks) - 1; last >= 0 {
		parts = slices.Concat(within(ps.closed, w.Start, ps.blocks[0].Start), ps.blocks, within(ps.closed, ps.blocks[last].End, w.End))
	}
	ps.merged, err = ps.mergeAll(parts)
	return Window[T]{Bounds: w.Bounds, Pane: ps.merged}, err
}

func (ps *Panes[T]) fireAllTime(watermark int64) Window[T] {
	switch {
	case ps.next > 0:
		ps.DropBefore(tuple.AfterTime)
	case watermark != tuple.AfterTime:
	case ps.readBack(tuple.AfterTime):
		ps.next = 1
		return Window[T]{Bounds: grid.AllTime, Pane: ps.CloseNext(watermark)}
	default:
		ps.next = 1
		return ps.firstSlice(grid.AllTime)
	}
	return Window[T]{}
}

func (ps *Panes[T]) addBlocks() error {
	length, newest := int(math.Sqrt(float64(ps.Grid.Overlap()))), ps.closed
	if len(ps.blocks) > 0 {
		newest = within(newest, ps.blocks[len(ps.blocks)-1].End, tuple.AfterTime)
	}
	for ; length >= leastBlockPanes && len(newest) >= length; newest = newest[length:] {
		block, err := ps.mergeAll(newest[:length])
		if ps.blocks = append(ps.blocks, block); err != nil {
			return err
		}
	}
	return nil
}

// within returns those of some ordered panes that start from start up to end.
func within[T any](panes []*Pane[T], start, end int64) []*Pane[T] {
	byStart := func(p *Pane[T], t int64) int { return cmp.Compare(p.Start, t) }
	from, _ := slices.BinarySearchFunc(panes, start, byStart)
	to, _ := slices.BinarySearchFunc(panes, end, byStart)
	return panes[from:to]
}

// mergeAll returns a pane from New with all that some ordered panes have.
func (ps *Panes[T]) mergeAll(panes []*Pane[T]) (*Pane[T], error) {
	merged := ps.New(grid.Bounds{})
	defer ps.Measure(merged)
	for _, p := range panes {
		if err := ps.Merge(merged, p); err != nil {
			return merged, err
		}
		merged.Bounds = grid.Bounds{Start: panes[0].Start, End: p.End}
	}
	return merged, nil
}

// Preview shows, in order, each window that has not fired and has a pane that is wanted. It shows only what is in memory.
func (ps *Panes[T]) Preview(wanted func(*Pane[T]) bool, show func(Window[T]) error) error {
	all, n := ps.All(), ps.next
	for _, p := range all {
		if !wanted(p) {
			continue
		}
		if ps.Grid == nil {
			return show(Window[T]{Bounds: grid.AllTime, Pane: p})
		}
		for n = max(n, ps.Grid.FirstEndingAfter(p.Start)); ps.Grid.Window(n).Start <= p.Start; n++ {
			if err := ps.preview(ps.Grid.Window(n), all, show); err != nil {
				return err
			}
		}
	}
	return nil
}

func (ps *Panes[T]) preview(bounds grid.Bounds, all []*Pane[T], show func(Window[T]) error) error {
	inside := within(all, bounds.Start, bounds.End)
	if len(inside) == 1 {
		return show(Window[T]{Bounds: bounds, Pane: inside[0]})
	}
	merged, err := ps.mergeAll(inside)
	defer ps.Free(merged)
	if err != nil {
		return err
	}
	return show(Window[T]{Bounds: bounds, Pane: merged})
}

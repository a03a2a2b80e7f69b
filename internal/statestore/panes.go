package statestore

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"unsafe"

	"github.com/weirstream/weir/internal/grid"
	"github.com/weirstream/weir/tuple"
)

// Panes are kept for reuse: mostSpare of any size, and more while they are small.
const (
	mostSpare       = 3
	smallSpareBytes = 1 << 20
	paneOverhead    = int(unsafe.Sizeof(Pane[*int]{}) + unsafe.Sizeof(Entries{}))
)

// Pane is the table of one slice of time, which no window's start or end cuts.
type Pane[T any] struct {
	grid.Bounds
	Table
	// State is the operator's hold on the table's one part.
	State T

	size  int   // as last measured
	peak  int   // the most keys that it has held
	share int32 // while a batch is dealt out: one more than its place among the shares
}

// PaneLayout says what an operator keeps in each pane.
type PaneLayout[T any] struct {
	// Grid says where the windows lie. With nil, all of time is one window.
	Grid *grid.Grid
	// A saved row starts with its Keys columns. The column Time has an instant of its pane.
	Keys, Time int
	// Open adds the one part to the table of a new pane.
	Open func(*Pane[T]) T
	// Merge adds all that one pane has to another.
	Merge func(into, from *Pane[T]) error
	// Fork returns a layout whose panes another goroutine may use. It is needed if the part is entries.
	Fork func() PaneLayout[T]
}

// Panes is the state of an operator with tumbling or hopping windows, each of which is a run of
// whole panes. So a row is taken in once, however many windows it falls in. It is a state.Holder.
//
// A pane is open while it can gain rows, and then closed while a window still needs it.
//
// A pane that has spilled takes rows without reading the disk. What it then has of a key is
// added to what is there when the window fires, or when Find asks for the key.
type Panes[T any] struct {
	PaneLayout[T]
	open   map[int64]*Pane[T] // by start
	starts TimeQueue
	recent *Pane[T]
	closed []*Pane[T] // in order
	firing[T]

	spare           []*Pane[T]
	size, spareSize int
	dealer[T]
	storedPanes
	keys KeyList
	ids  []int32
}

// NewPanes returns panes whose windows have fired as far as the watermark.
func NewPanes[T any](layout PaneLayout[T], watermark int64) *Panes[T] {
	ps := &Panes[T]{PaneLayout: layout, open: map[int64]*Pane[T]{}}
	if layout.Grid != nil {
		ps.next = layout.Grid.FirstEndingAfter(watermark)
	}
	return ps
}

// At returns the open pane around t, adding it if it is new, or nil if no window covers t.
func (ps *Panes[T]) At(t int64) *Pane[T] {
	if ps.recent != nil && ps.recent.Contains(t) {
		return ps.recent
	}
	bounds, covered := grid.AllTime, true
	if ps.Grid != nil {
		bounds, covered = ps.Grid.Slice(t)
	}
	if !covered {
		return nil
	}
	if ps.recent = ps.open[bounds.Start]; ps.recent == nil {
		ps.recent = ps.add(bounds)
	}
	return ps.recent
}

func (ps *Panes[T]) add(bounds grid.Bounds) *Pane[T] {
	p := ps.New(bounds)
	ps.open[bounds.Start] = p
	ps.starts.Push(bounds.Start, 0)
	ps.link(p)
	return p
}

// Len returns how many panes are open in memory.
func (ps *Panes[T]) Len() int { return len(ps.open) }

// Earliest returns the first open pane, or nil.
func (ps *Panes[T]) Earliest() *Pane[T] {
	ps.openFirstOnDisk()
	if first, ok := ps.starts.Peek(); ok {
		return ps.open[first.Time]
	}
	return nil
}

// CloseNext closes the first open pane and returns it, if it ends by t. Otherwise it returns nil.
func (ps *Panes[T]) CloseNext(t int64) *Pane[T] {
	p := ps.Earliest()
	if p == nil || p.End > t {
		return nil
	}
	if p.spilled != nil {
		ps.flush() // so that none of its keys is partial
	}
	ps.starts.Pop()
	delete(ps.open, p.Start)
	ps.recent, ps.closed, ps.sought = nil, append(ps.closed, p), false
	return p
}

// DropBefore frees the panes that start before t. Those of them that are in memory must be closed.
func (ps *Panes[T]) DropBefore(t int64) {
	ps.closed, ps.blocks = ps.dropped(ps.closed, t), ps.dropped(ps.blocks, t)
	ps.dropOnDisk(t)
}

func (ps *Panes[T]) dropped(panes []*Pane[T], before int64) []*Pane[T] {
	for len(panes) > 0 && panes[0].Start < before {
		ps.Free(panes[0])
		panes[0], panes = nil, panes[1:]
	}
	return panes
}

// All returns the closed and the open panes that are in memory, in order.
func (ps *Panes[T]) All() []*Pane[T] {
	open := slices.SortedFunc(maps.Values(ps.open), func(a, b *Pane[T]) int { return cmp.Compare(a.Start, b.Start) })
	return slices.Concat(ps.closed, open)
}

// New returns an empty pane that is not part of the state, to merge others into.
func (ps *Panes[T]) New(bounds grid.Bounds) (p *Pane[T]) {
	if last := len(ps.spare) - 1; last >= 0 {
		p = ps.spare[last]
		ps.spare = slices.Delete(ps.spare, last, last+1)
		ps.spareSize, ps.size = ps.spareSize-p.size, ps.size+p.size
	} else {
		p = new(Pane[T])
		p.State = ps.Open(p)
	}
	p.Bounds, p.pane = bounds, &p.Start
	return p
}

// Free takes back a pane from New. It keeps it for reuse, unless it has proved much too large:
// emptying it costs its capacity, and memory should follow the live state.
func (ps *Panes[T]) Free(p *Pane[T]) {
	ps.size, p.peak = ps.size-p.size, max(p.peak, p.span)
	if p.peak > 8*p.span+64 || p.spilled != nil || len(ps.spare) >= mostSpare && ps.spareSize+p.size > smallSpareBytes {
		return
	}
	p.reset()
	p.size = paneOverhead + p.Size()
	ps.spare, ps.spareSize = append(ps.spare, p), ps.spareSize+p.size
}

// Measure notes the size of a pane that has changed.
func (ps *Panes[T]) Measure(p *Pane[T]) {
	before := p.size
	p.size = paneOverhead + p.Size()
	ps.size += p.size - before
}

// AppendSaved appends the saved form of some ids of a pane to a batch.
func (p *Pane[T]) AppendSaved(to *tuple.Batch, ids []int32) error {
	return p.parts[0].appendSaved(to, ids)
}

// Save implements state.Holder.
func (ps *Panes[T]) Save() iter.Seq2[*tuple.Batch, error] {
	var parts []part
	for _, p := range ps.All() {
		parts = append(parts, p.parts[0])
	}
	return save(parts...)
}

// Load implements state.Holder.
func (ps *Panes[T]) Load(saved *tuple.Batch) error {
	ps.keys.Encode(saved.Columns[:ps.Keys], 0, saved.Len)
	for _, s := range ps.Deal(saved.Columns[ps.Time].Ints, saved.Len) {
		ps.ids = s.Pin(&ps.keys, s.Rows, ps.ids[:0])
		if err := s.parts[0].load(saved, s.Rows, ps.ids); err != nil {
			return err
		}
		ps.Measure(s.Pane)
	}
	return nil
}

// Size implements state.Holder.
func (ps *Panes[T]) Size() int { return ps.size + ps.spareSize }

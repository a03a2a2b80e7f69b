package aggregate

import (
	"math"

	"github.com/weirstream/weir/window"
)

// leastBlockPanes is the shortest block that saves more merging than it costs.
const leastBlockPanes = 4

// aligned fires tumbling and hopping windows.
//
// Where n windows overlap, runs of √n closed panes are merged once into blocks, so
// that a window is made of about 2√n tables rather than n.
type aligned struct {
	panes *panes
	next  int64 // the first window that has not fired

	closed     []*pane  // in order; the last window that fired is made of them
	blocks     []*table // for the closed panes from loose on, as far as they fill them
	loose      int
	blockPanes int

	// The window that is being emitted, if current is not nil.
	current *table
	merged  bool // current is no pane's table
	bounds  window.Bounds
	emitted int
}

func newAligned(ps *panes, watermark int64) *aligned {
	f := &aligned{panes: ps, next: ps.grid.FirstEndingAfter(watermark), blockPanes: int(math.Sqrt(float64(ps.grid.Overlap())))}
	if f.blockPanes < leastBlockPanes {
		f.blockPanes = math.MaxInt
	}
	return f
}

func (f *aligned) fire(watermark int64, out *results) (bool, error) {
	for {
		if f.current == nil {
			if !f.closeNext(watermark) {
				return false, nil
			}
			if err := f.assemble(); err != nil {
				return false, err
			}
		}
		to := min(f.current.keys.Len(), f.emitted+out.room())
		starts, ends := out.add(f.current, f.panes.idRange(f.emitted, to))
		fill(starts, f.bounds.Start)
		fill(ends, f.bounds.End)
		if f.emitted = to; to < f.current.keys.Len() {
			return true, nil
		}
		if f.merged {
			f.panes.release(f.current)
		}
		f.current, f.emitted = nil, 0
		if err := out.endFiring(); err != nil {
			return false, err
		}
	}
}

// closeNext finds the next window that has rows. If that is due, it leaves exactly
// its panes in closed.
func (f *aligned) closeNext(watermark int64) bool {
	grid := f.panes.grid
	for len(f.closed) > 0 && f.closed[0].Start < grid.Window(f.next).Start {
		f.dropOldest()
	}
	n := f.next
	if len(f.closed) == 0 {
		first := f.panes.earliest()
		if first == nil {
			return false
		}
		n = max(n, grid.FirstEndingAfter(first.Start))
	}
	if f.bounds = grid.Window(n); f.bounds.End > watermark {
		return false
	}
	f.next = n + 1
	for p := f.panes.popEndedBy(f.bounds.End); p != nil; p = f.panes.popEndedBy(f.bounds.End) {
		f.closed = append(f.closed, p)
	}
	return true
}

func (f *aligned) dropOldest() {
	if f.loose == 0 && len(f.blocks) > 0 {
		f.panes.release(f.blocks[0])
		f.blocks[0], f.blocks, f.loose = nil, f.blocks[1:], f.blockPanes
	}
	f.panes.release(f.closed[0].table)
	f.closed[0], f.closed, f.loose = nil, f.closed[1:], max(f.loose-1, 0)
}

// assemble sets current to the groups of all closed panes.
func (f *aligned) assemble() error {
	if f.merged = len(f.closed) != 1; !f.merged {
		f.current = f.closed[0].table
		return nil
	}
	newest := f.closed[f.loose+len(f.blocks)*f.blockPanes:]
	for ; len(newest) >= f.blockPanes; newest = newest[f.blockPanes:] {
		f.blocks = append(f.blocks, f.panes.take())
		if err := f.mergePanes(f.blocks[len(f.blocks)-1], newest[:f.blockPanes]); err != nil {
			return err
		}
	}
	f.current = f.panes.take()
	if err := f.mergePanes(f.current, f.closed[:f.loose]); err != nil {
		return err
	}
	for _, block := range f.blocks {
		if err := f.panes.mergeTable(f.current, block); err != nil {
			return err
		}
	}
	return f.mergePanes(f.current, newest)
}

func (f *aligned) mergePanes(target *table, sources []*pane) error {
	for _, p := range sources {
		if err := f.panes.mergeTable(target, p.table); err != nil {
			return err
		}
	}
	return nil
}

func (f *aligned) unfinished() ([]groups, error) {
	held := make([]groups, len(f.closed))
	for i, p := range f.closed {
		held[i].pane = p
	}
	return held, nil
}

func (*aligned) size() int { return 0 }

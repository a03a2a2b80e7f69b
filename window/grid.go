package window

import "github.com/weirstream/weir/tuple"

// Bounds is the event times from Start up to, and without, End.
type Bounds struct{ Start, End int64 }

// Contains reports whether t lies within the bounds.
func (b Bounds) Contains(t int64) bool { return b.Start <= t && t < b.End }

// Grid says where tumbling and hopping windows lie. They are numbered in order,
// and window 0 starts at the Unix epoch (weeks in a zone, on the Monday before).
//
// Cutting time at every window's start and end gives slices. Each window is a run
// of whole slices, so a row is aggregated once however many windows it falls in.
//
// A Grid is for one goroutine at a time.
type Grid struct {
	size, hop, origin int64     // in the calendar's units, or else in microseconds
	calendar          *calendar // or nil
}

// NewGrid returns the plan's grid. For sessions, its windows tumble and are one gap long.
func (p Plan) NewGrid() *Grid {
	g := &Grid{size: p.size.count(), hop: p.hop.count()}
	switch {
	case p.size.Months > 0:
		g.calendar = newCalendar(p.zone, true)
	case p.zone != nil:
		g.calendar = newCalendar(p.zone, false)
		g.size, g.hop = int64(p.size.Duration/day), int64(p.hop.Duration/day)
		if p.hop.Duration%week == 0 {
			g.origin = mondayBeforeEpoch
		}
	}
	return g
}

// Overlap returns the most windows that one row falls in.
func (g *Grid) Overlap() int64 { return (g.size-1)/g.hop + 1 }

// Window returns the bounds of window n. It is empty if its zone skipped that day.
func (g *Grid) Window(n int64) Bounds { return g.bounds(n*g.hop, n*g.hop+g.size) }

// FirstEndingAfter returns the number of the first window that is still open at
// time t, which may be any watermark.
func (g *Grid) FirstEndingAfter(t int64) int64 {
	const margin = 1 << 55 // longer than any window, and far from overflow
	t = max(tuple.MinTimestamp-margin, min(t, tuple.MaxTimestamp+margin))
	return floorDivide(g.unit(t)-g.size, g.hop) + 1
}

// Slice returns the slice around the event time t, and whether any window covers
// it. None does between windows that start further apart than they are long.
func (g *Grid) Slice(t int64) (slice Bounds, covered bool) {
	unit := g.unit(t)
	start := floorDivide(unit, g.hop) * g.hop
	cut := start + g.size%g.hop
	if unit < cut {
		return g.bounds(start, cut), true
	}
	return g.bounds(cut, start+g.hop), g.size >= g.hop
}

func (g *Grid) unit(t int64) int64 {
	if g.calendar == nil {
		return t
	}
	return g.calendar.unit(t) - g.origin
}

func (g *Grid) bounds(start, end int64) Bounds {
	if g.calendar == nil {
		return Bounds{start, end}
	}
	return Bounds{g.calendar.start(start + g.origin), g.calendar.start(end + g.origin)}
}

func floorDivide(n, by int64) int64 {
	if n < 0 {
		return (n+1)/by - 1
	}
	return n / by
}

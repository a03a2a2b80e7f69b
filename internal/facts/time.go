package facts

import "github.com/weirstream/weir/internal/calendar"

// Time says how a value follows its row's event time. Such a value is never null. Methods take
// nil for a value of which nothing is known, and give nil then. All times are microseconds.
type Time struct {
	// The value minus the event time lies from Least to Most.
	Least int64 `json:"least"`
	Most  int64 `json:"most"`
	// Bucket is set if the value stands for the bucket that the event time is in.
	Bucket *Bucket `json:"bucket,omitempty"`
}

// Bucket says that a value is the start of a bucket, or its end, plus Shift.
type Bucket struct {
	Grid
	AtEnd bool  `json:"at_end,omitempty"` // only where buckets differ in length
	Shift int64 `json:"shift,omitempty"`
	// Local says that it is what the zone's clocks then show.
	Local bool `json:"local,omitempty"`
}

// Grid is buckets that lie end to end. One starts Offset after the Unix epoch.
type Grid struct {
	// Size and Offset count microseconds, or Months. Offset is less than Size.
	Size   int64  `json:"size"`
	Offset int64  `json:"offset,omitempty"`
	Months bool   `json:"months,omitempty"`
	Zone   string `json:"zone,omitempty"`
}

// NewGrid returns buckets of which one starts at any offset.
func NewGrid(size, offset int64, months bool, zone string) Grid {
	if zone == "UTC" {
		zone = ""
	}
	return Grid{size, calendar.FloorMod(offset, size), months, zone}
}

// Days is the grid of dates in UTC.
var Days = Grid{Size: calendar.Day}

// IsEven reports whether all buckets have one length.
func (g Grid) IsEven() bool { return !g.Months && g.Zone == "" }

// Longest returns a length that no bucket exceeds.
func (g Grid) Longest() int64 {
	length := g.Size
	if g.Months {
		length *= 31 * calendar.Day
	}
	if g.Zone != "" {
		length += calendar.Day
	}
	return length
}

// Contains reports whether each bucket of finer lies within one of g's.
func (g Grid) Contains(finer Grid) bool {
	switch {
	case g.Zone != finer.Zone:
		return false
	case g.Months && !finer.Months:
		return calendar.Day%finer.Size == 0 && finer.Offset == 0
	default:
		return g.Months == finer.Months && g.Size%finer.Size == 0 && (g.Offset-finer.Offset)%finer.Size == 0
	}
}

// IsExact reports whether the value is the event time plus Least.
func (t *Time) IsExact() bool { return t != nil && t.Least == t.Most }

// Plus returns the time of the value plus a duration.
func (t *Time) Plus(duration int64) *Time {
	if t == nil {
		return nil
	}
	sum := &Time{Least: t.Least + duration, Most: t.Most + duration}
	if t.Bucket != nil {
		sum.Bucket = new(*t.Bucket)
		sum.Bucket.Shift += duration
	}
	return sum
}

// Widened returns the time of the value plus something from least to most.
func (t *Time) Widened(least, most int64) *Time {
	if t == nil {
		return nil
	}
	return &Time{Least: t.Least + least, Most: t.Most + most}
}

// Floor returns the time of the start of the bucket that the value is in.
func (t *Time) Floor(g Grid) *Time {
	floor := t.Widened(1-g.Longest(), 0)
	switch {
	case t == nil:
	case t.Bucket != nil && *t.Bucket == Bucket{Grid: t.Bucket.Grid} && g.Contains(t.Bucket.Grid), t.IsExact() && t.Least == 0:
		floor.Least, floor.Bucket = 1-g.Longest(), &Bucket{Grid: g}
	case t.IsExact() && g.IsEven():
		floor.Bucket = &Bucket{Grid: NewGrid(g.Size, g.Offset-t.Least, false, ""), Shift: t.Least}
	}
	return floor
}

// AtEndOf returns the time of the value once its row's event time is the last instant of its bucket in g.
func (t *Time) AtEndOf(g Grid) *Time {
	moved := t.Widened(1-g.Longest(), 0)
	if t != nil && t.Bucket != nil && t.Bucket.Contains(g) {
		if moved.Bucket = t.Bucket; t.Bucket.Grid == g && g.IsEven() {
			moved.Least, moved.Most = t.Bucket.Shift+1-g.Size, t.Bucket.Shift+1-g.Size
		}
	}
	return moved
}

// Union returns the time of a value that has t in some rows, and other in the rest.
func (t *Time) Union(other *Time) *Time {
	if t == nil || other == nil {
		return nil
	}
	both := &Time{Least: min(t.Least, other.Least), Most: max(t.Most, other.Most)}
	if t.SharesBucket(other) {
		both.Bucket = t.Bucket
	}
	return both
}

// SharesBucket reports whether two values are equal just when their rows' event times are in one bucket.
func (t *Time) SharesBucket(other *Time) bool {
	return t != nil && other != nil && t.Bucket != nil && other.Bucket != nil && *t.Bucket == *other.Bucket
}

// WindowBounds returns the times of window_start and window_end in rows that have the last instant
// of their window. Windows start where the buckets of g do, and size is in its unit.
func WindowBounds(g Grid, size int64) (start, end *Time) {
	end = &Time{Least: 1, Most: 1}
	if g.IsEven() {
		end.Bucket = &Bucket{Grid: NewGrid(g.Size, g.Offset+size, false, ""), Shift: g.Size}
		return end.Plus(-size), end
	}
	start = &Time{Least: 1 - Grid{Size: size, Months: g.Months, Zone: g.Zone}.Longest()}
	if size == g.Size {
		start.Bucket, end.Bucket = &Bucket{Grid: g}, &Bucket{Grid: g, AtEnd: true}
	}
	return start, end
}

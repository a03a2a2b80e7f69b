package lsm

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/weirstream/weir/tuple"
)

// alarms is how far the records of a tree have been taken in order of time.
type alarms struct {
	bySegment map[alarmKey]*alarm
	earliest  []int64 // by clock, or empty if they have to be worked out
}

type alarmKey struct {
	run     *Run
	segment *Segment
	clock   int
}

// alarm has, for each page of a segment, the time before which all its records have been taken.
type alarm struct {
	next  []int64
	least int64
}

func (t *Tree) reviewAlarms() {
	t.earliest = t.earliest[:0]
	if len(t.bySegment) == 0 {
		return
	}
	present := map[alarmKey]bool{}
	t.eachSegment(func(r *Run, s *Segment) { present[alarmKey{r, s, 0}] = true })
	maps.DeleteFunc(t.bySegment, func(key alarmKey, _ *alarm) bool { return !present[alarmKey{key.run, key.segment, 0}] })
}

func (t *Tree) leastOf(key alarmKey) int64 {
	switch a := t.bySegment[key]; {
	case t.Expires && key.segment.Latest <= t.expired:
		return Never
	case a != nil:
		return a.least
	case t.Expires && key.clock == 0:
		return max(key.segment.Earliest[0], t.expired+1)
	default:
		return key.segment.Earliest[key.clock]
	}
}

// Earliest returns a time on a clock that no record is before, unless it has been taken.
func (t *Tree) Earliest(clock int) int64 {
	for each := len(t.earliest); each < t.Clocks; each++ {
		var least int64 = Never
		t.eachSegment(func(r *Run, s *Segment) { least = min(least, t.leastOf(alarmKey{r, s, each})) })
		t.earliest = append(t.earliest, least)
	}
	return t.earliest[clock]
}

// TakeEarliest looks at about so many of the records that have the least times on a clock, and returns
// the keys of those still in force, in order. None that it has passed is later than through. A merge
// may have a record come again.
func (t *Tree) TakeEarliest(clock, count int) (keys *tuple.Vector, through int64, err error) {
	var segments []alarmKey
	t.eachSegment(func(r *Run, s *Segment) { segments = append(segments, alarmKey{r, s, clock}) })
	slices.SortStableFunc(segments, func(a, b alarmKey) int { return cmp.Compare(t.leastOf(a), t.leastOf(b)) })
	s := selection{count: count, limit: Never, keys: tuple.NewVector(tuple.Bytes)}
	var read []*alarm
	c := new(cursor)
	for _, key := range segments {
		if t.leastOf(key) >= s.limit {
			break
		}
		*c = cursor{run: key.run, layout: t.Layout, searches: true, mostRead: int64(t.disk.bufferSize), buffer: c.buffer}
		if !c.openSegment(slices.Index(key.run.Segments, key.segment)) {
			return nil, 0, c.err
		}
		a := t.alarmOf(key, c.index)
		if read = append(read, a); !s.offerPages(c, clock, a.next) {
			return nil, 0, c.err
		}
	}
	s.cut()
	for _, a := range read {
		a.least = slices.Min(a.next)
	}
	t.earliest = t.earliest[:0]
	through = slices.Max(append(s.times, math.MinInt64))
	keys, err = t.inForce(s.keys, clock, through)
	return keys, through, err
}

// inForce returns those of some keys that have a record with a time up to through.
func (t *Tree) inForce(candidates *tuple.Vector, clock int, through int64) (*tuple.Vector, error) {
	keys, reader := tuple.NewVector(tuple.Bytes), t.Search()
	var previous []byte
	for _, place := range new(Order).Of(candidates) {
		key := candidates.BytesAt(int(place))
		if bytes.Equal(key, previous) {
			continue
		}
		previous = key
		reader.Range(key, key)
		for r := reader.Next(); r != nil; r = reader.Next() {
			if r.Time(clock) <= through {
				keys.AppendBytes(key)
				break
			}
		}
	}
	return keys, reader.Err()
}

func (t *Tree) alarmOf(key alarmKey, x *index) *alarm {
	if t.bySegment == nil {
		t.bySegment = map[alarmKey]*alarm{}
	}
	if t.bySegment[key] == nil {
		t.bySegment[key] = &alarm{next: slices.Clone(x.earliest[key.clock])}
	}
	return t.bySegment[key]
}

// selection keeps the earliest of the records that it is offered.
type selection struct {
	count int
	limit int64 // no later offer is taken unless it is before this
	keys  *tuple.Vector
	times []int64
	pages []*int64 // where the page of each notes what it has left
}

func (s *selection) offerPages(c *cursor, clock int, next []int64) (ok bool) {
	for page, from := range next {
		if from >= s.limit {
			continue
		}
		if !c.openPage(page) {
			return false
		}
		for next[page] = Never; len(c.rest) > 0; {
			c.decode()
			switch t := c.Time(clock); {
			case t < from || !c.owns() || c.run.From != nil && bytes.Compare(c.Key, c.run.From) < 0:
			case t < s.limit:
				s.keys.AppendBytes(c.Key)
				s.times, s.pages = append(s.times, t), append(s.pages, &next[page])
			default:
				next[page] = min(next[page], t)
			}
		}
		if len(s.times) > 2*s.count {
			s.cut()
		}
	}
	return true
}

// cut gives back all but about count. Of the records that tie at the limit, a page gives all or none.
func (s *selection) cut() {
	if len(s.times) <= s.count {
		return
	}
	const sampled = 1024
	var sample []int64
	for i := 0; i < len(s.times); i += 1 + len(s.times)/sampled {
		sample = append(sample, s.times[i])
	}
	slices.Sort(sample)
	s.limit = sample[(s.count-1)*len(sample)/len(s.times)]
	var kept []int32
	var lastPage *int64
	room := s.count
	for _, t := range s.times {
		if t < s.limit {
			room--
		}
	}
	for i, t := range s.times {
		if t == s.limit && (room > 0 || s.pages[i] == lastPage) {
			room, lastPage = room-1, s.pages[i]
		} else if t >= s.limit {
			*s.pages[i] = min(*s.pages[i], t)
			continue
		}
		s.times[len(kept)], s.pages[len(kept)], kept = t, s.pages[i], append(kept, int32(i))
	}
	keys := tuple.NewVector(tuple.Bytes)
	keys.AppendRows(s.keys, kept)
	s.keys, s.times, s.pages = keys, s.times[:len(kept)], s.pages[:len(kept)]
}

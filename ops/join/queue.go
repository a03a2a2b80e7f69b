package join

import (
	"cmp"
	"math/bits"
	"slices"
	"sort"
	"unsafe"

	"github.com/weirstream/weir/tuple"
)

// entry is a kept row, and the last time that it waits for.
type entry struct {
	until int64
	row   int32
}

func byUntil(a, b entry) int { return cmp.Compare(a.until, b.until) }

// queue gives entries in order of time, and then of arrival. It keeps them in sorted runs
// whose lengths halve, so rows that come nearly in order cost O(1) and others O(log n).
// The zero queue is ready to use.
type queue struct {
	runs     [][]entry // none is empty; the oldest come first
	least    int       // the run whose head is next
	unsorted []entry
	scratch  []entry
	len      int
}

// reserve makes room for some more pushes.
func (q *queue) reserve(entries int) { q.unsorted = tuple.Grow(q.unsorted, entries) }

func (q *queue) push(e entry) {
	q.unsorted = append(q.unsorted, e)
	q.len++
}

// peek returns the next entry, if there is one.
func (q *queue) peek() (next entry, ok bool) {
	if len(q.unsorted) > 0 {
		q.settle()
	}
	if q.len == 0 {
		return entry{}, false
	}
	return q.runs[q.least][0], true
}

// pop removes the entry that peek has just returned.
func (q *queue) pop() {
	q.len--
	if q.runs[q.least] = q.runs[q.least][1:]; len(q.runs[q.least]) == 0 {
		q.runs = slices.Delete(q.runs, q.least, q.least+1)
	}
	q.findLeast()
}

func (q *queue) findLeast() {
	q.least = 0
	for i := 1; i < len(q.runs); i++ {
		if q.runs[i][0].until < q.runs[q.least][0].until {
			q.least = i
		}
	}
}

func (q *queue) settle() {
	q.sortUnsorted()
	run, merged := q.unsorted, false
	for len(q.runs) > 0 {
		older := q.runs[len(q.runs)-1]
		overlap := len(older) - sort.Search(len(older), func(i int) bool { return older[i].until > run[0].until })
		if overlap > 2*len(run) {
			break
		}
		run, merged, q.runs = merge(older, run), true, slices.Delete(q.runs, len(q.runs)-1, len(q.runs))
	}
	if q.runs, q.unsorted = append(q.runs, run), q.unsorted[:0]; !merged {
		q.unsorted = nil // it has become the run
	}
	q.findLeast()
}

// merge adds newer to older from the back, so it moves only the entries that overlap.
func merge(older, newer []entry) []entry {
	i := len(older) - 1
	older = append(tuple.Grow(older, len(newer)), newer...)
	for j := len(newer) - 1; j >= 0; {
		if i >= 0 && older[i].until > newer[j].until {
			older[i+j+1] = older[i]
			i--
		} else {
			older[i+j+1] = newer[j]
			j--
		}
	}
	return older
}

// sortUnsorted is a stable radix sort, over as many bits as the times differ in.
func (q *queue) sortUnsorted() {
	const digitBits, fewEntries = 11, 64
	if len(q.unsorted) <= fewEntries {
		slices.SortStableFunc(q.unsorted, byUntil)
		return
	}
	least, greatest, sorted := q.unsorted[0].until, q.unsorted[0].until, true
	for _, e := range q.unsorted {
		least, greatest, sorted = min(least, e.until), max(greatest, e.until), sorted && e.until >= greatest
	}
	for shift := 0; !sorted && shift < bits.Len64(uint64(greatest-least)); shift += digitBits {
		digit := func(e entry) uint64 { return uint64(e.until-least) >> shift % (1 << digitBits) }
		var places [1 << digitBits]int32
		for _, e := range q.unsorted {
			places[digit(e)]++
		}
		var next int32
		for i, count := range &places {
			places[i], next = next, next+count
		}
		into := slices.Grow(q.scratch[:0], len(q.unsorted))[:len(q.unsorted)]
		for _, e := range q.unsorted {
			into[places[digit(e)]] = e
			places[digit(e)]++
		}
		q.unsorted, q.scratch = into, q.unsorted
	}
}

func (q *queue) size() int { return (q.len + cap(q.scratch)) * int(unsafe.Sizeof(entry{})) }

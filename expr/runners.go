package expr

import (
	"errors"
	"unsafe"

	"github.com/weirstream/weir/tuple"
)

// growTo lengthens *s to at least n with zero values.
func growTo[T any](s *[]T, n int) { *s = append(*s, make([]T, max(n-len(*s), 0))...) }

// counter counts a key's rows, or those whose argument is not null.
type counter struct{ counts []int64 }

func (c *counter) Grow(keys int) { growTo(&c.counts, keys) }

func (c *counter) Next(rows Arrivals, args []*tuple.Vector, out *tuple.Vector, _ *Failures) {
	for i, id := range rows.IDs {
		if rows.First.Has(i) {
			c.counts[id] = 0
		}
		if len(args) == 0 || !args[0].IsNull(i) {
			c.counts[id]++
		}
		out.Ints = append(out.Ints, c.counts[id])
	}
}

func (c *counter) Save(ids []int32, saved *tuple.Vector) { tuple.Gather(&saved.Ints, c.counts, ids) }

func (c *counter) Load(ids []int32, saved *tuple.Vector) {
	for i, id := range ids {
		c.counts[id] = saved.Ints[i]
	}
}

func (c *counter) Size() int { return 8 * cap(c.counts) }

// folder starts from a key's first value that is not null, and folds later ones into it.
type folder[T any] struct {
	valuesOf func(*tuple.Vector) *[]T
	step     func(held, next T) (T, error)
	held     []T
	started  tuple.Bitmap
}

func folding[T any](valuesOf func(*tuple.Vector) *[]T, step func(held, next T) (T, error)) func() Runner {
	return func() Runner { return &folder[T]{valuesOf: valuesOf, step: step} }
}

func intsOf(v *tuple.Vector) *[]int64             { return &v.Ints }
func floatsOf(v *tuple.Vector) *[]float64         { return &v.Floats }
func decimalsOf(v *tuple.Vector) *[]tuple.Decimal { return &v.Decimals }

func addIntToTotal(total, x int64) (int64, error) {
	if sum, ok := addInts(total, x); ok {
		return sum, nil
	}
	return 0, errOverflow
}

var errTotalDigits = errors.New("decimal overflow: the sum has more than 38 digits")

func addDecimalToTotal(total, x tuple.Decimal) (tuple.Decimal, error) {
	// A sum that wraps around 128 bits still has more than 38 digits.
	if sum := total.Add(x); sum.FitsInPrecision(tuple.MaxPrecision) && sum.Abs().Sign() >= 0 {
		return sum, nil
	}
	return tuple.Decimal{}, errTotalDigits
}

func (f *folder[T]) Grow(keys int) { growTo(&f.held, keys) }

func (f *folder[T]) Next(rows Arrivals, args []*tuple.Vector, out *tuple.Vector, failed *Failures) {
	values, results := *f.valuesOf(args[0]), resize(f.valuesOf(out), len(rows.IDs))
	for i, id := range rows.IDs {
		if rows.First.Has(i) {
			f.started.Remove(int(id))
		}
		switch started, null := f.started.Has(int(id)), args[0].IsNull(i); {
		case null && !started:
			out.Nulls.Add(i)
		case null:
		case !started:
			f.held[id] = values[i]
			f.started.Add(int(id))
		default:
			if next, err := f.step(f.held[id], values[i]); err == nil {
				f.held[id] = next
			} else {
				failed.Add(i, err)
				out.Nulls.Add(i)
			}
		}
		results[i] = f.held[id]
	}
}

func (f *folder[T]) Save(ids []int32, saved *tuple.Vector) {
	values := f.valuesOf(saved)
	for _, id := range ids {
		if f.started.Has(int(id)) {
			*values = append(*values, f.held[id])
		} else {
			saved.AppendNull()
		}
	}
}

func (f *folder[T]) Load(ids []int32, saved *tuple.Vector) {
	for i, id := range ids {
		if !saved.IsNull(i) {
			f.held[id] = (*f.valuesOf(saved))[i]
			f.started.Add(int(id))
		}
	}
}

func (f *folder[T]) Size() int { return cap(f.held)*int(unsafe.Sizeof(*new(T))) + 8*len(f.started) }

// pool holds a fixed number of values of any type for each key. Whole batches are
// appended to it, and it is rebuilt from the values still in use once it has doubled.
type pool struct {
	values  *tuple.Vector // row 0 is a null
	slots   []int32       // rows of values, width for each key; 0 is an empty slot
	width   int
	rebuilt int     // the size of values after the last time
	picks   []int32 // the results of a batch, as rows of values
}

func newPool(t tuple.Type, width int) pool {
	p := pool{values: tuple.NewVector(t), width: width}
	p.values.AppendNull()
	return p
}

func (p *pool) Grow(keys int) { growTo(&p.slots, keys*p.width) }

func (p *pool) Size() int { return p.values.Size() + 4*cap(p.slots) }

func (p *pool) slotsOf(id int32) []int32 { return p.slots[int(id)*p.width:][:p.width] }

// add appends all of v, and returns the row at which it starts.
func (p *pool) add(v *tuple.Vector) int32 {
	start := p.values.Len()
	p.values.AppendRange(v, 0, v.Len())
	return int32(start)
}

// finish appends the picks to out, and drops unused values if that pays.
func (p *pool) finish(out *tuple.Vector) {
	const leastGarbage = 4096
	out.AppendRows(p.values, p.picks)
	if p.picks = p.picks[:0]; p.values.Size() <= 2*p.rebuilt+4*len(p.slots)+leastGarbage {
		return
	}
	live := append(p.picks, 0) //nolint:gocritic // borrows the memory of picks
	for i, row := range p.slots {
		if row != 0 {
			p.slots[i], live = int32(len(live)), append(live, row)
		}
	}
	kept := tuple.NewVector(p.values.Type)
	kept.AppendRows(p.values, live)
	p.values, p.rebuilt = kept, kept.Size()
}

// lagger uses a key's slots as a ring of its latest values.
type lagger struct {
	pool
	oldest []int32 // by key, the slot that the next row replaces
}

func (l *lagger) Grow(keys int) {
	l.pool.Grow(keys)
	growTo(&l.oldest, keys)
}

func (l *lagger) Next(rows Arrivals, args []*tuple.Vector, out *tuple.Vector, _ *Failures) {
	start, defaults := l.add(args[0]), int32(0)
	if len(args) > 1 {
		defaults = l.add(args[1])
	}
	for i, id := range rows.IDs {
		ring, at := l.slotsOf(id), l.oldest[id]
		if rows.First.Has(i) {
			clear(ring)
		}
		pick := ring[at]
		if pick == 0 && defaults != 0 {
			pick = defaults + int32(i)
		}
		l.picks, ring[at] = append(l.picks, pick), start+int32(i)
		if l.oldest[id]++; int(l.oldest[id]) == l.width {
			l.oldest[id] = 0
		}
	}
	l.finish(out)
}

// Save gives a list for each key, the oldest value first.
func (l *lagger) Save(ids []int32, saved *tuple.Vector) {
	for _, id := range ids {
		ring := l.slotsOf(id)
		for k := range ring {
			if row := ring[(int(l.oldest[id])+k)%l.width]; row != 0 {
				appendValue(saved.Children[0], l.values, int(row))
			}
		}
		saved.EndList()
	}
}

func (l *lagger) Load(ids []int32, saved *tuple.Vector) {
	start := l.add(saved.Children[0])
	for i, id := range ids {
		from, to := saved.Offsets[i], saved.Offsets[i+1]
		for k := range to - from {
			l.slotsOf(id)[k] = start + int32(from+k)
		}
		l.oldest[id] = int32((to - from) % l.width)
	}
}

func (l *lagger) Size() int { return l.pool.Size() + 4*cap(l.oldest) }

// keeper holds one value that is not null for each key; see [keeping].
type keeper struct {
	pool
	sign int
}

func (k *keeper) Next(rows Arrivals, args []*tuple.Vector, out *tuple.Vector, _ *Failures) {
	start := k.add(args[0])
	for i, id := range rows.IDs {
		if rows.First.Has(i) {
			k.slots[id] = 0
		}
		held := int(k.slots[id])
		if !args[0].IsNull(i) && (held == 0 || k.sign == 0 || k.sign*tuple.Compare(args[0], i, k.values, held) > 0) {
			k.slots[id] = start + int32(i)
		}
		k.picks = append(k.picks, k.slots[id])
	}
	k.finish(out)
}

func (k *keeper) Save(ids []int32, saved *tuple.Vector) {
	var rows []int32
	tuple.Gather(&rows, k.slots, ids)
	saved.AppendRows(k.values, rows)
}

func (k *keeper) Load(ids []int32, saved *tuple.Vector) {
	start := k.add(saved)
	for i, id := range ids {
		if !saved.IsNull(i) {
			k.slots[id] = start + int32(i)
		}
	}
}

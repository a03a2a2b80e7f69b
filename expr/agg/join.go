package agg

import "github.com/weirstream/weir/tuple"

// Join makes the empty group Into hold the rows of Left and then those of Right.
type Join struct{ Into, Left, Right int32 }

// joiner is a shortcut past the partial form.
type joiner interface{ join(joins []Join) }

// JoinGroups carries out joins in order, so that one may use the groups of those before
// it. It overwrites partial, which has the columns of the accumulator's partial form.
func JoinGroups(a Accumulator, joins []Join, partial []*tuple.Vector) error {
	if quick, ok := a.(joiner); ok {
		quick.join(joins)
		return nil
	}
	var sources, rows, targets []int32
	for len(joins) > 0 {
		// Joins go together for as long as none can read what another writes.
		sources, rows, targets = sources[:0], rows[:0], targets[:0]
		for least := joins[0].Into; len(joins) > 0 && (len(rows) == 0 || max(joins[0].Left, joins[0].Right) < least); joins = joins[1:] {
			j, row := joins[0], int32(len(rows))
			sources, rows, targets = append(sources, j.Left, j.Right), append(rows, row, row+1), append(targets, j.Into, j.Into)
			least = min(least, j.Into)
		}
		for _, column := range partial {
			column.Reset()
		}
		a.Export(sources, partial)
		if err := a.Merge(Selection{rows, targets}, partial); err != nil {
			return err
		}
	}
	return nil
}

func (c *counts) join(joins []Join) {
	for _, j := range joins {
		c.Of[j.Into] = c.Of[j.Left] + c.Of[j.Right]
	}
}

func (a *intSums) join(joins []Join) {
	for _, j := range joins {
		sum, right := a.Of[j.Left], a.Of[j.Right]
		sum.add(right.low, right.high, right.count)
		a.Of[j.Into] = sum
	}
}

func (a *decimalSums) join(joins []Join) {
	for _, j := range joins {
		a.Of[j.Into] = a.Of[j.Left]
		a.Of[j.Into].add(a.Of[j.Right])
	}
}

func (a *floatSums) join(joins []Join) {
	for _, j := range joins {
		left, right := a.Of[j.Left], a.Of[j.Right]
		a.Of[j.Into] = floatSum{left.total + right.total, left.count + right.count}
	}
}

func (a *summaries[S, P]) join(joins []Join) {
	for _, j := range joins {
		if a.Of[j.Into] = a.Of[j.Left]; !a.isEmpty(j.Right) {
			P(&a.Of[j.Into]).add(a.Of[j.Right])
		}
	}
}

func (a *wordExtremes) join(joins []Join) {
	for _, j := range joins {
		left, right := a.Of[j.Left], a.Of[j.Right]
		a.Of[j.Into] = wordExtreme{max(left.rank, right.rank), left.seen || right.seen}
	}
}

func (a *edges) join(joins []Join) {
	for _, j := range joins {
		for _, from := range [...]int32{j.Left, j.Right} {
			if held := a.times.Of[from]; held.seen {
				a.offer(j.Into, a.values.Values, a.values.Row(from), held.at)
			}
		}
	}
	a.values.Collect()
}

// Package changetest holds a pipeline over changing tables to what the same pipeline gives when it is run anew
// over the tables as they stand.
package changetest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/facts"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// Tables are the names of the tables, which all have the columns of [Row].
var Tables = []string{"a", "b", "c"}

// Row has few values, so that groups empty, keys meet and rows repeat.
type Row struct {
	TS   time.Time
	K, V *int64
}

type change struct {
	table  int
	row    Row
	weight int64
	isLast bool // of its transaction
}

// history is some transactions, and the tables after each.
type history struct {
	changes []change
	ends    []int // how many changes there are up to each transaction's end
	states  [][][]Row
}

// newHistory deletes only from the first so many tables. The first transaction fills them all.
func newHistory(r *rand.Rand, transactions, changing, growing int) (h history) {
	orNull := func(below int64) *int64 {
		if r.IntN(8) == 0 {
			return nil
		}
		return new(r.Int64N(below))
	}
	tables := make([][]Row, len(Tables))
	insert := func(table int) {
		row := Row{time.Unix(1_000_000+r.Int64N(40), 0), orNull(4), orNull(6)}
		if rows := tables[table]; len(rows) > 0 && r.IntN(6) == 0 {
			row = rows[r.IntN(len(rows))]
		}
		if tables[table] = append(tables[table], row); table < growing {
			h.changes = append(h.changes, change{table: table, row: row, weight: 1})
		}
	}
	remove := func(table int) {
		at := r.IntN(len(tables[table]))
		h.changes = append(h.changes, change{table: table, row: tables[table][at], weight: -1})
		tables[table] = slices.Delete(tables[table], at, at+1)
	}
	for i, count := range []int{30, 15, 6} {
		for range count {
			insert(i)
		}
	}
	for len(h.ends) < transactions {
		for range 1 + r.IntN(12) {
			switch table := r.IntN(growing); {
			case table >= changing || len(tables[table]) == 0 || r.IntN(2) == 0:
				insert(table)
			case r.IntN(25) == 0:
				for len(tables[table]) > 0 {
					remove(table)
				}
			default:
				remove(table)
			}
		}
		h.changes[len(h.changes)-1].isLast = true
		h.ends, h.states = append(h.ends, len(h.changes)), append(h.states, [][]Row{slices.Clone(tables[0]), slices.Clone(tables[1]), slices.Clone(tables[2])})
	}
	return h
}

// database is the source of a history's changes, as far as it is allowed to go.
type database struct {
	history
	changing, growing int
	allowed           *atomic.Int64
}

func (d database) Define() operator.Definition {
	return operator.Definition{Type: "database", Outputs: Tables[:d.growing]}
}

func (d database) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	codec, err := tuple.NewCodec[Row]()
	plan := operator.Plan{Source: operator.Source{Endless: true, Replays: true, Input: "a history"}}
	for table := range d.growing {
		if plan.Outputs = append(plan.Outputs, operator.Output{Schema: codec.Schema(), Facts: &facts.Stream{Rows: float64(len(d.states[0][table]))}}); table < d.changing {
			plan.Outputs[table].Mode = operator.Changing
		}
	}
	plan.New = func(_ context.Context, c operator.Context) (operator.Instance, error) {
		split, rows := c.Split("log"), tuple.NewBatch(codec.Schema())
		at, _ := strconv.Atoi(string(split.Position()))
		return operator.Instance{
			InTransaction: func() bool { return at == 0 || !d.changes[at-1].isLast },
			Pull: func(context.Context) error {
				if at >= int(d.allowed.Load()) {
					return operator.Later{Wait: 100 * time.Millisecond}
				}
				table := d.changes[at].table
				for rows.Reset(); at < int(d.allowed.Load()) && d.changes[at].table == table && rows.Len < 5; at++ {
					if err := codec.Append(rows, &d.changes[at].row); err != nil {
						return err
					} else if table < d.changing {
						rows.Weights = append(rows.Weights, d.changes[at].weight)
					}
				}
				split.Claim(fmt.Append(nil, at))
				return c.Emit(table, rows)
			},
		}, nil
	}
	return plan, err
}

//go:build linux

package main

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/facts"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/ops/all"
	"github.com/weirstream/weir/tuple"
)

// tables has first those that change. Their first column is the order's key.
var tables = []string{"orders", "lineitem", "customer", "supplier", "nation", "region"}

// change is some rows of one table.
type change struct {
	table int
	rows  *tuple.Batch
}

// database is the source of transactions that are in memory. The first has the tables as they begin.
// Transaction n inserts, if n is odd, or else deletes the orders whose keys leave n when divided by 1,000.
type database struct {
	outputs      []operator.Output
	transactions [][]change

	allowed       atomic.Int64
	hasEndedEpoch atomic.Bool // since a transaction was sent
	wake          atomic.Pointer[operator.Context]
}

func load(folder string, count int) (*database, error) {
	db := &database{transactions: make([][]change, 1+count)}
	for table, name := range tables {
		p, rows := weir.New(name), new(collector)
		p.Add("rows", rows, p.Add("file", ops.Read{Path: filepath.Join(folder, name+".parquet"), Plugins: all.Plugins()}))
		if _, err := p.Run(context.Background(), weir.Config{}); err != nil {
			return nil, err
		}
		db.deal(table, rows.Batch)
	}
	return db, nil
}

// deal shares out a table's rows among the transactions.
func (db *database) deal(table int, rows *tuple.Batch) {
	known, chosen := &facts.Stream{Rows: float64(rows.Len)}, make([][]int32, len(db.transactions))
	for i, column := range rows.Columns {
		if column.Type.Kind() == tuple.KindInt {
			known.Edit(i, func(c *facts.Column) { c.Distinct = float64(1 + slices.Max(column.Ints) - slices.Min(column.Ints)) })
		}
	}
	db.outputs = append(db.outputs, operator.Output{Schema: rows.Schema, Mode: operator.Changing, Facts: known})
	for row, key := range rows.Columns[0].Ints {
		n := int(key % 1000)
		changes := table < 2 && n > 0 && n < len(chosen)
		if changes {
			chosen[n] = append(chosen[n], int32(row))
		}
		if !changes || n%2 == 0 {
			chosen[0] = append(chosen[0], int32(row))
		}
	}
	for n, places := range chosen {
		for places := range slices.Chunk(places, 8192) {
			part, weight := rows.Empty(), int64(1)
			if part.AppendRows(rows, places); n > 0 && n%2 == 0 {
				weight = -1
			}
			part.Weights = slices.Repeat([]int64{weight}, part.Len)
			db.transactions[n] = append(db.transactions[n], change{table, part})
		}
	}
}

// begin lets a transaction be sent or, after the last, the source end.
func (db *database) begin(n int) {
	db.allowed.Store(int64(n + 1))
	(*db.wake.Load()).Wake()
}

func (*database) Define() operator.Definition {
	return operator.Definition{Type: "database", Outputs: tables}
}

func (db *database) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	return operator.Plan{Outputs: db.outputs, Source: operator.Source{Endless: true}, New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
		db.wake.Store(&c)
		sent, next, shown := 0, 0, 0
		return operator.Instance{
			InTransaction: func() bool { return sent == 0 || next > 0 },
			Epoch: func(context.Context) error {
				if sent > shown {
					shown = sent
					db.hasEndedEpoch.Store(true)
				}
				return nil
			},
			Pull: func(context.Context) error {
				if sent == int(db.allowed.Load()) {
					return operator.Later{Wait: operator.UntilWoken}
				} else if sent == len(db.transactions) {
					return io.EOF
				}
				part := db.transactions[sent][next]
				if next++; next == len(db.transactions[sent]) {
					sent, next = sent+1, 0
				}
				return c.Emit(part.table, part.rows)
			},
		}, nil
	}}, nil
}

// collector is the sink that keeps all rows in one batch.
type collector struct{ *tuple.Batch }

func (*collector) Define() operator.Definition {
	return operator.Definition{Type: "collector", Inputs: operator.In()}
}

func (all *collector) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	all.Batch = tuple.NewBatch(tc.Inputs[0].Schema)
	return operator.Plan{New: func(context.Context, operator.Context) (operator.Instance, error) {
		return operator.Instance{Batch: func(_ context.Context, _ int, b *tuple.Batch) error {
			all.AppendRange(&tuple.Batch{Columns: b.Columns}, 0, b.Len)
			return nil
		}}, nil
	}}, nil
}

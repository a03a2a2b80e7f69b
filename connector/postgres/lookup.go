package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// Lookup is the postgres_lookup operator.
type Lookup struct {
	Server
	Table     string         `weir:"table,required" doc:"A table or view, as NAME or SCHEMA.NAME. Letter case counts."`
	Key       expr.List      `weir:"key,required" doc:"The table's columns to match, each with the input's value for it: [id], or {id: customer_id}. A null matches nothing, and a row that matches several is rejected."`
	Schema    *tuple.Schema  `weir:"schema" doc:"The table's columns to add, with their types. By default all but the key."`
	Prefix    string         `weir:"prefix" doc:"Goes before the name of each added column."`
	Missing   Missing        `weir:"missing" doc:"What becomes of a row that matches nothing; by default it is kept, with nulls."`
	CacheSize int            `weir:"cache_size" doc:"The most keys whose answers are kept; by default 100000. They take at most 64MiB."`
	CacheTTL  *time.Duration `weir:"cache_ttl" doc:"How long an answer is kept, also one of no match; by default 1m. With 0s nothing is kept."`
}

// Missing says what becomes of a row that matches nothing. The zero value means KeepMissing.
type Missing string

// The choices.
const (
	KeepMissing   Missing = "keep"
	DropMissing   Missing = "drop"
	RejectMissing Missing = "reject"
)

// Choices lists them, for package setting.
func (Missing) Choices() []string { return []string{"keep", "drop", "reject"} }

// Define implements [operator.Operator].
func (Lookup) Define() operator.Definition {
	return operator.Definition{
		Type: "postgres_lookup", Display: "PostgreSQL lookup", Inputs: operator.In(), Outputs: operator.Out(), CallsOut: true,
		Doc: "Adds to each row the columns of the PostgreSQL row that has its key. " +
			"One query serves a batch, answers are cached, and rows keep their order.",
	}
}

// Sample lets a preview make its queries, which only read.
func (l Lookup) Sample() (operator.Operator, error) { return l, nil }

// Typecheck implements [operator.Operator].
func (l Lookup) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	if err := tc.RequireInputs(1); err != nil {
		return operator.Plan{}, err
	}
	name, usable := l.check(tc, l.Table)
	connector.CheckNotNegative(tc, "cache_size", l.CacheSize)
	l.CacheTTL = cmp.Or(l.CacheTTL, new(time.Minute))
	connector.CheckNotNegative(tc, "cache_ttl", *l.CacheTTL)
	keys, err := expr.CompileList(l.Key, expr.ScopeOf(tc, tc.Inputs[0]))
	if !tc.Report("key", err) && len(keys) == 0 {
		tc.Report("key", errors.New("it needs a column"))
	}
	query := lookupQuery{name: name, added: l.Schema}
	var reads []int
	for _, key := range keys {
		query.keys = append(query.keys, key.Name)
		reads = append(reads, key.Program.Reads()...)
	}
	var remember map[string]string
	if query.added == nil && usable {
		var all *tuple.Schema
		if all, remember, err = l.learnSchema(tc, name, nil); !tc.Report("table", err) {
			query.added = withoutKeys(tc, all, query.keys)
		}
	}
	if query.added == nil {
		return operator.Plan{}, nil
	}
	return operator.Plan{
		Inputs:   []operator.Input{{Prune: true, Reads: reads}},
		Outputs:  []operator.Output{l.output(tc, query.added)},
		Remember: remember,
		Datasets: l.dataset(name, query.added, false),
		Provided: []string{"the table does not change, since rows that are replayed after a crash see it as it is then"},
		Probe: func(ctx context.Context, _ bool) error {
			return l.visitTable(ctx, name, func(_ context.Context, _ *connection, t *table) error { return query.vet(t) })
		},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			return l.newEnricher(c, keys, query), nil
		},
	}, nil
}

func withoutKeys(tc *operator.Typecheck, all *tuple.Schema, keys []string) *tuple.Schema {
	for _, key := range keys {
		tc.Report("key", checkColumn(all, key))
	}
	fields := slices.DeleteFunc(slices.Clone(all.Fields()), func(f tuple.Field) bool { return slices.Contains(keys, f.Name) })
	schema, err := tuple.NewSchema(fields...)
	tc.Report("table", err)
	return schema
}

func (l Lookup) output(tc *operator.Typecheck, added *tuple.Schema) operator.Output {
	input := tc.Inputs[0]
	output, fields := operator.InOrder(input), slices.Clone(input.Schema.Fields())
	for _, field := range added.Fields() {
		if field.Name = l.Prefix + field.Name; slices.Contains(input.Schema.Names(), field.Name) {
			tc.Report("prefix", fmt.Errorf("the input has a column %s too; set a prefix, or leave it out of schema", tuple.QuoteName(field.Name)))
			continue
		}
		fields, output.Origins = append(fields, field), append(output.Origins, operator.Origin{})
	}
	var err error
	output.Schema, err = tuple.NewSchema(fields...)
	tc.Report("", err)
	return output
}

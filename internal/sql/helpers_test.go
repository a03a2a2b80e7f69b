package sql_test

import (
	"bytes"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/sql"
	"github.com/weirstream/weir/internal/sql/optimize"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
)

// query is ops.SQL without one of the optimiser's rules.
type query struct {
	ops.SQL
	without string
}

func (q query) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	rules := slices.DeleteFunc(optimize.Rules(), func(rule optimize.Rule) bool { return rule.Name == q.without })
	return sql.Planner{Standard: ops.Standard(), Rules: rules}.Typecheck(tc, q.Query), nil
}

func quiet(t *testing.T, config weir.Config) weir.Config {
	config.Rejects, config.Logger = filepath.Join(t.TempDir(), "rejects.jsonl"), slog.New(slog.DiscardHandler)
	return config
}

// rowsOf runs a pipeline, and returns the rows of a stream as sorted lines of JSON.
func rowsOf(t *testing.T, p *weir.Pipeline, stream weir.Stream, config weir.Config) []string {
	t.Helper()
	var out bytes.Buffer
	config.Stdout = &out
	p.Add("out", ops.Write{Path: "-"}, stream)
	if status, err := p.Run(t.Context(), quiet(t, config)); err != nil || status.Rejected > 0 {
		t.Fatal(err, status.FirstReject)
	}
	return slices.Sorted(strings.Lines(out.String()))
}

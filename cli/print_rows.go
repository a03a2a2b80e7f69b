package cli

import (
	"cmp"
	"context"
	"io"
	"iter"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/exec/file"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/tuple"
)

// printRows writes rows to standard output, as a pipeline's write does.
func (a *app) printRows(ctx context.Context, schema *tuple.Schema, batches iter.Seq2[*tuple.Batch, error], format string) error {
	prototype, _ := a.registry.Lookup("write")
	write, _ := prototype.(ops.Write)
	write.Path, write.Format = "-", file.WriteFormat(format)
	p := weir.New("rows")
	p.Add("output", write, p.Add("rows", batchSource{schema, batches}))
	_, err := p.Run(ctx, weir.Config{Stdout: a.console.out, Terminal: a.console.outIsTerminal, Logger: a.console.log, Parallelism: 1})
	return err
}

type batchSource struct {
	schema  *tuple.Schema
	batches iter.Seq2[*tuple.Batch, error]
}

func (batchSource) Define() operator.Definition {
	return operator.Definition{Type: "batches", Outputs: operator.Out()}
}

func (s batchSource) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	return operator.Plan{Outputs: []operator.Output{{Schema: s.schema}}, New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
		next, stop := iter.Pull2(s.batches)
		return operator.Instance{
			Pull: func(context.Context) error {
				rows, err, more := next()
				if !more || err != nil {
					return cmp.Or(err, io.EOF)
				}
				return c.Emit(0, rows)
			},
			Shutdown: func(context.Context) error { stop(); return nil },
		}, nil
	}}, nil
}

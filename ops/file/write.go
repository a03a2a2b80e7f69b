package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/weirstream/weir/format"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// Write is the sink of rows into a file or a pipe.
type Write struct {
	Path      string      `weir:"path,required" doc:"A file, whose folders are made if need be, a named pipe or device, or - for standard output. A name that ends in .gz or .zst is compressed."`
	Format    WriteFormat `weir:"format" doc:"By default it follows from the extension (.csv, .tsv, .jsonl, .ndjson, .json, .log). Standard output gets an aligned table on a terminal, and JSON Lines otherwise. The format lines takes one column, and table is only for standard output."`
	Delimiter string      `weir:"delimiter" doc:"The character between fields: by default a comma in csv, and a tab in tsv."`
}

// recordSchema is what passes between the phases: each row's text, with its line end.
var recordSchema = tuple.MustSchema("record: bytes")

// Define implements [operator.Operator].
func (Write) Define() operator.Definition {
	return operator.Definition{
		Type: "write",
		Doc: "Writes rows to a file, a pipe or standard output, in arrival order. " +
			"The file of a finite stream appears whole when the run succeeds; " +
			"a run that fails or is stopped leaves no file, and an earlier one untouched. " +
			"An endless stream replaces the file at the start, and adds rows as they come. " +
			"A pipe whose reader has gone, as with | head, ends the run quietly.",
		Inputs: operator.In(),
	}
}

// Typecheck implements [operator.Operator].
func (w Write) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	if err := tc.RequireInputs(1); err != nil {
		return operator.Plan{}, err
	}
	to, err := findTarget(tc, w.Path)
	tc.Report("path", err)
	if tc.Report("format", checkFormatName(string(w.Format), w.Format.Choices())); tc.Failed() {
		return operator.Plan{}, nil
	}
	encoder := w.newEncoder(tc, to)
	if tc.Failed() {
		return operator.Plan{}, nil
	}
	return operator.Plan{
		Inputs:      []operator.Input{{Distribution: operator.Any}},
		Outputs:     []operator.Output{{Schema: recordSchema, Time: operator.Untimed}},
		WritesFiles: to.files(),
		Pinned:      true,
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			return encoding(c, encoder), nil
		},
		Then: &operator.Plan{
			Inputs: []operator.Input{{Distribution: operator.Single, Order: operator.KeepOrder}},
			New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
				out, err := to.open(c, encoder)
				return writing(out), err
			},
		},
	}, nil
}

// newEncoder returns nil after reporting a mistake.
func (w Write) newEncoder(tc *operator.Typecheck, to target) format.Encoder {
	dialect := dialect{delimiter: w.Delimiter}
	name := cmp.Or(string(w.Format), formatOf(w.Path), dialect.impliedFormat(), to.usualFormat(tc.Terminal))
	schema := tc.Inputs[0].Schema
	switch {
	case name == "":
		tc.Report("path", formatUnknown(w.Path, ReadFormat("").Choices()))
		return nil
	case name == Table && to.kind != toStdout:
		tc.Report("format", errors.New("a table is only for standard output"))
		return nil
	case name == Table:
		dialect.refuse(tc, name)
		return tableEncoder{schema}
	}
	f := dialect.newFormat(tc, name)
	if f == nil {
		return nil
	}
	encoder, err := f.NewEncoder(schema)
	if err != nil {
		tc.Report("format", fmt.Errorf("%s: %w", name, err))
	}
	return encoder
}

// encoding is the first phase.
func encoding(emitter operator.Emitter, encoder format.Encoder) operator.Instance {
	records := tuple.NewBatch(recordSchema)
	return operator.Instance{Batch: func(_ context.Context, _ int, b *tuple.Batch) error {
		records.Reset()
		encoder.Encode(records.Columns[0], b)
		records.Len = b.Len
		return emitter.Emit(0, records)
	}}
}

// destination is where records go. It outlives instances, so that a restart of the
// writer loses and repeats nothing. Its hooks are those of an [operator.Instance].
type destination struct {
	// write takes all of some whole records, or none and returns an error.
	write         func(records []byte) error
	flush, finish operator.Hook
	commit        func(ctx context.Context, checkpoint uint64) error
}

// writing is the second phase.
func writing(out destination) operator.Instance {
	return operator.Instance{
		Batch: func(_ context.Context, _ int, b *tuple.Batch) error {
			records := b.Columns[0]
			return out.write(records.Data[records.Offsets[0]:records.Offsets[b.Len]])
		},
		Flush: out.flush, Finish: out.finish, Commit: out.commit,
	}
}

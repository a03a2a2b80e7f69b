package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/exec/file/fileio"
	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/columnar"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/file/output"
	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// Write is the sink of rows into a file or a pipe.
type Write struct {
	Path      string      `weir:"path,required" doc:"A file, whose folders are made if need be, a folder for rolling files (with a / at the end), either of those as s3://BUCKET/KEY, a named pipe or device, or - for standard output. A name that ends in .gz or .zst is compressed."`
	Format    WriteFormat `weir:"format" doc:"By default it follows from the extension (.csv, .tsv, .jsonl, .ndjson, .json, .log, .parquet, .arrow, .feather, .ipc, .avro, .protobuf, .pb). Standard output gets an aligned table on a terminal, and otherwise JSON Lines, as rolling files do. The format lines takes one column, and table is only for standard output."`
	Delimiter string      `weir:"delimiter" doc:"The character between fields: by default a comma in csv, and a tab in tsv."`
	Excel     bool        `weir:"excel" doc:"Writes csv or tsv for a spreadsheet: with a byte-order mark, CRLF and plain UTC times, and an apostrophe before any text that it would take for a formula, number or date. Such a file does not read back the same."`

	SchemaFile string `weir:"schema_file" doc:"For protobuf, a .proto file or a descriptor set."`
	Message    string `weir:"message" doc:"The name of the Protobuf message; by default the schema's first."`

	RollSize    setting.Size  `weir:"roll_size" doc:"A rolling file is complete once its rows take this much before compression. 128MiB by default."`
	RollAfter   time.Duration `weir:"roll_after" doc:"A rolling file is complete this long after its first row, by the wall clock. By default that is a minute for an endless stream, and never for a finite one."`
	PartitionBy []string      `weir:"partition_by" doc:"Columns by whose values rolling files are sorted into folders called name=value. The columns stay in the files."`
	Compression Compression   `weir:"compression" doc:"Compresses rolling files of text, or the inside of Parquet, Arrow and Avro files. Parquet and Avro have Snappy by default, and Arrow takes only zstd."`

	Plugins Plugins
}

// Define implements [operator.Operator].
func (Write) Define() operator.Definition {
	return operator.Definition{
		Type: "write",
		Doc: "Writes rows to a file, rolling files, a pipe or standard output, in arrival order. " +
			"The file of a finite stream appears whole when the run succeeds; " +
			"a run that fails or is stopped leaves no file, and an earlier one untouched. " +
			"An endless stream adds rows at each checkpoint, or as they come if there are none. " +
			"With checkpoints, it replaces or repeats an earlier run's output only with --fresh. " +
			"A rolling file appears when it is complete. " +
			"With checkpoints, files get each row exactly once. " +
			"Changing rows gain a first column _change, and a terminal shows their table. " +
			"A pipe whose reader has gone, as with | head, ends the run quietly.",
		Inputs: operator.In(), Log: &operator.Log{},
	}
}

// Typecheck implements [operator.Operator].
func (w Write) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	w.Plugins = w.Plugins.With(tc)
	if err := tc.RequireInputs(1); err != nil {
		return operator.Plan{}, err
	}
	to, err := findTarget(tc, w.Path, w.Plugins)
	if err == nil && tc.OnCluster() && (to.kind == toStdout || to.kind == toDevice) {
		err = fmt.Errorf("a cluster cannot write to %s, which belongs to this machine; write to a file, S3 or a connector", to.path)
	}
	if !tc.Report("path", err) {
		w.checkRolling(tc, to)
	}
	folders, err := newPartitioning(tc.Inputs[0].Schema, w.PartitionBy)
	tc.Report("partition_by", err)
	if tc.Report("format", checkChoice("format", string(w.Format), w.Format.Choices())); tc.Failed() {
		return operator.Plan{}, nil
	}
	dialect := dialect{delimiter: w.Delimiter}
	formatName := cmp.Or(string(w.Format), FormatOf(to.path), dialect.impliedFormat(), to.usualFormat(tc.Terminal))
	encoder := w.newEncoder(tc, to, formatName, dialect)
	if tc.Failed() {
		return operator.Plan{}, nil
	}
	if tc.Inputs[0].Logged && w.Format == "" && formatName == Table {
		return planView(tc, to)
	}
	records := output.Records
	if len(folders) > 0 {
		records = output.RecordsByFolders
	}
	writing, err := w.planWriting(to, formatName, encoder, tc.Inputs[0])
	if to.kind != toStdout && to.kind != toDevice {
		writing.Datasets = w.Plugins.datasetAt(w.Path, true)
	}
	return operator.Plan{
		Inputs:      []operator.Input{{Distribution: operator.Any}},
		Outputs:     []operator.Output{{Schema: records, Time: operator.Untimed}},
		WritesFiles: to.files(w.roll(formatName, false).Extension),
		Pinned:      true,
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			return encoding(c, encoder, folders), nil
		},
		Then: &writing,
	}, err
}

// planWriting returns the second step.
func (w Write) planWriting(to target, formatName string, encoder format.Encoder, in operator.Stream) (plan operator.Plan, err error) {
	plan.Inputs = []operator.Input{{Distribution: operator.Single, Order: operator.KeepOrder}}
	plan.New = func(_ context.Context, c operator.Context) (operator.Instance, error) {
		return to.stream(c, encoder, in.Logged)
	}
	file := output.File{Path: to.path, Remote: to.remote, Header: encoder.AppendHeader(nil), Compression: fileio.Extension(to.path)}
	file.Meaning, file.Layout = w.meaning(formatName, file.Header), fmt.Sprintf("%q %t %s", w.Delimiter, w.Excel, in.Schema)
	if spool, isSpooled := encoder.(*columnar.Spool); isSpooled {
		file.Seal = spool.Seal
	}
	var sink output.Sink
	switch to.kind {
	case toWholeFile:
		sink, err = output.Whole(file)
	case toGrowingFile:
		sink, err = output.Growing(file, output.Growth{Direct: func(c operator.Context) (operator.Instance, error) { return to.stream(c, encoder, in.Logged) }})
	case toFolder:
		roll := w.roll(formatName, in.Endless)
		roll.SamePlace, roll.SealOf, roll.ByEpochs = w.isMeant, w.sealOf, in.Logged
		file.Compression = fileio.Extension(roll.Extension)
		sink, err = output.Rolling(file, roll)
	default:
		return plan, nil
	}
	plan.State, plan.Commits = []state.Spec{sink.State}, true
	if plan.New = sink.New; to.remote != nil {
		plan.Provided = []string{"no lifecycle rule of the bucket aborts an upload while a checkpoint of the stopped pipeline depends on it"}
	}
	return plan, err
}

// meaning says what must stay the same for files to be continued.
func (w Write) meaning(formatName string, header []byte) string {
	meaning := fmt.Sprintf("%s%s in %s", formatName, w.Compression.extension(), w.Path)
	if len(w.PartitionBy) > 0 {
		meaning += " by " + strings.Join(w.PartitionBy, ", ")
	}
	if len(header) > 0 {
		meaning += fmt.Sprintf(" with the header %q", strings.TrimRight(string(header), "\r\n"))
	}
	return meaning
}

// isMeant reports whether a meaning has this write's path.
func (w Write) isMeant(meaning string) bool {
	_, place, _ := strings.Cut(meaning, " in ")
	rest, ok := strings.CutPrefix(place, w.Path)
	return ok && (rest == "" || strings.HasPrefix(rest, " by ") || strings.HasPrefix(rest, " with the header "))
}

// newEncoder returns nil after reporting a mistake.
func (w Write) newEncoder(tc *operator.Typecheck, to target, name string, dialect dialect) format.Encoder {
	schema := tc.Inputs[0].Schema
	schemaSettings{w.SchemaFile, w.Message}.refuse(tc, name)
	switch {
	case name == "":
		forFiles := slices.DeleteFunc(w.Format.Choices(), func(choice string) bool { return choice == Table })
		tc.Report("path", formatUnknown(w.Path, forFiles))
		return nil
	case isColumnar(name) || name == Protobuf:
		return w.newSpool(tc, to, name, dialect)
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
	if w.Excel {
		encoder, err = newSpreadsheetEncoder(f, name, schema)
	}
	if err != nil {
		tc.Report("format", fmt.Errorf("%s: %w", name, err))
	}
	return encoder
}

// encoding is the first step.
func encoding(emitter operator.Emitter, encoder format.Encoder, folders partitioning) operator.Instance {
	records := emitter.NewBatch(0)
	var failed expr.Failures
	return operator.Instance{Batch: func(_ context.Context, _ int, b *tuple.Batch) error {
		records.Reset()
		failed.Reset()
		if fallible, ok := encoder.(recordEncoder); ok {
			fallible.write.Each(records.Columns[0], nil, b, failed.Add)
		} else {
			encoder.Encode(records.Columns[0], b)
		}
		if records.Len = b.Len; len(folders) > 0 {
			folders.appendFolders(records.Columns[1], b)
		}
		if failed.Len() > 0 {
			records.Retain(failed.Survivors(b.Len, nil))
		}
		return errors.Join(failed.Reject(emitter, b), emitter.Emit(0, records))
	}}
}

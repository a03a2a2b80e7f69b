package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/csv"
	"github.com/weirstream/weir/internal/format/debezium"
	"github.com/weirstream/weir/internal/format/jsonl"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/source"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// Read is the source of rows from files or a pipe.
type Read struct {
	Path         string            `weir:"path,required" doc:"A file, a folder of files, a glob such as logs/**/*.csv, any of those as s3://BUCKET/KEY, a named pipe, or - for standard input. Folders named key=value are columns, and a folder takes in those below it. Folders and wildcards pass over hidden files, and the likes of _SUCCESS and _temporary."`
	Format       ReadFormat        `weir:"format" doc:"By default it follows from the extension (.csv, .tsv, .jsonl, .ndjson, .json, .log), which may be under .gz or .zst, or else from the first line. Parquet is .parquet, Arrow IPC is .arrow, .feather or .ipc, Avro is .avro, and Protobuf is .protobuf or .pb. JSON may be one array of objects, or indented. The format lines gives one column, line."`
	Schema       *tuple.Schema     `weir:"schema" doc:"The columns to read, with their types; others are passed over. Without it they are inferred: from all of the input up to 64 MB, from samples throughout larger files (within the first 256 MB of compressed text), and from the first rows of a pipe."`
	Types        *tuple.Schema     `weir:"types" doc:"Fixes the types of some columns, and leaves the rest to inference."`
	SchemaFile   string            `weir:"schema_file" doc:"For protobuf, a .proto file or a descriptor set. For avro, a schema whose defaults and aliases apply to each file."`
	Message      string            `weir:"message" doc:"The name of the Protobuf message; by default the schema's first."`
	Where        expr.SQL          `weir:"where" doc:"Rows for which this is not true are passed over, before their event time is taken."`
	Zone         string            `weir:"zone" doc:"The time zone, such as Europe/Berlin, of timestamps that are written without an offset. UTC by default."`
	RepeatedHour text.RepeatedHour `weir:"repeated_hour" doc:"Which instant is meant by a time that the clocks of zone show twice, when they are put back. By default its row is rejected."`
	Delimiter    string            `weir:"delimiter" doc:"The character between fields: by default found from each file, among comma, semicolon, tab and |."`
	Quote        *bool             `weir:"quote" doc:"Whether a field of csv or tsv may be in double quotes; with false, they are text. By default it may, unless the start of a file with tabs shows otherwise."`
	Escape       format.Escape     `weir:"escape" doc:"Where a backslash is an escape in csv and tsv: in quoted fields, as Spark writes them, or in all, as MySQL and PostgreSQL do. By default it is found from the start of each file."`
	Comment      *string           `weir:"comment" doc:"What starts the lines of csv and tsv that are no rows, or empty for none. By default, comments that start with # are found above a table, and then passed over within it too."`
	Pattern      string            `weir:"pattern" doc:"For lines: a regular expression whose named groups, such as (?<level>[A-Z]+), become the columns. A line that does not match is rejected."`
	Header       *bool             `weir:"header" doc:"Whether the first row of csv or tsv holds the column names; by default found from each file. Without one, the fields are the columns of schema in order, or column1, column2 and so on."`
	Skip         *int              `weir:"skip" doc:"The number of lines to pass over at the start of each file. By default, title rows above a table are found and passed over."`
	Decimal      string            `weir:"decimal" doc:"The decimal mark in csv and tsv, a point or a comma; the other one then marks thousands. By default it is found from the values."`
	DateFormat   string            `weir:"date_format" doc:"day_first or month_first, for dates such as 01/03/2026, or a pattern such as %d.%m.%y %H:%M. By default the order is found from the values."`
	Encoding     string            `weir:"encoding" doc:"The encoding, such as windows-1252 or shift_jis, of text with no byte-order mark. UTF-8 by default."`
	Nulls        []string          `weir:"nulls" doc:"The words for null in csv and tsv, in columns of every type. By default they are NA, N/A, NULL, None and the like, and only outside text columns. A bare empty field is always null."`
	Follow       bool              `weir:"follow" doc:"Goes on reading for ever: lines that are added and files that appear, through rotation, compression, truncation and restarts. It is for local files of text."`
	AllowGaps    bool              `weir:"allow_gaps" doc:"With follow, goes on where the run would fail: after lines that were destroyed before they were read, and from the start of a file that has gone back."`
	Changes      source.Changes    `weir:"changes" doc:"Takes the records for changes to a table: Debezium's events, upserts by a key, or a log with the column _change, as write makes it. Files are then read one after another, in the order of their names."`
	source.Time

	Plugins Plugins
}

// Define implements [operator.Operator].
func (Read) Define() operator.Definition {
	return operator.Definition{
		Type: "read",
		Doc: "Reads rows from files, a pipe or standard input. " +
			"Each file is a split, whose rows keep their order though all cores decode it; " +
			"the columns of several files are matched by name. " +
			"A record that does not fit is rejected with its file and line, and a file that cannot be read to its end fails the run. " +
			"Columns that nothing reads are neither decoded nor checked. " +
			"A resumed run keeps the inferred schema, and refuses a file that was replaced or cut short; a pipe cannot be read again. " +
			"Rows from a pipe flow as they arrive, and a pipe counts as endless if it has a max_delay.",
		Outputs: operator.Out(),
	}
}

// input is what a read's path stands for: some files, or a pipe.
type input interface {
	// paths returns those of the files that there are now.
	paths() []string
	// formatName returns the format that the input's names stand for, or "".
	formatName() (string, error)
	// start returns the name and first bytes of the first stream.
	start() (name string, text []byte, err error)
	// sample gives visit chunks that stand for the input, or with headersOnly a chunk
	// of no rows for each header that can be had without waiting.
	sample(f namedFormat, headersOnly bool, visit func(format.Chunk) error) error
	// plan returns the source's plan, but for its New.
	plan(rules *source.Rules) operator.Plan
	// newScanner returns one partition's way to the chunks. With byTime, the splits are
	// kept level in event time.
	newScanner(c operator.Context, f format.Format, byTime bool) (scanner, error)
}

type namedFormat struct {
	format.Format
	name    string
	sniffed bool
}

// Outline implements [source.Outliner].
func (r Read) Outline(*operator.Typecheck) source.Outline {
	outline := source.Outline{Schema: r.Schema, Types: r.Types, Zone: r.Zone, RepeatedHour: r.RepeatedHour, Where: r.Where, Time: r.Time, Supply: source.Stored, Changes: r.Changes}
	switch {
	case r.Follow:
		outline.Supply = source.Endless
	case r.Path == "-" || r.IdleTimeout > 0: // that setting is the one sign of a named pipe
		outline.Supply = source.Piped
	}
	return outline
}

// Sample implements [source.Sampler].
func (r Read) Sample() (operator.Operator, error) {
	if info, err := os.Stat(r.Path); isStdin(r.Path) || err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return nil, errors.New("it reads a pipe, whose rows can be taken only once")
	}
	return r, nil
}

// Typecheck implements [operator.Operator].
func (r Read) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	r.Plugins = r.Plugins.With(tc)
	r = r.fitToChanges(tc)
	e := r.examine(tc)
	in, f, options := e.in, e.format, e.options
	rules := r.Changes.Check(tc, r.In(expr.Clock{Zone: options.Zone, RepeatedHour: options.RepeatedHour}), source.Records{Schema: options.Schema}, r.Where)
	if tc.Failed() {
		return operator.Plan{}, nil
	}
	plan := in.plan(rules)
	plan.Source.Skips = e.format.name == Parquet
	plan.Source.Parallel, plan.Source.Input = true, cmp.Or(plan.Source.Input, r.Path)
	rules.Qualify(&plan.Source)
	if f.sniffed {
		plan.Notes = []string{fmt.Sprintf("the input is read as %s, going by its first line; set format to be sure", f.name)}
	}
	if _, isPipe := in.(*pipe); !isPipe {
		plan.Datasets = r.Plugins.datasetAt(r.Path, false)
	}
	plan.Remember = r.remember(e.found)
	stored, _ := in.(files)
	output := cmp.Or(plan.Then, &plan).Outputs[0]
	e.size.estimate(stored, output.Schema, output.Facts)
	byTime := r.MaxDelay != nil && r.Changes.Form == "" // a log's files follow one another
	if plan.Source.Independent = tc.OnCluster() && len(stored) > 1; tc.OnCluster() {
		plan.Remember[listKey] = stored.list()
	}
	plan.New = func(ctx context.Context, c operator.Context) (operator.Instance, error) {
		in := in
		if plan.Source.Independent {
			in, c = stored.shareOf(c)
		}
		reader := newReader(c, r.Path, options, rules)
		if all, isStored := in.(files); isStored {
			if e.columnar != nil {
				return reader.ofColumns(all.readBy(ctx, c), e.columnar, rules.Wanted(), byTime)
			}
			in = all.readBy(ctx, c)
		}
		chunks, err := in.newScanner(c, f.Format, byTime)
		if err != nil {
			return operator.Instance{}, err
		}
		return reader.ofText(chunks, f.Format, !plan.Source.Endless && plan.Source.Replays)
	}
	return plan, nil
}

// fitToChanges fills in what the setting changes implies.
func (r Read) fitToChanges(tc *operator.Typecheck) Read {
	if r.Schema = r.Changes.Records(r.Schema); r.Changes.Form != source.Debezium {
		return r
	}
	if r.Format = cmp.Or(r.Format, JSONL); r.Format != JSONL && r.Format != JSON || r.Pattern != "" {
		tc.Report("changes", errors.New("the events are JSON, so leave format and pattern out"))
	}
	return r
}

func (r Read) findInput(tc *operator.Typecheck) (input, error) {
	resumes := tc.Remembered["settings"] == r.shaping()
	if r.Follow {
		return r.findFollowed(resumes)
	}
	if r.AllowGaps {
		tc.Report("allow_gaps", errors.New("it is for follow"))
	}
	in, err := findInput(tc, r.Path, r.Plugins)
	if table := (*tableError)(nil); errors.As(err, &table) && resumes && len(in.paths()) > 0 {
		err = nil // a run that has begun to read them goes on
	}
	if err != nil || !tc.OnCluster() {
		return in, err
	}
	return onCluster(tc, in)
}

func (r Read) decodeOptions(tc *operator.Typecheck) format.DecodeOptions {
	options := CheckSpelling(tc, r.Decimal, r.DateFormat, r.Zone)
	options.Schema, options.Inferred, options.RepeatedHour = r.Schema, r.Schema == nil, r.RepeatedHour
	switch {
	case r.Schema != nil && r.Schema.Len() == 0:
		tc.Report("schema", errors.New("it has no columns; leave it out to have them inferred"))
	case r.Schema != nil && r.Types != nil:
		tc.Report("types", errors.New("it guides inference, so it cannot go with schema"))
	case r.Types != nil:
		options.Fixed = r.Types.Fields()
	}
	return options
}

// CheckSpelling reports mistakes in the settings decimal, date_format and zone, and returns the options that they stand for.
func CheckSpelling(tc *operator.Typecheck, decimal, dateFormat, zone string) (options format.DecodeOptions) {
	switch decimal {
	case "":
	case ".", ",":
		options.Notation.Decimal = decimal[0]
	default:
		tc.Report("decimal", errors.New(`it must be "." or ","`))
	}
	if !tc.Report("date_format", csv.CheckDates(dateFormat)) {
		options.Notation.Dates = dateFormat
	}
	if zone != "" {
		var err error
		options.Zone, err = text.Zone(zone)
		tc.Report("zone", err)
	}
	return options
}

// findFormat returns no Format after reporting a mistake.
func (r Read) findFormat(tc *operator.Typecheck, e *examined) namedFormat {
	var saved format.Saved
	if r.Encoding != "" {
		var err error
		if saved.Encoding, err = format.EncodingNamed(r.Encoding); tc.Report("encoding", err) {
			return namedFormat{}
		}
	}
	if r.Skip != nil {
		if saved.Skip = *r.Skip; saved.Skip < 0 {
			tc.Report("skip", errors.New("it cannot be negative"))
		}
	}
	f := r.chooseFormat(tc, e, saved)
	if json, isJSON := f.Format.(jsonl.Format); isJSON && r.Changes.Form == source.Debezium {
		f.Format = debezium.Format{Format: json}
	}
	if saved.Format = f.Format; f.Format != nil {
		f.Format = saved
	}
	return f
}

func (r Read) dialect() dialect {
	return dialect{csv.Options{Nulls: r.Nulls, Header: r.Header, Quote: r.Quote, Escape: r.Escape, Comment: r.Comment}, r.Delimiter, r.Decimal}
}

func (r Read) chooseFormat(tc *operator.Typecheck, e *examined, saved format.Saved) namedFormat {
	if r.Pattern != "" {
		return r.patternFormat(tc)
	}
	in, sniffed, dialect := e.in, e.found.format, r.dialect()
	dialect.FindTitle, dialect.FindDialect, dialect.Optional = r.Skip == nil, !e.found.firstRelease, e.options.Optional
	if r.Schema != nil {
		dialect.Declared = r.Schema.Names()
	} else if e.found.firstRelease && e.found.schema != nil {
		dialect.Declared = e.found.schema.Names() // which mark the header that it took
	}
	f := namedFormat{name: cmp.Or(sniffed, string(r.Format)), sniffed: sniffed != ""}
	if f.name == "" {
		byName, err := in.formatName()
		if tc.Report("path", err) {
			return f
		}
		f.name = cmp.Or(byName, dialect.impliedFormat())
	}
	if f.name == "" {
		name, start, err := in.start()
		if tc.Report("path", err) {
			return f
		}
		if f.name, f.sniffed = sniffFormat(start, saved), true; f.name == "" {
			tc.Report("path", formatUnknown(name, r.Format.Choices()))
			return f
		}
	}
	f.Format = dialect.newFormat(tc, f.name)
	return f
}

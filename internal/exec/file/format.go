package file

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/exec/file/fileio"
	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/csv"
	"github.com/weirstream/weir/internal/format/jsonl"
	"github.com/weirstream/weir/internal/format/lines"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple/suggest"
)

// ReadFormat names a format that can be read.
type ReadFormat string

// WriteFormat names a format that can be written.
type WriteFormat string

// The formats. Table can only be written, and JSON only read.
const (
	CSV   = "csv"
	TSV   = "tsv"
	JSONL = "jsonl"
	JSON  = "json"
	Lines = "lines"
	Table = "table"
)

// Choices lists the formats, for package setting.
func (ReadFormat) Choices() []string {
	return []string{CSV, TSV, JSONL, JSON, Lines, Parquet, Arrow, Avro, Protobuf}
}

// Choices lists the formats, for package setting.
func (WriteFormat) Choices() []string {
	return []string{CSV, TSV, JSONL, Lines, Parquet, Arrow, Avro, Protobuf, Table}
}

var formatByExtension = map[string]string{
	".csv": CSV, ".tsv": TSV, ".tab": TSV, ".jsonl": JSONL, ".ndjson": JSONL, ".json": JSONL, ".log": Lines,
	".parquet": Parquet, ".arrow": Arrow, ".feather": Arrow, ".ipc": Arrow, ".avro": Avro, ".protobuf": Protobuf, ".pb": Protobuf,
}

// FormatOf returns the format that a file's name stands for, or "".
func FormatOf(path string) string { return formatByExtension[fileio.Extension(fileio.PlainName(path))] }

var rotation = regexp.MustCompile(`[-._][-._\d]*\d$`)

// unrotated returns a name without the number or date that rotation adds, as in app.log.2.gz.
func unrotated(path string) string { return rotation.ReplaceAllString(fileio.PlainName(path), "") }

// checkChoice takes an empty name for one that is not set.
func checkChoice(kind, name string, choices []string) error {
	if name == "" || slices.Contains(choices, name) {
		return nil
	}
	return suggest.Unknown(kind, name, choices)
}

func formatUnknown(name string, choices []string) error {
	return fmt.Errorf("the format of %s cannot be told; set format to one of %s", name, strings.Join(choices, ", "))
}

// firstLine returns the first line of text that is not blank, and what follows it.
func firstLine(text []byte) (line, rest []byte, whole bool) {
	return bytes.Cut(bytes.TrimLeft(text, "\ufeff \r\n\x00"), []byte{'\n'})
}

// sniffFormat returns the format that the start of a stream looks like, or "".
func sniffFormat(start []byte, saved format.Saved) string {
	start, _ = io.ReadAll(format.Text(bytes.NewReader(start), saved.Encoding)) // bytes in memory cannot fail
	for range min(saved.Skip, len(start)) {
		_, start, _ = bytes.Cut(start, []byte{'\n'})
	}
	line, rest, _ := firstLine(start)
	for bytes.HasPrefix(line, []byte("# ")) && len(bytes.TrimSpace(rest)) > 0 {
		line, rest, _ = firstLine(rest)
	}
	switch {
	case len(line) == 0 || line[0] == '{' || jsonl.StartsArray(line):
		return JSONL
	case bytes.Count(line, []byte{'\t'}) > bytes.Count(line, []byte{','}):
		return TSV
	case bytes.ContainsAny(line, ",;|\x01"):
		return CSV
	default:
		return ""
	}
}

// dialect is the settings of delimited text.
type dialect struct {
	csv.Options        // but for the delimiter
	delimiter, decimal string
}

var usualDelimiter = map[string]string{CSV: ",", TSV: "\t"}

// impliedFormat returns the format that the dialect is for, if any of it is set.
func (d dialect) impliedFormat() string {
	if d.delimiter != "" {
		return CSV
	}
	return ""
}

// newFormat returns the named format, or nil after reporting a mistake.
func (d dialect) newFormat(tc *operator.Typecheck, name string) format.Format {
	if usual, ok := usualDelimiter[name]; ok {
		return d.delimited(tc, usual)
	}
	d.refuse(tc, name)
	if name == Lines {
		return lines.Format{}
	}
	return jsonl.Format{AnyLayout: name == JSON}
}

// refuse reports what is set, for a format that is not delimited.
func (d dialect) refuse(tc *operator.Typecheck, name string) {
	for _, setting := range d.given() {
		tc.Report(setting, fmt.Errorf("it is for csv and tsv, but the format is %s", name))
	}
}

// given returns the names of the settings that are set.
func (d dialect) given() (settings []string) {
	note := func(setting string, isSet bool) {
		if isSet {
			settings = append(settings, setting)
		}
	}
	note("delimiter", d.delimiter != "")
	note("nulls", d.Nulls != nil)
	note("header", d.Header != nil)
	note("decimal", d.decimal != "")
	note("quote", d.Quote != nil)
	note("escape", d.Escape != "")
	note("comment", d.Comment != nil)
	return settings
}

func (d dialect) delimited(tc *operator.Typecheck, usual string) format.Format {
	delimiter := cmp.Or(d.delimiter, usual)
	if delimiter == `\t` { // YAML reads this as a tab only in double quotes
		delimiter = "\t"
	}
	if len(delimiter) != 1 {
		tc.Report("delimiter", errors.New(`it must be one ASCII character, such as ";", "|" or "\t"`))
		return nil
	}
	d.Delimiter, d.FindDelimiter = delimiter[0], d.delimiter == ""
	delimited, err := csv.New(d.Options)
	if tc.Report("delimiter", err) {
		return nil
	}
	return delimited
}

// Package formattest holds what the tests of all formats share.
package formattest

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// Main runs tests with a fixed seed, unless -rapid.seed gives another.
func Main(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "500"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}

// Job is some files to read. Schema and Types are as for [tuple.ParseSchema].
type Job struct {
	Files  []string
	Schema string // inferred if empty
	Types  string
	Used   []bool
	Sample string // if set, inference sees this instead of Files
	Stored bool   // the layout may be other than the first lines of a live stream show
}

// Result is all that reading gave.
type Result struct {
	Schema string
	Rows   []string // as JSON
	Places []string // of the rows, as "line: text"
	Bad    []string // as "line: message"
	Err    string
}

// Read does the job in chunks of several sizes, and demands one result.
func Read(t rapid.TB, f format.Format, job Job) Result {
	t.Helper()
	whole := read(f, job, format.ChunkOptions{Size: 64 << 10})
	for _, options := range []format.ChunkOptions{{Size: 1}, {Size: 7 + len(job.Files[0])%90}, {Size: 32, Live: true}} {
		if options.Live && job.Stored {
			continue
		}
		if cut := read(f, job, options); !reflect.DeepEqual(cut, whole) {
			t.Fatalf("reading %q\nwhole gives %q\n%+v gives %q", job.Files, whole, options, cut)
		}
	}
	return whole
}

func read(f format.Format, job Job, chunking format.ChunkOptions) (result Result) {
	options, err := decodeOptions(f, job, chunking)
	if err != nil {
		return Result{Err: err.Error()}
	}
	decoder, err := f.NewDecoder(options)
	if err != nil {
		return Result{Err: err.Error()}
	}
	result.Schema = options.Schema.String()
	batch := tuple.NewPrunedBatch(options.Schema, job.Used)
	err = eachChunk(f, job.Files, chunking, func(chunk format.Chunk) error {
		bad, err := decoder.Decode(chunk, batch)
		for _, record := range bad {
			result.Bad = append(result.Bad, fmt.Sprintf("%d: %s", record.Line, record.Message()))
		}
		for _, column := range batch.Columns {
			if column != nil && column.Len() != batch.Len {
				panic(fmt.Sprintf("a column has %d rows in a batch of %d", column.Len(), batch.Len))
			}
		}
		for row := range batch.Len {
			line, raw := decoder.Locate(row)
			result.Places = append(result.Places, fmt.Sprintf("%d: %s", line, raw))
		}
		result.Rows = append(result.Rows, Rows(batch)...)
		return err
	})
	if err != nil {
		result.Err = err.Error()
	}
	return result
}

func decodeOptions(f format.Format, job Job, chunking format.ChunkOptions) (options format.DecodeOptions, err error) {
	if job.Schema != "" {
		return format.DecodeOptions{Schema: tuple.MustSchema(job.Schema), Used: job.Used}, nil
	}
	options = format.DecodeOptions{Used: job.Used, Inferred: true, Fixed: tuple.MustSchema(job.Types).Fields()}
	if job.Sample != "" {
		job.Files = []string{job.Sample}
	}
	inferrer := f.NewInferrer(options)
	err = eachChunk(f, job.Files, chunking, func(chunk format.Chunk) error {
		inferrer.Add(chunk)
		return nil
	})
	if err == nil {
		options.Schema, err = inferrer.Schema()
	}
	if err == nil {
		options.Notation, err = inferrer.Notation()
	}
	return options, err
}

func eachChunk(f format.Format, files []string, options format.ChunkOptions, visit func(format.Chunk) error) error {
	for _, file := range files {
		var r io.Reader = strings.NewReader(file)
		if options.Live {
			r = iotest.OneByteReader(r)
		}
		chunker := format.NewChunker(r, f, options)
		header, err := chunker.Header()
		for chunk := (format.Chunk{Header: header}); err == nil; {
			if err = visit(chunk); err == nil {
				chunk, err = chunker.Next(chunk.Data)
			}
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
	return nil
}

// Rows returns each row of batch as JSON.
func Rows(batch *tuple.Batch) (rows []string) {
	for row := range batch.Len {
		rows = append(rows, string(text.AppendRowJSON(nil, batch.Row(row))))
	}
	return rows
}

// Write returns batch as a whole file.
func Write(t rapid.TB, f format.Format, batch *tuple.Batch) string {
	t.Helper()
	encoder, err := f.NewEncoder(batch.Schema)
	if err != nil {
		t.Fatal(err)
	}
	records := tuple.NewVector(tuple.Bytes)
	encoder.Encode(records, batch)
	file := encoder.AppendHeader(nil)
	for row := range batch.Len {
		file = append(file, records.BytesAt(row)...)
	}
	return string(file)
}

// Case is a job with what it should give. Each of Bad, and Err, is a part of the
// real message. An empty WantSchema is not compared.
type Case struct {
	Job
	WantSchema string
	Rows, Bad  []string
	Err        string
}

// Run runs each case as a subtest.
func Run(t *testing.T, f format.Format, cases map[string]Case) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			got := Read(t, f, c.Job)
			ok := reflect.DeepEqual(got.Rows, c.Rows) && (c.WantSchema == "" || got.Schema == c.WantSchema) &&
				strings.Contains(got.Err, c.Err) && (got.Err == "") == (c.Err == "") && len(got.Bad) == len(c.Bad)
			for i := 0; ok && i < len(c.Bad); i++ {
				ok = strings.Contains(got.Bad[i], c.Bad[i])
			}
			if !ok {
				t.Errorf("got  %s %#.300q %#q %q\nwant %s %#.300q %#q %q", got.Schema, got.Rows, got.Bad, got.Err, c.WantSchema, c.Rows, c.Bad, c.Err)
			}
		})
	}
}

// File is the job of reading one file with inference.
func File(content string) Job { return Job{Files: []string{content}} }

// Declared is the job of reading one file with a schema.
func Declared(schema, content string) Job { return Job{Files: []string{content}, Schema: schema} }

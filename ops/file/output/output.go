// Package output puts records into files exactly once. It has two mechanisms.
//
// A staged file is written under a hidden name and renamed when it is complete and a
// checkpoint covers it. Its state is that name and a length. [Whole] makes one such
// file, and [Rolling] many. For a bucket, publishing an upload stands in for the rename.
//
// A [Growing] file is visible all along. Its state is the bytes that it may not have
// yet, which a commit writes at their recorded offset.
//
// A run that has lost its lease may wake at any point. It can then only write hidden
// files of its own, repeat bytes that are in place, or try a rename that has one winner.
package output

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"

	"github.com/weirstream/weir/internal/exec/file/fileio"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/storage"
	"github.com/weirstream/weir/tuple"
)

// The schemas of the batches that a [Sink] takes. A record is a row's text with its line
// end, and its folder is a path below that of [Rolling], with a slash at the end.
var (
	Records          = tuple.MustSchema("record: bytes")
	RecordsByFolders = tuple.MustSchema("record: bytes, folder: bytes")
)

// Text returns the records of a batch, end to end.
func Text(b *tuple.Batch) []byte { return span(b.Columns[0], 0, b.Len) }

func span(v *tuple.Vector, from, to int) []byte { return v.Data[v.Offsets[from]:v.Offsets[to]] }

// Location is a key, prefix or pattern in a bucket.
type Location struct {
	Bucket storage.Bucket
	Root   string // the bucket's URL, with a slash at the end and no options
	Key    string
}

func (l Location) String() string { return l.Root + l.Key }

// File describes what is written.
type File struct {
	Path string
	// Remote, if set, is where Path leads. It is not for a [Growing] file.
	Remote *Location
	Header []byte
	// Meaning says in words what must stay the same for the file to be continued.
	Meaning string
	// Layout is whatever else must stay the same within one of several files.
	Layout string
	// Compression is .gz or .zst. With any other extension, or none, the text is plain.
	Compression string
	// Seal is set for formats that cannot be continued, and so not for a [Growing] file.
	Seal Seal
}

// form is the same for files whose records can be mixed.
func (f File) form() string { return f.Meaning + "\n" + f.Layout }

// Seal makes a staged file of its header and records, once they are complete. It holds no
// more than about room bytes of rows at once, unless that is 0.
type Seal func(file io.Writer, records io.Reader, room int) error

// Sink is the state and the instances of an operator's step that has one partition.
type Sink struct {
	State state.Spec
	New   func(context.Context, operator.Context) (operator.Instance, error)
}

// writer is the work of one attempt at a run. It outlives instances, so that a restart
// of the operator, even one that discards its state, loses and repeats nothing.
type writer[S any] interface {
	// hooks returns the callbacks of a new instance.
	hooks(c operator.Context) (operator.Instance, error)
	// save returns a state that is enough to go on from, or nil if none is needed.
	save() (*S, error)
	size() int
	io.Closer
}

// newSink's open is given the state of the checkpoint that is restored, or nil.
func newSink[S any](name, meaning string, open func(context.Context, operator.Context, *S) (writer[S], error)) (Sink, error) {
	codec, err := tuple.NewCodec[S]()
	if err != nil {
		return Sink{}, err
	}
	spec := state.Spec{Name: name, Schema: codec.Schema(), Meaning: meaning}
	return Sink{spec, func(ctx context.Context, c operator.Context) (operator.Instance, error) {
		held := &holder[S]{codec: codec}
		if c.Store().Bind(name, held); c.Recovery().Standby || held.err != nil {
			return operator.Instance{}, held.err
		}
		current, err := operator.Session(c, func() (*attempt[S], error) { return new(attempt[S]), nil })
		if err != nil {
			return operator.Instance{}, err
		}
		if epoch := c.Recovery().Epoch; current.writer == nil || current.epoch != epoch {
			if err := current.Close(); err != nil {
				return operator.Instance{}, err
			}
			opened, err := open(ctx, c, held.loaded)
			if err != nil {
				return operator.Instance{}, cmp.Or(ctx.Err(), err)
			}
			current.writer, current.epoch = opened, epoch
		}
		held.writer, held.loaded = current.writer, nil
		return current.writer.hooks(c)
	}}, nil
}

// migration returns the [state.Spec.Migrate] of a writer whose state the first release saved as a
// First. It takes the state of any meaning that fits.
func migration[First, S any](fits func(meaning string) bool, convert func(first First, meaning string) S) func(_, saved state.Spec) *state.Migration {
	return func(_, saved state.Spec) *state.Migration {
		from, _ := tuple.NewCodec[First]()
		to, _ := tuple.NewCodec[S]()
		switch {
		case from == nil || to == nil || !fits(saved.Meaning):
			return nil
		case saved.Schema.Equal(to.Schema()):
			return &state.Migration{}
		case !saved.Schema.Equal(from.Schema()):
			return nil
		}
		return &state.Migration{Convert: func(rows *tuple.Batch) (*tuple.Batch, error) {
			var first First
			if err := from.Decode(rows.Row(0), &first); err != nil {
				return nil, err
			}
			converted := tuple.NewBatch(to.Schema())
			return converted, to.Append(converted, new(convert(first, saved.Meaning)))
		}}
	}
}

// attempt is the session's hold on the writer of the latest epoch.
type attempt[S any] struct {
	writer writer[S]
	epoch  uint64
}

func (a *attempt[S]) Close() error {
	ended := a.writer
	if a.writer = nil; ended == nil {
		return nil
	}
	return ended.Close()
}

// holder is the [state.Holder] of a writer.
type holder[S any] struct {
	codec  *tuple.Codec[S]
	loaded *S
	err    error     // in loading it
	writer writer[S] // nil in a standby
}

func (h *holder[S]) Load(rows *tuple.Batch) error {
	h.loaded = new(S)
	h.err = h.codec.Decode(rows.Row(0), h.loaded)
	return h.err
}

func (h *holder[S]) Save() iter.Seq2[*tuple.Batch, error] {
	return func(yield func(*tuple.Batch, error) bool) {
		rows, saved := tuple.NewBatch(h.codec.Schema()), h.loaded
		var err error
		if h.writer != nil {
			saved, err = h.writer.save()
		}
		if err == nil && saved != nil {
			err = h.codec.Append(rows, saved)
		}
		yield(rows, err)
	}
}

func (h *holder[S]) Size() int {
	if h.writer == nil {
		return 0
	}
	return h.writer.size()
}

// noState is the [state.Holder] of an instance that has nothing to save.
type noState struct{}

func (noState) Load(*tuple.Batch) error              { return nil }
func (noState) Size() int                            { return 0 }
func (noState) Save() iter.Seq2[*tuple.Batch, error] { return func(func(*tuple.Batch, error) bool) {} }

// packer turns text into the bytes of a file. Each call makes a whole member of an
// archive, so that the file can be read, or continued, after any of them.
type packer struct {
	compressor fileio.Compressor // nil for plain text
	member     bytes.Buffer
}

func (f File) newPacker() (p *packer, err error) {
	if p = new(packer); fileio.IsArchive(f.Compression) {
		p.compressor, err = fileio.Compress(f.Compression, io.Discard)
	}
	return p, err
}

// pack's result is valid until the next call.
func (p *packer) pack(text []byte) ([]byte, error) {
	if p.compressor == nil {
		return text, nil
	}
	p.member.Reset()
	p.compressor.Reset(&p.member)
	if _, err := p.compressor.Write(text); err != nil {
		return nil, err
	}
	err := p.compressor.Close()
	return p.member.Bytes(), err
}

// step is how much text is worth packing and writing at once.
func (p *packer) step() int {
	if p.compressor == nil {
		return 64 << 10
	}
	return 4 << 20
}

// refusal is the error for files that do not fit the checkpoint. It ends with the ways on.
func refusal(operatorName, problem, repair string) error {
	return fmt.Errorf("%s; %s, or go on without what was written so far with --drop-state %q, or start over with --fresh",
		problem, repair, operatorName)
}

func hook(f func() error) operator.Hook { return func(context.Context) error { return f() } }

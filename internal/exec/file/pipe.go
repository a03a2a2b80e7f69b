package file

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/weirstream/weir/internal/exec/file/fileio"
	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/background"
	"github.com/weirstream/weir/ops/source"
)

// chunksAhead is how many chunks of a pipe may wait to be decoded.
const chunksAhead = 4

// pipe is an input that can be read only once, and may be silent for any time:
// standard input, a named pipe or a device.
type pipe struct {
	name  string
	stdin *bufio.Reader // nil unless that is what it is

	text io.Reader // nil until it is opened
	file *os.File
	head *head // nil until it is looked at
}

func stdinPipe(stdin *bufio.Reader) (input, error) {
	if stdin == nil {
		return nil, errors.New("this pipeline has no standard input")
	}
	return &pipe{name: "stdin", stdin: stdin, text: stdin}, nil
}

// open waits, for a named pipe, until something opens the other end.
func (p *pipe) open() (err error) {
	if p.text != nil {
		return nil
	}
	if p.file, err = os.Open(p.name); err != nil {
		return err
	}
	text, err := fileio.Decompress(p.name, p.file)
	if err != nil {
		return errors.Join(err, p.file.Close())
	}
	p.text = text
	return nil
}

// peek returns the pipe's first rows, and leaves them to be read.
func (p *pipe) peek() (*head, error) {
	if p.head != nil {
		return p.head, nil
	}
	if err := p.open(); err != nil {
		return nil, err
	}
	if p.stdin == nil {
		p.head, p.text = readHead(p.text)
		return p.head, nil
	}
	// Stdin's own Peek cannot be given up when the pipe falls silent. So its reader is
	// taken over, and the head is put back in front of it, for whoever reads it next.
	taken := *p.stdin
	head, whole := readHead(&taken)
	p.head, *p.stdin = head, *bufio.NewReader(whole)
	return head, nil
}

// hasEnded reports whether the head is all of the pipe.
func (p *pipe) hasEnded() bool { return p.head != nil && errors.Is(p.head.end, io.EOF) }

func (p *pipe) paths() []string { return nil }

func (p *pipe) formatName() (string, error) { return FormatOf(p.name), nil }

func (p *pipe) start() (name string, text []byte, err error) {
	head, err := p.peek()
	if err != nil {
		return "", nil, fileio.Named(p.name, err)
	}
	return p.name, head.text, nil
}

func (p *pipe) sample(f namedFormat, headersOnly bool, visit func(format.Chunk) error) error {
	if headersOnly && p.head == nil {
		return nil
	}
	head, err := p.peek()
	if err == nil {
		err = head.sample(f.Format, headersOnly, visit)
	}
	return fileio.Named(p.name, err)
}

func (h *head) sample(f format.Format, headersOnly bool, visit func(format.Chunk) error) error {
	text := io.MultiReader(bytes.NewReader(h.text), &remainder{err: cmp.Or(h.end, errHeadEnds)})
	chunker := format.NewChunker(text, f, format.ChunkOptions{})
	header, err := chunker.Header()
	for chunk := (format.Chunk{Header: header}); err == nil; chunk, err = chunker.Next(chunk.Data) {
		if err := visit(chunk); err != nil || headersOnly {
			return err
		}
	}
	// Damage after the header is left to fail the run.
	if header != nil || errors.Is(err, errHeadEnds) {
		return nil
	}
	return err
}

func (p *pipe) plan(rules *source.Rules) operator.Plan {
	plan := rules.Plan(source.Piped)
	plan.Exclusive, plan.Pinned = []string{p.name}, true
	return plan
}

// pipeScan is what the partitions that read a pipe share, through restarts.
type pipeScan struct {
	mu    sync.Mutex  // under which a partition takes a chunk and claims its place
	spare chan []byte // takes the memory of decoded chunks back to the pipe's goroutine
}

type pipeScanner struct {
	*pipeScan
	name  string
	feed  *background.Feed[format.Chunk]
	split operator.Split
}

func (p *pipe) newScanner(c operator.Context, f format.Format, _ bool) (scanner, error) {
	scan, err := operator.Session(c, func() (*pipeScan, error) { return &pipeScan{spare: make(chan []byte, chunksAhead)}, nil })
	if err != nil {
		return nil, err
	}
	s := &pipeScanner{pipeScan: scan, name: p.name, split: c.Split(p.name)}
	options := format.ChunkOptions{Size: chunkSize(c), Live: true}
	s.feed, err = background.OpenFeed(c, chunksAhead, func(ctx context.Context, yield func(format.Chunk) bool) error {
		return fileio.Named(p.name, p.produce(ctx, f, options, s.spare, yield))
	})
	return s, err
}

func (p *pipe) produce(ctx context.Context, f format.Format, options format.ChunkOptions, spare <-chan []byte, yield func(format.Chunk) bool) error {
	if err := p.open(); err != nil {
		return err
	}
	if p.file != nil {
		// This also ends a read that is waiting when the run does.
		context.AfterFunc(ctx, func() { _ = p.file.Close() })
	}
	chunker := format.NewChunker(p.text, f, options)
	for {
		var buf []byte
		select {
		case buf = <-spare:
		default:
		}
		chunk, err := chunker.Next(buf)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil || !yield(chunk) {
			return err
		}
	}
}

func (s *pipeScanner) Next(_ operator.Context, buf []byte) (claimedChunk, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.split.Finished() {
		return claimedChunk{}, io.EOF
	}
	chunk, err := s.feed.Next()
	if errors.Is(err, io.EOF) {
		s.split.Finish()
	}
	if err != nil {
		return claimedChunk{}, err
	}
	select {
	case s.spare <- buf:
	default:
	}
	return claimedChunk{Chunk: chunk, Path: s.name, Place: s.split.Claim(nil)}, nil
}

package file

import (
	"cmp"
	"container/heap"
	"errors"
	"io"
	"slices"

	"github.com/weirstream/weir/internal/exec/file/fileio"
	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/operator"
)

// textScan is the reading of text files, which the partitions share.
type textScan struct {
	fileQueue
	format    format.Format
	chunkSize int
	resumable bool // positions identify their files

	open     []*cursor // the least recently read first
	position []byte
}

// textFile is one that a scan has open.
type textFile struct {
	*openedFile
	chunker *format.Chunker
	from    int64 // the offset at which it was opened
}

// keepsTurn holds for an archive until it has been read as far again as where it was opened.
// Reopening one means decompressing it from its start, and this keeps the total linear.
func (f *textFile) keepsTurn() bool { return f.compressed && f.text.Offset < 2*f.from }

func (all files) newScanner(c operator.Context, f format.Format, byTime bool) (scanner, error) {
	return operator.Shared(c, func() (*textScan, error) {
		s := &textScan{format: f, chunkSize: chunkSize(c), resumable: c.Recovery().Enabled}
		return s, s.start(c, all, byTime)
	})
}

func (s *textScan) Next(c operator.Context, buf []byte) (claimedChunk, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.failure == nil && len(s.waiting) > 0 {
		file := s.pick(c)
		chunk, err := s.cut(c, file, buf)
		end := position{Position: chunk.End}
		if err == nil && s.resumable {
			end, err = file.text.identify(chunk)
		}
		switch {
		case errors.Is(err, io.EOF):
			s.end(c, file)
		case err != nil:
			s.failure = fileio.Named(file.path, err)
		default:
			return s.claim(c, file, chunk, end), nil
		}
	}
	return claimedChunk{}, cmp.Or(s.failure, io.EOF)
}

func (s *textScan) cut(c operator.Context, file *cursor, buf []byte) (format.Chunk, error) {
	if file.text == nil {
		if err := s.reopen(c, file); err != nil {
			return format.Chunk{}, err
		}
	}
	s.open = append(s.withoutOpen(file), file)
	return file.text.chunker.Next(buf)
}

func (s *textScan) reopen(c operator.Context, file *cursor) error {
	from, err := decodePosition(c.Split(file.path).Position())
	if err != nil {
		return err
	}
	if len(s.open) == maxOpenFiles {
		s.release(s.open[0])
	}
	opened, err := openFile(file.storedFile)
	if err != nil {
		return err
	}
	chunker := format.NewChunker(opened, s.format, format.ChunkOptions{Size: s.chunkSize})
	file.text, s.open = &textFile{opened, chunker, from.Offset}, append(s.open, file)
	return chunker.SkipTo(from.Position)
}

func (s *textScan) claim(c operator.Context, file *cursor, chunk format.Chunk, end position) claimedChunk {
	s.position = end.appendTo(s.position[:0])
	claimed := claimedChunk{Chunk: chunk, Path: file.path, Place: c.Split(file.path).Claim(s.position)}
	if file.text.endsAt(chunk) {
		s.end(c, file)
	} else {
		s.count(c, file, min(file.text.disk.Offset, file.size))
	}
	return claimed
}

// end is for the file that pick returned.
func (s *textScan) end(c operator.Context, file *cursor) {
	s.finish(c, file)
	s.release(file)
	heap.Pop(&s.waiting)
}

func (s *textScan) release(file *cursor) {
	file.text.close()
	file.text, s.open = nil, s.withoutOpen(file)
}

func (s *textScan) withoutOpen(file *cursor) []*cursor {
	return slices.DeleteFunc(s.open, func(other *cursor) bool { return other == file })
}

// Close closes the files. The engine calls it when every partition has shut down.
func (s *textScan) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.open) > 0 {
		s.release(s.open[0])
	}
	return nil
}

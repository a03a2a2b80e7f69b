package spill

import (
	"iter"

	"github.com/weirstream/weir/tuple"
)

// Tape is a sequence of rows that is written block by block, and read in order. Its first
// blocks stay in memory while its space has room, and the rest go to a file.
type Tape struct {
	space *Space
	kept  []*tuple.Batch
	file  *blockFile // nil until it spills

	cursor
	headSize int // if the head came from the file
}

// cursor is how far a tape has been read.
type cursor struct {
	head     *tuple.Batch
	at       int // the first unread row of head
	nextKept int
	offset   int64 // of the next block in the file
	position int64
}

// NewTape returns an empty tape.
func (s *Space) NewTape() *Tape { return &Tape{space: s} }

// Append adds a copy of a block, which has the schema of the others. Blocks should be
// of about [Space.BlockSize].
func (t *Tape) Append(block *tuple.Batch) (err error) {
	if block.Len == 0 {
		return nil
	}
	if t.file == nil && t.space.held+block.Size() <= t.space.Share()/2 {
		kept := block.Clone()
		t.kept = append(t.kept, kept)
		t.space.held += kept.Size()
		return nil
	}
	if t.file == nil {
		if t.file, err = newBlockFile(block.Schema); err != nil {
			return err
		}
	}
	written, err := t.file.append(block)
	t.space.written += written
	return err
}

// Head returns the block that has the next unread row, and that row's place in it. The
// block is read-only, and nil at the end.
func (t *Tape) Head() (block *tuple.Batch, at int, err error) {
	switch {
	case t.head != nil:
	case t.nextKept < len(t.kept):
		t.head = t.kept[t.nextKept]
		t.nextKept++
	case t.file != nil && t.offset < t.file.size:
		if t.head, t.offset, err = t.file.read(t.offset); err != nil {
			return nil, 0, err
		}
		t.headSize = t.head.Size()
		t.space.held += t.headSize
	}
	return t.head, t.at, nil
}

// Skip moves past rows of the block that Head returned.
func (t *Tape) Skip(rows int) {
	t.position += int64(rows)
	if t.at += rows; t.at == t.head.Len {
		t.dropHead()
	}
}

func (t *Tape) dropHead() {
	t.space.held -= t.headSize
	t.head, t.at, t.headSize = nil, 0, 0
}

// MoveTo has reading go on after that many rows, or at the end if there are fewer.
func (t *Tape) MoveTo(position int64) error {
	if position < t.position {
		t.dropHead()
		t.cursor = cursor{}
	}
	for t.position < position {
		block, at, err := t.Head()
		if block == nil {
			return err
		}
		t.Skip(int(min(int64(block.Len-at), position-t.position)))
	}
	return nil
}

// Forget frees the blocks that have been read. The tape cannot be moved back afterwards.
func (t *Tape) Forget() {
	for t.nextKept > 0 && t.kept[0] != t.head {
		t.space.held -= t.kept[0].Size()
		t.kept[0], t.kept = nil, t.kept[1:]
		t.nextKept--
	}
}

// Unread yields copies of the rows that have not been read, and does not move the tape.
func (t *Tape) Unread() iter.Seq2[*tuple.Batch, error] { return t.from(t.cursor) }

// All yields copies of all rows, and does not move the tape.
func (t *Tape) All() iter.Seq2[*tuple.Batch, error] { return t.from(cursor{}) }

func (t *Tape) from(start cursor) iter.Seq2[*tuple.Batch, error] {
	return func(yield func(*tuple.Batch, error) bool) {
		reader := Tape{space: new(Space), kept: t.kept, file: t.file, cursor: start}
		for {
			block, at, err := reader.Head()
			if err != nil {
				yield(nil, err)
			}
			if block == nil {
				return
			}
			rows := block.Empty()
			rows.AppendRange(block, at, block.Len)
			if reader.Skip(rows.Len); !yield(rows, nil) {
				return
			}
		}
	}
}

// Close empties the tape, and frees its memory and its file.
func (t *Tape) Close() (err error) {
	t.dropHead()
	t.nextKept = len(t.kept)
	if t.Forget(); t.file != nil {
		err = t.file.close()
	}
	*t = Tape{space: t.space}
	return err
}

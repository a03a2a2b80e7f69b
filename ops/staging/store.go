package staging

import (
	"errors"
	"iter"

	"github.com/weirstream/weir/ops/spill"
	"github.com/weirstream/weir/tuple"
)

// store is the staged rows: a tape, and after it the block that is being filled.
type store struct {
	space *spill.Space
	tape  *spill.Tape
	tail  *tuple.Batch // nil until there are rows, which tell the columns
}

func newStore(space *spill.Space) *store { return &store{space: space, tape: space.NewTape()} }

func (s *store) add(b *tuple.Batch) error {
	if s.tail == nil {
		s.tail = b.Empty()
	}
	if s.tail.AppendRange(b, 0, b.Len); s.tail.Size() < s.space.BlockSize() {
		return nil
	}
	return s.flush()
}

func (s *store) flush() error {
	if s.tail == nil {
		return nil
	}
	defer s.tail.Reset()
	return s.tape.Append(s.tail)
}

// read returns some of the rows from a position on, at least one.
func (s *store) read(position int64, most int) (*tuple.Batch, error) {
	if err := errors.Join(s.flush(), s.tape.MoveTo(position)); err != nil {
		return nil, err
	}
	block, at, err := s.tape.Head()
	switch {
	case err != nil:
		return nil, err
	case block == nil:
		return nil, errors.New("some staged rows are missing")
	case at == 0 && block.Len <= most:
		return block, nil
	}
	rows := block.Empty()
	rows.AppendRange(block, at, min(at+most, block.Len))
	return rows, nil
}

func (s *store) Save() iter.Seq2[*tuple.Batch, error] {
	return func(yield func(*tuple.Batch, error) bool) {
		for rows, err := range s.tape.All() {
			if !yield(rows, err) {
				return
			}
		}
		if s.tail != nil && s.tail.Len > 0 {
			yield(s.tail.Clone(), nil)
		}
	}
}

func (s *store) Load(rows *tuple.Batch) error { return s.tape.Append(rows) }

func (s *store) Size() int {
	if s.tail == nil {
		return s.space.Size()
	}
	return s.space.Size() + s.tail.Size()
}

func (s *store) Close() error {
	s.tail = nil
	return s.tape.Close()
}

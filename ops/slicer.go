package ops

import (
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// slicer sends parts of input batches to an output that has the same columns.
type slicer struct {
	emitter operator.Emitter
	part    *tuple.Batch
}

func newSlicer(emitter operator.Emitter) slicer { return slicer{emitter, emitter.NewBatch(0)} }

// emit sends the rows from up to to, and copies them only if they are not the whole batch.
func (s slicer) emit(b *tuple.Batch, from, to int) error {
	switch to - from {
	case 0:
		return nil
	case b.Len:
		return s.emitter.Emit(0, b)
	}
	s.part.Reset()
	s.part.AppendRange(b, from, to)
	return s.emitter.Emit(0, s.part)
}

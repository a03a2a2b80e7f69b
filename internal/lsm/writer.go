package lsm

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/weirstream/weir/tuple"
)

// writer makes a run of records that come in order. After a failure it takes no more.
type writer struct {
	disk   *Disk
	layout Layout
	run    *Run
	err    error

	segment   *Segment // that is being written, or nil
	buffer    []byte   // its bytes that are not in its file
	pageStart int      // in the buffer
	last      []byte   // the latest key, which may lie in the buffer
	pages     *tuple.Batch
	earliest  []int64 // in the page, by clock
	filtered  []filterKey
	restarts  []byte // of the page
	inPage    int    // records
}

func newWriter(d *Disk, layout Layout) *writer {
	return &writer{
		disk: d, layout: layout, run: newRun(),
		pages: tuple.NewBatch(indexSchema(layout.Clocks)), earliest: slices.Repeat([]int64{Never}, layout.Clocks),
	}
}

func (w *writer) add(r *Record) {
	if w.err != nil {
		return
	}
	if w.segment == nil {
		w.segment = &Segment{First: bytes.Clone(r.Key), Latest: math.MinInt64}
		w.segment.hold(w.disk)
		w.run.Segments = append(w.run.Segments, w.segment)
	}
	s := w.segment
	if s.Records++; r.Kind == Delete {
		s.Deletes++
	} else if r.Kind == Merge {
		s.Operands++
	}
	if r.Kind != Delete && w.layout.Clocks > 0 {
		s.Latest = max(s.Latest, r.Time(0))
		for clock := range w.earliest {
			w.earliest[clock] = min(w.earliest[clock], r.Time(clock))
		}
	}
	if w.layout.Filtered {
		if k := w.layout.filterKey(r.Key); len(w.filtered) == 0 || k != w.filtered[len(w.filtered)-1] {
			w.filtered = append(w.filtered, k)
		}
	}
	if w.inPage++; w.inPage%restartEvery == 0 {
		w.restarts = binary.LittleEndian.AppendUint16(w.restarts, uint16(len(w.buffer)-w.pageStart))
	}
	buffer := binary.AppendUvarint(binary.AppendUvarint(w.buffer, uint64(len(r.Key))), uint64(len(r.Value))<<2|uint64(r.Kind))
	w.buffer = append(append(buffer, r.Key...), r.Value...)
	if w.last = w.buffer[len(buffer):][:len(r.Key)]; len(w.buffer)-w.pageStart < w.disk.pageSize {
		return
	}
	if w.endPage(); s.Length+int64(len(w.buffer)) >= int64(w.disk.segmentSize) {
		w.endSegment()
	} else if len(w.buffer) >= w.disk.bufferSize {
		w.writeOut()
	}
}

func (w *writer) endPage() {
	if len(w.buffer) == w.pageStart {
		return
	}
	s, columns := w.segment, w.pages.Columns
	columns[0].AppendBytes(w.last)
	w.last = columns[0].BytesAt(w.pages.Len)
	w.buffer = append(append(w.buffer, w.restarts...), byte(len(w.restarts)/2))
	w.restarts, w.inPage = w.restarts[:0], 0
	w.buffer = binary.LittleEndian.AppendUint64(w.buffer, pageChecksum(w.buffer[w.pageStart:], s.Length+int64(w.pageStart)))
	columns[1].Ints = append(columns[1].Ints, s.Length+int64(len(w.buffer)))
	for clock, t := range w.earliest {
		columns[2+clock].Ints, w.earliest[clock] = append(columns[2+clock].Ints, t), Never
	}
	w.pageStart, w.pages.Len = len(w.buffer), w.pages.Len+1
}

// endSegment adds the index. A segment that has never filled the buffer stays in memory.
func (w *writer) endSegment() {
	s := w.segment
	if s == nil || w.err != nil {
		return
	}
	w.endPage()
	s.Last = bytes.Clone(w.last)
	f := newFilter(make([]byte, (len(w.filtered)*filterBits+63)/64*8), w.layout, s)
	for _, k := range w.filtered {
		f.add(k)
	}
	w.buffer = tuple.AppendBatch(append(binary.AppendUvarint(w.buffer, uint64(len(f.words))), f.words...), w.pages)
	index := w.buffer[w.pageStart:]
	s.IndexLength, s.Checksum = int64(len(index)), checksumOf(index)
	for _, times := range w.pages.Columns[2:] {
		s.Earliest = append(s.Earliest, slices.Min(times.Ints))
	}
	if w.layout.Clocks == 0 {
		s.Latest = 0
	}
	if s.file == nil && len(w.buffer) <= w.disk.bufferSize {
		s.data, s.Length, w.buffer, w.pageStart = bytes.Clone(w.buffer), int64(len(w.buffer)), w.buffer[:0], 0
	} else {
		w.writeOut()
	}
	w.segment, w.filtered, w.last = nil, w.filtered[:0], s.Last
	w.pages.Reset()
}

func (w *writer) writeOut() {
	s := w.segment
	if w.err = w.disk.ctx.Err(); w.err != nil {
		return
	}
	var err error
	if s.file == nil {
		s.file, err = createTemporary()
	}
	if err == nil {
		_, err = s.file.Write(w.buffer)
	}
	if err != nil {
		w.err = temporaryError(err)
	}
	s.Length, w.buffer, w.pageStart = s.Length+int64(len(w.buffer)), w.buffer[:0], 0
}

// finish returns the run, which may be empty, and starts another.
func (w *writer) finish() (*Run, error) {
	w.endSegment()
	run := w.run
	if w.run, w.last = newRun(), nil; w.err != nil {
		run.release()
		return newRun(), w.err
	}
	return run, nil
}

// Builder adds records to a tree. They may come in any order, and of those with one key the
// last counts. The nearer to sorted they come, the fewer runs they make.
type Builder struct {
	*Batch
	tree   *Tree
	writer *writer
	order  Order
}

// Build starts adding records.
func (t *Tree) Build() *Builder {
	return &Builder{Batch: NewBatch(), tree: t, writer: newWriter(t.disk, t.Layout)}
}

// Cut writes the records so far.
func (b *Builder) Cut() error {
	if b.Len() == 0 {
		return b.writer.err
	}
	order := b.order.Of(&b.Keys)
	if bytes.Compare(b.Keys.BytesAt(int(order[0])), b.writer.last) <= 0 {
		if err := b.endRun(); err != nil {
			return err
		}
	}
	for i, place := range order {
		r := b.At(int(place))
		if i+1 == len(order) || b.Kinds[order[i+1]] == Merge || !bytes.Equal(r.Key, b.Keys.BytesAt(int(order[i+1]))) {
			b.writer.add(&r)
		}
	}
	b.Reset()
	return b.writer.err
}

func (b *Builder) endRun() error {
	run, err := b.writer.finish()
	if err != nil || len(run.Segments) == 0 {
		return err
	}
	b.tree.setRuns(append(b.tree.runs, run))
	return b.tree.Maintain()
}

// Close writes the rest, which the tree then has.
func (b *Builder) Close() error {
	_ = b.Cut() // the writer keeps its error
	return b.endRun()
}

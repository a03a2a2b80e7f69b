package lsm

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
)

// largeOperand is the size from which operands are not combined, so that a key whose state grows
// with its rows is never in memory all at once.
const largeOperand = 64 << 10

// merging is the work of one merge.
type merging struct {
	reader  *Reader
	writer  *writer
	combine Combiner // or nil

	// Records wait here until the operands among them have been combined.
	waiting          *Batch
	ends             []int // of the stretches of them that become one record
	length           int   // of the values in the last stretch
	operands, values *Batch
}

func (m *merging) run(ctx context.Context) (run *Run, err error) {
	defer func() {
		if recovered := recover(); recovered != nil { // a combiner runs users' code
			err = fmt.Errorf("merging state panicked with %v\n%s", recovered, debug.Stack())
		}
		m.writer.err = cmp.Or(m.writer.err, err, m.reader.Err())
		run, err = m.writer.finish()
		for i := 0; i < len(run.Segments) && err == nil; i++ {
			if d, s := m.writer.disk, run.Segments[i]; d.Upload != nil && s.data == nil {
				err = d.Upload(ctx, s)
			}
		}
	}()
	m.waiting, m.operands, m.values = NewBatch(), NewBatch(), NewBatch()
	m.reader.Range(nil, nil)
	for r, count := m.reader.Next(), 0; r != nil && err == nil; r, count = m.reader.Next(), count+1 {
		if m.combine == nil {
			m.writer.add(r)
		} else {
			err = m.add(r)
		}
		if count%1024 == 0 {
			err = cmp.Or(err, m.writer.err, ctx.Err())
		}
	}
	return nil, cmp.Or(err, m.writeWaiting())
}

func (m *merging) add(r *Record) error {
	last := m.waiting.Len() - 1
	if last >= 0 && r.Kind == Merge && m.waiting.Kinds[last] != Delete && m.length+len(r.Value) < largeOperand && bytes.Equal(r.Key, m.waiting.Keys.BytesAt(last)) {
		m.waiting.Add(r)
		m.ends[len(m.ends)-1], m.length = last+2, m.length+len(r.Value)
		return nil
	}
	if m.waiting.Size() >= m.writer.disk.bufferSize {
		if err := m.writeWaiting(); err != nil {
			return err
		}
	}
	m.waiting.Add(r)
	m.ends, m.length = append(m.ends, m.waiting.Len()), len(r.Value)
	return nil
}

func (m *merging) writeWaiting() error {
	m.operands.Reset()
	m.values.Reset()
	var combined []int
	start := 0
	for _, end := range m.ends {
		for i := start; i < end && end-start > 1; i++ {
			m.operands.Add(new(m.waiting.At(i)))
		}
		if end-start > 1 {
			combined = append(combined, m.operands.Len())
		}
		start = end
	}
	if len(combined) > 0 {
		if err := m.combine(m.operands, combined, m.values); err != nil {
			return err
		}
	}
	start, next := 0, 0
	for _, end := range m.ends {
		r, isVoid := m.waiting.At(start), false
		if end-start > 1 {
			r.Value, isVoid, next = m.values.Values.BytesAt(next), m.values.Kinds[next] == Delete, next+1
		}
		if start = end; !isVoid {
			m.writer.add(&r)
		} else if r.Kind == Put && m.reader.keepsDeletes {
			m.writer.add(&Record{Key: r.Key, Kind: Delete})
		}
	}
	m.waiting.Reset()
	m.ends = m.ends[:0]
	return nil
}

package lsm

import (
	"bytes"
	"context"
	"slices"
)

const (
	// Runs of like size are merged when there are so many: few if they are searched or
	// saved, and many if they are only ever read through once.
	soughtFanIn, scannedFanIn = 4, 192
	// mostRuns is the number at which adding another waits for a merge.
	mostRuns = 256
)

// Combiner merges operands. The records of operands from ends[i-1] up to ends[i] have one key,
// and it appends one value to values for them, or a delete if they cancel.
type Combiner func(operands *Batch, ends []int, values *Batch) error

// merge is some neighbouring runs on their way to becoming one.
type merge struct {
	sources []*Run
	drops   [][]byte // the keys before which records have been dropped meanwhile
	cancel  context.CancelFunc

	done   chan struct{}
	result *Run
	err    error
}

// Maintain takes in the merges that have ended, and starts one if that is due.
func (t *Tree) Maintain() error {
	for {
		for _, m := range slices.Clone(t.merges) {
			if err := t.install(m); err != nil {
				return err
			}
		}
		t.concatenate()
		if first := t.firstToMerge(); first < len(t.runs) {
			t.startMerge(first)
		}
		if len(t.runs) < mostRuns || len(t.merges) == 0 {
			return nil
		}
		<-t.merges[len(t.merges)-1].done
	}
}

// Rewrite merges all runs into new segments, and waits for that.
func (t *Tree) Rewrite() error {
	for _, m := range t.merges {
		m.abandon()
	}
	if t.merges = nil; t.IsEmpty() {
		return nil
	}
	m := t.startMerge(0)
	<-m.done
	return t.install(m)
}

// concatenate joins long runs of which one starts after the other ends, as those of a log do.
func (t *Tree) concatenate() {
	isLong := func(r *Run) bool { return !r.merging && r.length() >= int64(len(r.Segments)*t.disk.segmentSize/2) }
	for i := len(t.runs) - 1; i > 0; i-- {
		a, b := t.runs[i-1], t.runs[i]
		if a.Groups == b.Groups && b.From == nil && bytes.Compare(a.last(), b.first()) < 0 && isLong(a) && isLong(b) {
			a.Segments, b.Segments = append(slices.Clip(a.Segments), b.Segments...), nil
			t.setRuns(t.runs)
		}
	}
}

// firstToMerge returns the oldest of the newest runs that are due to be merged, or their number.
func (t *Tree) firstToMerge() int {
	n, fanIn := len(t.runs), scannedFanIn
	if t.sought {
		fanIn = soughtFanIn
	}
	free := n
	for free > 0 && !t.runs[free-1].merging {
		free--
	}
	if free == 0 && n > 1 && t.sought && (2*t.Deletes >= t.Records-t.Deletes || t.Bytes >= 3*t.runs[0].length()) {
		return 0 // most of the bytes may be dead
	}
	// Asking a filter costs about an eighth of what merging a record does.
	if free == 0 && n > 2 && t.reader != nil && t.reader.probes > 8*t.Records {
		return 0
	}
	// A run joins those after it unless it is longer than all of them together.
	first, length := n, int64(0)
	for ; first > free && (n-first < 2 || t.runs[first-1].length() <= length); first-- {
		length += t.runs[first-1].length()
	}
	switch {
	case n-first >= fanIn && t.runs[first].length() <= length/2:
		return first
	case n-free >= mostRuns*7/8:
		return max(free, n-scannedFanIn)
	default:
		return n
	}
}

func (t *Tree) startMerge(first int) *merge {
	ctx, cancel := context.WithCancel(t.disk.ctx)
	m := &merge{sources: slices.Clone(t.runs[first:]), cancel: cancel, done: make(chan struct{})}
	held := Snapshot{Layout: t.Layout, Expired: t.expired}
	for _, r := range m.sources {
		r.merging, held.Runs = true, append(held.Runs, r.clone().hold(t.disk))
	}
	job := merging{reader: held.Read(t.disk), writer: newWriter(t.disk, t.Layout)}
	if job.reader.keepsDeletes = first > 0; t.NewCombiner != nil {
		job.combine = t.NewCombiner()
	}
	t.merges = append(t.merges, m)
	t.disk.merges.Go(func() {
		defer close(m.done)
		defer cancel()
		defer held.Release()
		m.result, m.err = job.run(ctx)
	})
	return m
}

// install puts the result of a merge in place of its sources, if it has ended.
func (t *Tree) install(m *merge) error {
	select {
	case <-m.done:
	default:
		return nil
	}
	t.merges = slices.DeleteFunc(t.merges, func(other *merge) bool { return other == m })
	if m.err != nil {
		m.abandon()
		return m.err
	}
	for _, key := range m.drops {
		m.result.dropBefore(key)
	}
	at := slices.IndexFunc(t.runs, func(r *Run) bool { return slices.Contains(m.sources, r) })
	for _, r := range m.sources {
		r.release()
		r.Segments = nil
	}
	t.setRuns(slices.Insert(t.runs, max(at, 0), m.result))
	return nil
}

func (m *merge) abandon() {
	m.cancel()
	<-m.done
	m.result.release()
	for _, r := range m.sources {
		r.merging = false
	}
}

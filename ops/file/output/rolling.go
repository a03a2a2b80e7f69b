package output

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/exec/file/fileio"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

const (
	// manyComplete is how many complete files may gather before a checkpoint is asked for.
	manyComplete = 4096
	// maxBuffered bounds the memory of the buffers of all files.
	maxBuffered = 32 << 20
)

// Roll is the options of [Rolling] files.
type Roll struct {
	Extension string
	// Size completes a file with the record that brings it to this many bytes of them.
	Size int64
	// Age, unless 0, completes a file this long after its first record.
	Age time.Duration
	// Endless has a run with no checkpoints show files as they roll, and when it ends.
	Endless bool
	// ByEpochs is for a log of changes. A file that is due then waits for the end of its epoch, and completes all others too.
	ByEpochs bool
	// SamePlace reports whether a [File.Meaning] is that of files in the same folder.
	SamePlace func(meaning string) bool
	// SealOf returns the [File.Seal] of a file that was begun with other settings, by its name.
	SealOf func(name string) Seal
}

// Rolling returns the sink of a series of files in the folder f.Path, which ends in a
// separator. Each file appears when it is complete.
func Rolling(f File, options Roll) (Sink, error) {
	sink, err := newSink("rolling files", f.Meaning, func(ctx context.Context, c operator.Context, saved *savedSeries) (writer[savedSeries], error) {
		// Others may write to the folder too, so only this history's hidden files are ours to clear.
		folder := f.Path
		if f.Remote != nil {
			folder = stagingFolder
		}
		staging, err := newStaging(ctx, c, f, newHiddenFiles(folder, c.Recovery().ID+"/"+c.Name(), false, c.Recovery()))
		if err != nil {
			return nil, fileio.Named(f.Path, err)
		}
		defer staging.uploader.cancelWith(ctx)()
		began := strings.Replace(time.Now().UTC().Format("20060102T150405.000Z"), ".", "", 1)
		r := &rolling{
			staging: staging, Roll: options, path: f.Path, form: f.form(), marker: newMarker(c, f.Path, staging),
			series:   fmt.Sprintf("part-%s-%s-", began, strings.ToLower(rand.Text()[:10])),
			byFolder: map[string]*part{}, maxIncomplete: math.MaxInt, maxBuffered: maxBuffered,
		}
		if staging.coversTogether = r.ByEpochs; r.uploader != nil {
			r.uploader.atOnce = r.showsAtOnce()
		}
		if limit := c.Memory(); limit > 0 {
			r.maxBuffered, r.maxIncomplete = int(min(maxBuffered, limit/16)), int(max(manyComplete, limit/8/perPart))
		}
		if err := r.start(c, f, saved); err != nil {
			return nil, errors.Join(err, r.Close())
		}
		return r, nil
	})
	// Any files in the same folder will do, since those of another form can be finished as they are.
	sink.State.Migrate = migration(options.SamePlace, firstSeries.upgraded)
	return sink, err
}

type rolling struct {
	*staging
	Roll
	path   string // as the user wrote it
	series string
	next   int64
	form   string
	marker *marker

	// maxIncomplete bounds the files that still take records. One more completes the oldest.
	maxIncomplete, maxBuffered int

	ended   bool
	endedBy uint64 // the first checkpoint that says so, or 0

	byFolder map[string]*part // the incomplete files
	oldest   int              // no file before this index of parts is incomplete
	failed   bool

	isMidEpoch, isFull bool // with ByEpochs: rows have come since the last epoch, and a file has its size
}

func folderOf(p *part) string { return string(p.Name[:bytes.LastIndexByte(p.Name, '/')+1]) }

func (r *rolling) nameOf(number int64) string { return fmt.Sprintf("%s%010d", r.series, number) }

func (r *rolling) hooks(c operator.Context) (operator.Instance, error) {
	clock := &rollClock{rolling: r, lifetime: c}
	end := func() error {
		clock.stop()
		r.ended, r.isMidEpoch = true, false
		return r.settle(r.completeWhile(anyPart))
	}
	if err := clock.wind(); err != nil {
		return operator.Instance{}, err
	}
	instance := operator.Instance{
		Batch: func(_ context.Context, _ int, b *tuple.Batch) error {
			r.isMidEpoch = r.ByEpochs
			if err := r.settle(r.writeBatch(b)); err != nil {
				return err
			}
			if len(r.parts)-len(r.byFolder) > manyComplete {
				c.RequestCheckpoint()
			}
			return clock.wind()
		},
		// A scheduled task would put Finish off, so the files end here.
		Final:       func(context.Context, int) error { return end() },
		Prepare:     func(_ context.Context, checkpoint uint64) error { return r.prepare(checkpoint) },
		Commit:      func(_ context.Context, checkpoint uint64) error { return r.commit(checkpoint) },
		Unpublished: r.unpublished,
	}
	if r.ByEpochs {
		instance.Epoch = hook(func() error { return cmp.Or(r.endEpoch(), clock.wind()) })
	}
	return r.uploader.around(c, instance)
}

func (r *rolling) prepare(checkpoint uint64) error {
	if r.ended && r.endedBy == 0 {
		r.endedBy = checkpoint
	}
	if err := r.marker.check(); err != nil {
		return err
	}
	if err := r.note(r.staging.prepare(checkpoint)); err != nil || r.marker.count > 0 || !r.Endless || r.ended || len(r.parts) == 0 {
		return err
	}
	return r.marker.set(1)
}

func (r *rolling) commit(checkpoint uint64) error {
	isLast, shows := r.endedBy != 0 && r.endedBy <= checkpoint, false
	for _, p := range r.parts {
		if !p.isDue(checkpoint) {
			continue
		}
		// Once the marker has moved on, a hidden file that has gone is taken for shown.
		if shows = true; r.uploader == nil && !p.inherited {
			if err := r.checkHidden(p); err != nil {
				return r.note(err)
			}
		}
	}
	if shows && !isLast {
		if err := r.marker.set(r.marker.count + 1); err != nil {
			return err
		}
	}
	r.oldest = 0
	if err := r.note(r.staging.commit(checkpoint)); err != nil || !isLast {
		return err
	}
	r.marker.clear()
	return nil
}

func (r *rolling) writeBatch(b *tuple.Batch) error {
	if len(b.Columns) == 1 {
		return r.writeRecords(nil, b.Columns[0], 0, b.Len)
	}
	folders := b.Columns[1]
	for from, to := 0, 0; from < b.Len; from = to {
		folder := span(folders, from, from+1)
		for to++; to < b.Len && bytes.Equal(folder, span(folders, to, to+1)); {
			to++
		}
		if err := r.writeRecords(folder, b.Columns[0], from, to); err != nil {
			return err
		}
	}
	return nil
}

// writeRecords cuts files at the same records however they are batched.
func (r *rolling) writeRecords(folder []byte, records *tuple.Vector, from, to int) error {
	for from < to {
		p, err := r.fileIn(folder)
		if err != nil {
			return err
		}
		n := 1 + sort.Search(to-from-1, func(i int) bool { return p.Text+int64(len(span(records, from, from+i+1))) >= r.Size })
		if r.ByEpochs {
			n = to - from
		}
		if err = r.write(p, span(records, from, from+n), n); r.ByEpochs {
			r.isFull = r.isFull || p.Text >= r.Size
		} else if err == nil && p.Text >= r.Size {
			err = r.roll(p)
		}
		if err == nil && r.buffered > r.maxBuffered {
			err = r.spillAll()
		}
		if err != nil {
			return err
		}
		from += n
	}
	return nil
}

func (r *rolling) spillAll() error {
	for _, p := range r.byFolder {
		if err := r.spill(p); err != nil {
			return err
		}
	}
	return nil
}

func (r *rolling) fileIn(folder []byte) (*part, error) {
	if p := r.byFolder[string(folder)]; p != nil {
		return p, nil
	}
	if err := r.completeWhile(func(*part) bool { return len(r.byFolder) >= r.maxIncomplete && !r.ByEpochs }); err != nil {
		return nil, err
	}
	name := slices.Concat(folder, []byte(r.nameOf(r.next)+r.Extension))
	p, err := r.begin(savedPart{Number: r.next, Name: name, Began: time.Now().UnixMicro()})
	if err == nil {
		r.byFolder[string(folder)] = p
		r.next++
	}
	return p, err
}

func (r *rolling) roll(p *part) error {
	delete(r.byFolder, folderOf(p))
	return r.complete(p)
}

// oldestIncomplete returns nil if there is none.
func (r *rolling) oldestIncomplete() *part {
	for ; r.oldest < len(r.parts); r.oldest++ {
		if p := r.parts[r.oldest]; !p.Complete {
			return p
		}
	}
	return nil
}

// completeWhile completes files, the oldest first.
func (r *rolling) completeWhile(due func(*part) bool) error {
	for p := r.oldestIncomplete(); p != nil && due(p); p = r.oldestIncomplete() {
		if err := r.roll(p); err != nil {
			return err
		}
	}
	return nil
}

func (r *rolling) showsAtOnce() bool { return r.Endless && !r.recovery.Enabled }

// settle follows anything that may have completed files, and takes its error.
func (r *rolling) settle(err error) error {
	if err != nil || !r.showsAtOnce() || len(r.parts) == len(r.byFolder) {
		return r.note(err)
	}
	if r.oldest, err = 0, r.sync(isComplete); err == nil {
		err = r.show(isComplete)
	}
	return r.note(err)
}

func (r *rolling) note(err error) error {
	r.failed = r.failed || err != nil
	return fileio.Named(r.path, err)
}

func (r *rolling) save() (*savedSeries, error) {
	parts, err := r.staging.save()
	saved := &savedSeries{Series: r.series, Next: r.next, Parts: parts, Form: r.form, Ended: r.ended}
	if !r.ended {
		saved.Marked = r.marker.count
	}
	return saved, r.note(err)
}

// Close shows what an endless run with no checkpoints has written, as no run will go on with it.
func (r *rolling) Close() (err error) {
	if r.showsAtOnce() && !r.failed && !r.isMidEpoch {
		err = r.settle(r.completeWhile(anyPart))
	}
	return errors.Join(err, r.staging.Close())
}

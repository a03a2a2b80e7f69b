package output

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

const (
	// maxIncomplete bounds the files that still take records. One more completes the oldest.
	maxIncomplete = 4096
	// maxBuffered bounds the memory of all their buffers.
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
}

// Rolling returns the sink of a series of files in the folder f.Path, which ends in a
// separator. Each file appears when it is complete.
func Rolling(f File, options Roll) (Sink, error) {
	return newSink("rolling files", f.Meaning, func(c operator.Context, saved *savedSeries) (writer[savedSeries], error) {
		// Others may write to the folder too, so only this history's hidden files are ours to clear.
		folder := f.Path
		if f.Remote != nil {
			folder = stagingFolder
		}
		stage, err := newStage(f, folder, c.Recovery().ID+"/"+c.Name(), c.Recovery())
		if err != nil {
			return nil, Named(f.Path, err)
		}
		r := &rolling{stage: stage, Roll: options, path: f.Path, byFolder: map[string]*part{}, maxIncomplete: maxIncomplete, maxBuffered: maxBuffered}
		if r.uploader != nil {
			r.uploader.atOnce = r.showsAtOnce()
		}
		if limit := c.Memory(); limit > 0 {
			r.maxBuffered = int(min(maxBuffered, limit/16))
		}
		if saved == nil {
			began := strings.Replace(time.Now().UTC().Format("20060102T150405.000Z"), ".", "", 1)
			r.series = fmt.Sprintf("part-%s-%s-", began, strings.ToLower(rand.Text()[:10]))
		} else if err := r.resume(c.Name(), saved); err != nil {
			return nil, errors.Join(err, r.Close())
		}
		return r, nil
	})
}

// savedSeries is the state of rolling files.
type savedSeries struct {
	Series string // how their names start
	Next   int64
	Parts  []savedPart
}

type rolling struct {
	*stage
	Roll
	path   string // as the user wrote it
	series string
	next   int64

	maxIncomplete, maxBuffered int

	byFolder map[string]*part // the incomplete files
	oldest   int              // no file before this index of parts is incomplete
	failed   bool
}

func folderOf(p *part) string { return string(p.Name[:bytes.LastIndexByte(p.Name, '/')+1]) }

func (r *rolling) nameOf(number int64) string { return fmt.Sprintf("%s%010d", r.series, number) }

func (r *rolling) resume(operatorName string, saved *savedSeries) error {
	r.series, r.next = saved.Series, saved.Next
	for _, each := range saved.Parts {
		p, err := r.restore(each)
		if errors.Is(err, errNoPrefix) {
			return refusal(operatorName, err.Error(), r.repair())
		}
		if err != nil {
			return Named(r.path, err)
		}
		if !p.Complete {
			r.byFolder[folderOf(p)] = p
		}
	}
	if r.recovery.Latest <= r.recovery.Restored {
		return nil
	}
	later, err := r.laterFiles()
	if err != nil || len(later) == 0 {
		return Named(r.path, err)
	}
	// The copies stay, since those files may hold the only other ones of their first bytes.
	if _, err := r.save(); err != nil {
		return err
	}
	const listed = 5
	return refusal(operatorName, fmt.Sprintf("%s holds %d files with rows that the checkpoint does not cover (%s)",
		r.path, len(later), strings.Join(later[:min(len(later), listed)], ", ")),
		fmt.Sprintf("remove those, and any from %s on", r.nameOf(r.next)))
}

// laterFiles returns the files that checkpoints after the restored one have shown.
func (r *rolling) laterFiles() (later []string, err error) {
	firstNew := r.nameOf(r.next)
	err = r.eachShown(func(below string) {
		folder, name := path.Split(below)
		if p := r.byFolder[folder]; strings.HasPrefix(name, r.series) && (name >= firstNew || p != nil && string(p.Name) == below) {
			later = append(later, below)
		}
	})
	slices.SortFunc(later, func(a, b string) int {
		return strings.Compare(a[strings.LastIndexByte(a, '/')+1:], b[strings.LastIndexByte(b, '/')+1:])
	})
	return later, err
}

// eachShown visits the path of everything below the folder or prefix.
func (r *rolling) eachShown(visit func(path string)) error {
	if r.uploader != nil {
		return r.uploader.eachObject(visit)
	}
	return fs.WalkDir(os.DirFS(r.folder), ".", func(path string, _ fs.DirEntry, err error) error {
		visit(path)
		return err
	})
}

func (r *rolling) hooks(c operator.Context) (operator.Instance, error) {
	clock := &rollClock{rolling: r, lifetime: c}
	end := func() error {
		clock.stop()
		return r.settle(r.completeWhile(anyPart))
	}
	if err := clock.wind(); err != nil {
		return operator.Instance{}, err
	}
	return r.uploader.around(c, operator.Instance{
		Batch: func(_ context.Context, _ int, b *tuple.Batch) error {
			if err := r.settle(r.writeBatch(b)); err != nil {
				return err
			}
			if len(r.parts)-len(r.byFolder) > r.maxIncomplete {
				c.RequestCheckpoint()
			}
			return clock.wind()
		},
		// A scheduled task would put Finish off, so the files end here.
		Final:   func(context.Context, int) error { return end() },
		Prepare: func(_ context.Context, checkpoint uint64) error { return r.note(r.prepare(checkpoint)) },
		Commit: func(_ context.Context, checkpoint uint64) error {
			r.oldest = 0
			return r.note(r.commit(checkpoint))
		},
	})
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
		if err = r.write(p, span(records, from, from+n)); err == nil && p.Text >= r.Size {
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
	if err := r.completeWhile(func(*part) bool { return len(r.byFolder) >= r.maxIncomplete }); err != nil {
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
	return Named(r.path, err)
}

func (r *rolling) save() (*savedSeries, error) {
	parts, err := r.stage.save()
	return &savedSeries{r.series, r.next, parts}, r.note(err)
}

// Close shows what an endless run with no checkpoints has written, as no run will go on with it.
func (r *rolling) Close() (err error) {
	if r.showsAtOnce() && !r.failed {
		err = r.settle(r.completeWhile(anyPart))
	}
	return errors.Join(err, r.stage.Close())
}

// rollClock completes files by age, for one instance.
type rollClock struct {
	*rolling
	lifetime operator.Lifetime
	cancel   func() // nil unless a task is scheduled
}

func (c *rollClock) left(p *part) time.Duration {
	return time.Until(time.UnixMicro(p.Began).Add(c.Age))
}

// wind schedules a task for when the oldest file is due.
func (c *rollClock) wind() (err error) {
	oldest := c.oldestIncomplete()
	if c.Age == 0 || c.cancel != nil || oldest == nil {
		return nil
	}
	c.cancel, err = c.lifetime.Schedule(operator.Schedule{After: max(c.left(oldest), 0), Incidental: true}, hook(func() error {
		c.cancel = nil
		if err := c.settle(c.completeWhile(func(p *part) bool { return c.left(p) <= 0 })); err != nil {
			return err
		}
		return c.wind()
	}))
	return err
}

func (c *rollClock) stop() {
	if c.cancel != nil {
		c.cancel()
	}
}

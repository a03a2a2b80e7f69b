package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/storage"
)

const (
	// appendTimeout bounds writing a record, which is not cancelled with the run: its
	// outcome must be known for the lease to be released.
	appendTimeout = 30 * time.Second
	// collectEvery is how many checkpoints are published between collections.
	collectEvery = 4
	// inspectEvery is how often the latest checkpoint is looked for.
	inspectEvery = 10 * time.Second
	// inspectedAtOnce is how many of its files are, in turn.
	inspectedAtOnce = 16
)

// Writer holds the lease. Its methods may be called concurrently, but for Publish,
// Keep and Close, which go one at a time.
type Writer struct {
	*Lease
	epoch   uint64
	history string
	lost    chan struct{}
	renewal *time.Timer

	mu         sync.Mutex
	number     uint64 // of the last record
	record     record
	renewalDue time.Time
	err        error // once the lease is lost or released

	packer      packer
	dropped     map[string]string
	committed   bool   // the latest is
	latest      uint64 // the number of the latest checkpoint
	contents    string // its checksum, without the number
	published   int
	files       []string // in the data folder, as far as the writer knows
	listed      bool
	broken      bool // files of the latest checkpoint are missing
	inspected   time.Time
	inspectedTo string // the file that was looked for last
	uploads     uploads
	failure     error // of a Publish, whose blocks then have extents in no file
}

func newWriter(l *Lease, claim record, restored *Checkpoint, dropped map[string]string) *Writer {
	w := &Writer{Lease: l, epoch: claim.Epoch, history: claim.History, lost: make(chan struct{}), number: claim.Epoch, record: claim, inspected: time.Now()}
	if w.dropped = dropped; dropped == nil {
		w.dropped = claim.Dropped
	}
	if w.uploads.segments = map[string][]*lsm.Segment{}; restored != nil {
		w.packer.remember(restored)
		for _, segment := range restored.segments() {
			w.uploads.segments[segment.File] = append(w.uploads.segments[segment.File], segment)
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.renewal = time.AfterFunc(l.duration, w.renew)
	w.scheduleRenewal()
	return w
}

// History names the line of checkpoints that the writer goes on with.
func (w *Writer) History() string { return w.history }

// Epoch is greater than that of every earlier writer.
func (w *Writer) Epoch() uint64 { return w.epoch }

// LastNumber is the greatest number that a checkpoint may have had.
func (w *Writer) LastNumber() uint64 { return w.current().LastNumber }

// IsFresh reports whether the user has asked to start over, and no checkpoint has been taken since.
func (w *Writer) IsFresh() bool { return w.current().Fresh }

// Abandoned returns the history that starting over has ended for good, or "".
func (w *Writer) Abandoned() string { return w.current().Abandoned }

// Suspended names the operators that were last said to be.
func (w *Writer) Suspended() []string { return w.current().Suspended }

// Lost is closed when a record could not be written. Err then says why.
func (w *Writer) Lost() <-chan struct{} { return w.lost }

// Err returns why the writer can write no more, or nil.
func (w *Writer) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

func (w *Writer) current() record {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.record
}

// append writes the next record. After any failure it is unknown what the log says,
// so the writer gives up, and the lease must be acquired again.
func (w *Writer) append(ctx context.Context, change func(*record)) error {
	ctx, cancel := w.appending(ctx)
	defer cancel()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return w.err
	}
	next := w.record
	change(&next)
	w.renewal.Stop()
	if w.err = appendRecord(ctx, w.store, w.number+1, next); w.err != nil {
		close(w.lost)
		return w.err
	}
	if w.number, w.record = w.number+1, next; next.Released {
		w.err = errors.New("the lease was released")
	} else {
		w.scheduleRenewal()
	}
	if w.number%recordsPerCall == 0 {
		w.clearCalls(ctx, w.number)
	}
	return nil
}

// confirm returns [ErrFenced] if another run has taken over by now.
func (w *Writer) confirm(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	later, err := hasRecordAfter(ctx, w.store, w.number)
	if later {
		return ErrFenced
	}
	return err
}

// Inspect reports whether files of the latest checkpoint have gone, or been cut short. The next
// must then have the rows of all its blocks. Unless it is told to look now, it does so only at times.
func (w *Writer) Inspect(ctx context.Context, now bool) (damaged bool, err error) {
	manifest := w.current().Latest
	if manifest == "" || !now && time.Since(w.inspected) < inspectEvery {
		return false, nil
	}
	w.inspected = time.Now()
	sizes := map[string]int64{manifest: 1}
	maps.Copy(sizes, w.packer.files)
	names := slices.Sorted(maps.Keys(sizes))
	if !now && len(names) > inspectedAtOnce {
		first, _ := slices.BinarySearch(names, w.inspectedTo)
		names = slices.Concat(names[first:], names[:first])[:inspectedAtOnce]
	}
	for _, name := range names {
		w.inspectedTo = name
		last, err := read(ctx, w.store, name, sizes[name]-1, 1)
		if errors.Is(err, ErrUnavailable) {
			return false, err
		}
		if len(last) == 0 {
			return true, w.forget(ctx, name)
		}
	}
	return false, nil
}

// forget has the next checkpoint share nothing with the latest, of which a file is missing.
func (w *Writer) forget(ctx context.Context, missing string) error {
	if err := w.confirm(ctx); err != nil {
		return err // a successor has collected it
	}
	w.logger.Warn("a file of the latest checkpoint has gone, so all state is written again", "file", w.store.String()+"/"+missing)
	w.packer, w.contents, w.broken = packer{}, "", true
	return nil
}

// Publish makes c the latest checkpoint, and returns its number and the bytes written.
// If it is the same as the latest, that one's number is returned and nothing is written.
// Its number must be greater than LastNumber. After a failure the writer publishes no more.
func (w *Writer) Publish(ctx context.Context, c *Checkpoint) (number uint64, written int64, err error) {
	if w.failure != nil {
		return 0, 0, w.failure
	}
	if last := w.LastNumber(); c.Number <= last {
		return 0, 0, fmt.Errorf("checkpoint %d cannot follow checkpoint %d", c.Number, last)
	}
	stem := fmt.Sprintf(dataStem, w.epoch, c.Number)
	inTrees, err := w.publishSegments(ctx, c, stem)
	if err != nil {
		w.failure = err
		return 0, 0, err
	}
	parts, written := w.packer.pack(c, stem+"blocks")
	unnumbered, err := encodeDocument(Checkpoint{Origin: c.Origin, Operators: c.Operators, FirstReject: c.FirstReject})
	if err != nil || checksum(unnumbered) == w.contents {
		return w.latest, 0, errors.Join(err, w.Err())
	}
	manifest, err := encodeDocument(c)
	if err == nil && written > 0 {
		err = w.create(ctx, stem+"blocks", parts...)
	}
	if err == nil {
		err = w.create(ctx, stem+"manifest", manifest)
	}
	if err == nil {
		err = w.append(ctx, func(r *record) {
			r.Previous, r.Latest, r.LastNumber, r.Fresh = r.Latest, stem+"manifest", c.Number, false
			if r.Committed, r.Dropped, r.Abandoned = false, w.dropped, ""; w.broken {
				r.Previous = ""
			}
		})
	}
	if err != nil {
		w.failure = err
		return 0, 0, err
	}
	w.latest, w.contents, w.committed, w.broken = c.Number, checksum(unnumbered), false, false
	w.packer.remember(c)
	if w.published++; w.published%collectEvery == 1 {
		w.collect(ctx)
	}
	return c.Number, inTrees + written + int64(len(manifest)), nil
}

// create writes a file whose name is this writer's alone, so one that is there already
// is from a client's retry.
func (w *Writer) create(ctx context.Context, name string, parts ...[]byte) error {
	w.files = append(w.files, name)
	return createOwn(ctx, w.store, name, parts...)
}

func createOwn(ctx context.Context, store storage.Store, name string, parts ...[]byte) error {
	if err := store.Create(ctx, name, parts...); !errors.Is(err, fs.ErrExist) {
		return unavailable(err)
	}
	return nil
}

// keptName leaves the length to Keep, since a counted repeat is slow to compile.
var keptName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]*$`)

// Keep saves the latest checkpoint from collection, under a name that is not yet taken.
func (w *Writer) Keep(ctx context.Context, name string) error {
	if !keptName.MatchString(name) || len(name) > 100 {
		return fmt.Errorf("a checkpoint's name is up to 100 letters, digits, _, . and -, and not %q", name)
	}
	data, err := encodeDocument(kept{w.current().Latest, w.history})
	if err == nil {
		err = w.store.Create(ctx, keptFolder+name, data)
	}
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("a checkpoint is kept as %q already; choose another name, or delete %s/%s%[1]s", name, w.store, keptFolder)
	}
	if err == nil {
		// A successor may have collected the checkpoint before it had this name.
		if err = w.confirm(ctx); errors.Is(err, ErrFenced) {
			return errors.Join(err, w.store.Delete(ctx, keptFolder+name))
		}
	}
	return err
}

// SetSuspended stores which operators are suspended.
func (w *Writer) SetSuspended(ctx context.Context, names []string) error {
	if slices.Equal(names, w.Suspended()) {
		return nil
	}
	return w.append(ctx, func(r *record) { r.Suspended = names })
}

// NoteCommit says that the sinks have committed the latest checkpoint. Close records it.
func (w *Writer) NoteCommit() { w.committed = true }

// Finish records that the latest checkpoint is the pipeline's end, and is committed.
func (w *Writer) Finish(ctx context.Context) error {
	return w.append(ctx, func(r *record) { r.Finished, r.Suspended = true, nil })
}

// Close collects old files and releases the lease.
func (w *Writer) Close(ctx context.Context) error {
	if w.Err() == nil {
		w.collect(ctx)
	}
	return w.append(ctx, func(r *record) { r.Released, r.Committed = true, r.Committed || w.committed })
}

package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/storage"
)

// sharedFileSize is the size up to which small segments share a file, which any of them keeps alive.
const sharedFileSize = 1 << 20

// publishSegments puts those of a checkpoint into the store that are not there, and returns the
// bytes written for them, and by Upload since the last time.
func (w *Writer) publishSegments(ctx context.Context, c *Checkpoint, stem string) (written int64, err error) {
	var unpublished []*lsm.Segment
	for _, segment := range c.segments() {
		if segment.File == "" {
			unpublished = append(unpublished, segment)
		}
	}
	slices.SortStableFunc(unpublished, func(a, b *lsm.Segment) int {
		return cmp.Compare(min(a.Length, sharedFileSize), min(b.Length, sharedFileSize))
	})
	for files := 0; len(unpublished) > 0; files++ {
		n, size := 1, unpublished[0].Length
		for ; n < len(unpublished) && size+unpublished[n].Length <= sharedFileSize; n++ {
			size += unpublished[n].Length
		}
		name := fmt.Sprintf("%s%d.segments", stem, files)
		w.files = append(w.files, name)
		if err := writeSegments(ctx, w.store, name, unpublished[:n]); err != nil {
			return 0, err
		}
		unpublished, written = unpublished[n:], written+size
	}
	return written + w.uploads.takeWritten(), nil
}

func writeSegments(ctx context.Context, store storage.Store, name string, segments []*lsm.Segment) error {
	parts := [][]byte{heading("segments")}
	for _, segment := range segments {
		data, err := segment.Bytes()
		if err != nil {
			return err
		}
		parts = append(parts, data)
	}
	if err := createOwn(ctx, store, name, parts...); err != nil {
		return err
	}
	offset := int64(len(parts[0]))
	for _, segment := range segments {
		segment.Published(name, offset)
		offset += segment.Length
	}
	return nil
}

// uploads is the files that must stay while their segments are in use, whether or not a checkpoint names them:
// those written ahead of one, and those of the restored one, which may not have been opened yet.
type uploads struct {
	creating sync.RWMutex

	mu       sync.Mutex
	count    int
	written  int64
	segments map[string][]*lsm.Segment // by file
}

// Upload puts a segment into the store, where it stays for as long as it is in use. Any goroutine may call it.
func (w *Writer) Upload(ctx context.Context, segment *lsm.Segment) error {
	u := &w.uploads
	u.mu.Lock()
	u.count, u.written = u.count+1, u.written+segment.Length
	name := fmt.Sprintf(dataStem+"%d.segments", w.epoch, 0, u.count)
	u.segments[name] = []*lsm.Segment{segment}
	u.mu.Unlock()

	u.creating.RLock()
	defer u.creating.RUnlock()
	return writeSegments(ctx, w.store, name, []*lsm.Segment{segment})
}

// without runs f while no upload is under way.
func (u *uploads) without(f func()) {
	u.creating.Lock()
	defer u.creating.Unlock()
	f()
}

func (u *uploads) has(file string) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.segments[file] != nil
}

// takeUnused returns the files whose segments are no longer in use, and forgets them.
func (u *uploads) takeUnused() (files []string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for file, segments := range u.segments {
		if !slices.ContainsFunc(segments, (*lsm.Segment).InUse) {
			files = append(files, file)
			delete(u.segments, file)
		}
	}
	return files
}

func (u *uploads) takeWritten() (written int64) {
	u.mu.Lock()
	defer u.mu.Unlock()
	written, u.written = u.written, 0
	return written
}

// verifiedBytes is how much of a checkpoint's newest segments is read before a run starts from it.
const verifiedBytes = 16 << 20

// verifyTrees finds the damage that going back one checkpoint may avoid: in the newest segments, and
// files that are missing. Any other shows when the bytes are read.
func (f found) verifyTrees(ctx context.Context, store storage.Store) error {
	segments := f.segments()
	if len(segments) == 0 {
		return nil
	}
	present, err := store.List(ctx, dataFolder, "")
	if err != nil {
		return unavailable(err)
	}
	for _, file := range slices.Sorted(maps.Keys(f.files())) {
		if _, found := slices.BinarySearch(present, file); !found {
			return damaged(store, file, "it is missing")
		}
	}
	disk, left := lsm.NewDisk(ctx, store, 1<<30), int64(verifiedBytes)
	defer disk.Close()
	for _, segment := range segments {
		if _, number, _ := parseDataName(segment.File); number == f.Number && segment.Length <= left {
			if err := segment.Verify(disk); err != nil {
				return err
			}
			left -= segment.Length
		}
	}
	return nil
}

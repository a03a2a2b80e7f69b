package file

import (
	"cmp"
	"container/heap"
	"sync"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// maxOpenFiles bounds the descriptors and decompressors of one read.
const maxOpenFiles = 64

// cursor is an unfinished file in a [fileQueue].
type cursor struct {
	storedFile
	index    int
	greatest int64 // event time, when last looked at
	counted  int64 // bytes on disk that progress includes

	text *textFile // nil unless a [textScan] has the file open
}

// fileQueue is the order and the progress of a scan, of text or of columns. A read's partitions share it.
type fileQueue struct {
	byTime bool

	mu          sync.Mutex // guards the whole scan
	waiting     cursorHeap
	done, total int64
	failure     error
}

// start queues the files that no earlier run has finished.
func (q *fileQueue) start(c operator.Context, all files, byTime bool) error {
	q.byTime, q.total = byTime, all.size()
	for i, stored := range all {
		if c.Split(stored.path).Finished() {
			q.done += stored.size
		} else {
			q.waiting = append(q.waiting, &cursor{storedFile: stored, index: i, greatest: tuple.BeforeTime})
		}
	}
	if c.Recovery().Enabled && !c.Recovery().Standby {
		return all.checkUnchanged(c)
	}
	return nil
}

// pick returns the file to read next, which is then the heap's first. Times only
// grow, so a first whose time is up to date is the least.
func (q *fileQueue) pick(c operator.Context) *cursor {
	for {
		first := q.waiting[0]
		if !q.byTime || len(q.waiting) == 1 || first.text != nil && first.text.keepsTurn() {
			return first
		}
		greatest := c.Split(first.path).Greatest()
		if greatest == first.greatest {
			return first
		}
		first.greatest = greatest
		heap.Fix(&q.waiting, 0)
	}
}

// finish says that all of a file has been claimed.
func (q *fileQueue) finish(c operator.Context, file *cursor) {
	c.Split(file.path).Finish()
	q.count(c, file, file.size)
}

// count reports that so many of a file's bytes have been claimed.
func (q *fileQueue) count(info operator.Info, file *cursor, done int64) {
	if done > file.counted {
		q.done += done - file.counted
		file.counted = done
		info.Progress(q.done, q.total)
	}
}

// cursorHeap has first the file that is furthest behind in time, and among equals
// the first by name.
type cursorHeap []*cursor

func (h cursorHeap) Len() int      { return len(h) }
func (h cursorHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h cursorHeap) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].greatest, h[j].greatest), cmp.Compare(h[i].index, h[j].index)) < 0
}

func (h *cursorHeap) Push(file any) { *h = append(*h, file.(*cursor)) }

func (h *cursorHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

package follow

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/weirstream/weir/internal/fingerprint"
	"github.com/weirstream/weir/internal/format"
)

// ErrRewritten refuses a file with a [format.Header.Rewritten], whose offsets are not those of its bytes.
var ErrRewritten = errors.New("follow needs UTF-8 with one record a line and LF or CRLF line ends, " +
	"so not UTF-16 or another encoding, a JSON array or indented JSON; leave follow out")

var (
	errCaughtUp = errors.New("no more has been written")
	errChanged  = errors.New("the file is no longer what was being read")
)

// tail is the reading of one split.
type tail struct {
	split string
	position

	seen     entry     // the file at the last poll; zero if that is not known
	surveyed entry     // the same, when its position last took it in
	changed  time.Time // when it was last seen to change
	missing  bool      // no name is known for it, so only an open file can be read
	met      bool      // its file has been there since the follower began
	filling  entry     // a shorter copy in its place, at the last poll
	kept     identity  // an archive of it, to go on in once the open file is at rest
	idle     bool      // it does not hold the watermark
	ending   bool      // its last line is read even without a line end
	drained  bool      // and that has been done

	queued  bool
	turnEnd int64
	file    *os.File // nil while it is closed
	chunker *format.Chunker
	shift   format.Position // of that chunker
}

// newTail returns a tail at the start of a file, whose split has none of the used names.
func newTail(e entry, used map[string]bool) *tail {
	t := &tail{split: e.path, seen: e, changed: time.Now(), met: true}
	for n := 2; used[t.split]; n++ {
		t.split = fmt.Sprintf("%s (%d)", e.path, n)
	}
	t.position = position{place: place{Position: format.Position{Line: 1}, File: e.id, Found: e.modified}, origin: e.path, path: e.path}
	return t
}

func oldestFirst(a, b *tail) int {
	return cmp.Or(cmp.Compare(a.Found, b.Found), cmp.Compare(a.split, b.split))
}

func (t *tail) isRotated() bool { return t.missing || t.path != t.origin }

func (t *tail) isSettled() bool { return time.Since(t.changed) >= settleTime }

// hasUnread reports whether the file has bytes past the position that no turn has covered.
func (t *tail) hasUnread() bool {
	if t.isArchive() {
		return !t.Done
	}
	return t.seen.size > max(t.Offset, t.turnEnd)
}

// leaveFor gives the tail another name.
func (t *tail) leaveFor(path string) {
	t.Unsearched = t.Unsearched || t.path == t.origin && path != t.origin
	t.path = path
}

// survey notes what a checkpoint must know of the open file, should that be taken away unread.
func (t *tail) survey(options Options) error {
	if t.surveyed = t.seen; t.isArchive() {
		if t.seen.size <= t.PackedSize {
			return nil
		}
		t.Done = t.Done && t.Offset == 0 // one that is passed over stays so
		return t.notePacking()
	}
	end, err := t.lastLineEnd(max(t.Offset, t.Seen), t.seen.size)
	if t.Seen = max(t.Seen, end); errors.Is(err, errCaughtUp) {
		err = nil
	}
	if err == nil && t.Offset == 0 && t.Seen > 0 {
		t.Fingerprint, err = fingerprint.Of(t.file, t.Seen)
	}
	if err == nil && t.Offset > 0 && !t.Studied {
		_, _ = t.study(options, t.file, t.Offset) // the next turn meets any error again
		t.Studied = true
	}
	if err == nil {
		err = t.sample(t.file)
	}
	if errors.Is(err, io.EOF) {
		return errChanged
	}
	return err
}

// cut returns the next whole records of the open file, and moves the position past them.
func (t *tail) cut(options Options, buf []byte) (format.Chunk, error) {
	chunk, err := t.nextChunk(options, buf)
	next := t.position
	if next.Position, next.Studied = chunk.End, true; err == nil && !t.isArchive() {
		if next.Fingerprint, err = fingerprint.Of(t.file, next.Offset); err == nil {
			err = next.sample(t.file)
		}
		if errors.Is(err, io.EOF) {
			err = errChanged
		}
	}
	// This comes last, so that bytes read across a truncation are never passed on.
	if err := t.check(t.file); err != nil {
		return format.Chunk{}, err
	}
	if err == nil {
		t.position = next
	}
	return chunk, err
}

func (t *tail) nextChunk(options Options, buf []byte) (format.Chunk, error) {
	if t.chunker == nil {
		if err := t.startTurn(options); err != nil {
			return format.Chunk{}, err
		}
	}
	chunk, err := t.chunker.Next(buf)
	chunk.Line, chunk.End.Line, chunk.End.Offset = chunk.Line-t.shift.Line, chunk.End.Line-t.shift.Line, chunk.End.Offset-t.shift.Offset
	return chunk, err
}

func (t *tail) startTurn(options Options) (err error) {
	text, end := textOf(t.path, t.file), int64(endless)
	if !t.ending && !t.isArchive() {
		// Half a line is hidden, lest the file's layout be judged by it.
		if end, err = t.lastLineEnd(t.Offset, t.turnEnd); err != nil {
			return err
		}
	}
	if t.Offset == 0 {
		t.chunker, err = t.study(options, text, end)
	} else {
		t.chunker, _, err = t.splice(text, t.Borrows).newChunker(options, end)
	}
	if err != nil {
		return err
	}
	t.shift = t.splice(text, t.Borrows).shift()
	return t.chunker.SkipTo(format.Position{Offset: t.Offset + t.shift.Offset, Line: t.Line + t.shift.Line})
}

// lastLineEnd returns the offset past the last whole line in a range, or errCaughtUp if it has none.
func (t *tail) lastLineEnd(from, to int64) (int64, error) {
	var block [4 << 10]byte
	for end := to; end > from; {
		start := max(from, end-int64(len(block)))
		if _, err := t.file.ReadAt(block[:end-start], start); errors.Is(err, io.EOF) {
			return 0, errChanged
		} else if err != nil {
			return 0, err
		}
		if i := bytes.LastIndexByte(block[:end-start], '\n'); i >= 0 {
			return start + int64(i) + 1, nil
		}
		end = start
	}
	return 0, errCaughtUp
}

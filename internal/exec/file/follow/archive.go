package follow

import (
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/exec/file/fileio"
	"github.com/weirstream/weir/internal/fingerprint"
)

// unpacked is the text of an archive. Each read that goes backwards starts it again.
type unpacked struct {
	open   func() (io.Reader, error)
	text   io.Reader
	offset int64
}

// textOf returns what a file holds, whether or not it is an archive.
func textOf(path string, file *os.File) io.ReaderAt {
	if !fileio.IsArchive(path) {
		return file
	}
	return &unpacked{open: func() (io.Reader, error) { return fileio.Decompress(path, io.NewSectionReader(file, 0, math.MaxInt64)) }}
}

func (u *unpacked) ReadAt(p []byte, offset int64) (n int, err error) {
	if u.text == nil || offset < u.offset {
		text, err := u.open()
		if err != nil {
			return 0, err
		}
		u.text, u.offset = text, 0
	}
	skipped, err := io.CopyN(io.Discard, u.text, offset-u.offset)
	if err == nil {
		n, err = io.ReadFull(u.text, p)
	}
	if u.offset += skipped + int64(n); errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

// withText opens a file for the length of one use.
func withText(e entry, use func(text io.ReaderAt) error) error {
	file, err := openAs(e.path, e.id)
	if err != nil {
		return err
	}
	defer closeFile(file)
	return use(textOf(e.path, file))
}

// isCopyOf reports whether a file or archive has some text, and none that the original lacks.
func isCopyOf(e, original entry) (copied bool) {
	_ = withText(e, func(text io.ReaderAt) error { // what cannot be read is no copy
		return withText(original, func(whole io.ReaderAt) error {
			size := e.size
			if archive, ok := text.(*unpacked); ok {
				if _, err := text.ReadAt(make([]byte, 1), telling); err == nil && !isStartOf(text, telling, whole) {
					return nil // which spares unpacking all of it
				}
				_, _ = archive.ReadAt(make([]byte, 1), original.size)
				size = archive.offset
			}
			copied = size > 0 && isStartOf(text, size, whole)
			return nil
		})
	})
	return copied
}

// notePacking has the tail know its open archive by the bytes that it has now.
func (t *tail) notePacking() (err error) {
	t.PackedFingerprint, err = fingerprint.Of(t.file, t.seen.size)
	t.PackedSize = t.seen.size
	return err
}

// newArchives returns the archives that are due to be read, and those to be passed over. It adds
// the others to held. Those that are there when the reading begins are taken for its past.
func (p poll) newArchives(held map[identity]heldCopy) (due, passed []entry) {
	for _, e := range p.archives {
		if p.taken[e.id] || e.size == 0 {
			continue
		}
		if p.begins {
			passed = append(passed, e)
			continue
		}
		h := p.copies[e.id]
		if h.entry != e {
			h = heldCopy{entry: e, since: time.Now()}
		}
		switch {
		case h.unreadable, p.polled && time.Since(h.since) < settleTime:
		case slices.ContainsFunc(p.tails, func(t *tail) bool { return t.missing && t.Offset > 0 && isNamesake(e, t) }):
		case h.of == nil && p.examineArchive(&h):
			due = append(due, e)
			continue
		case h.of != nil && time.Since(h.since) >= copyTime:
			passed = append(passed, e)
			continue
		}
		held[e.id] = h
	}
	return due, passed
}

// examineArchive reports whether an archive has text of its own, and otherwise notes why not.
func (p poll) examineArchive(h *heldCopy) bool {
	err := withText(h.entry, func(text io.ReaderAt) error {
		_, err := text.ReadAt(make([]byte, 1), 0)
		return err
	})
	if h.unreadable = err != nil && !errors.Is(err, io.EOF); h.unreadable {
		p.c.Logger().Warn("an archive cannot be read, and is left until it changes", "file", h.path, "error", err)
		return false
	}
	for _, t := range p.tails {
		if !t.isArchive() && isNamesake(h.entry, t) && isCopyOf(h.entry, t.seen) {
			h.of = t
			return false
		}
	}
	return true
}

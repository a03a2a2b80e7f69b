package follow

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// windDown deals with the files that were rotated or have gone.
func (p poll) windDown() (err error) {
	away := slices.ContainsFunc(p.tails, p.isAway)
	switch {
	case away && p.cutOff == nil:
		p.c.Logger().Warn("the files that were being read are not there; waiting for them", "path", p.options.Path)
		p.cutOff = p.c
		p.cutOff.Unreachable(true)
	case !away && p.cutOff != nil:
		p.cutOff.Unreachable(false)
		p.cutOff = nil
	}
	p.tails = slices.DeleteFunc(p.tails, func(t *tail) bool {
		if p.isGone(t) {
			err = cmp.Or(err, p.forget(t))
			return err == nil
		}
		err = cmp.Or(err, p.rest(t))
		return false
	})
	return err
}

// isAway reports whether a file may be missing only because its disk is not mounted, or its
// folder is being replaced. It would be read again if it were forgotten.
func (p poll) isAway(t *tail) bool {
	if !t.missing || !t.hasContent() || len(p.matches) > 0 {
		return false
	}
	if !t.met && len(p.taken) == 0 {
		return true
	}
	_, err := os.Stat(filepath.Dir(t.path))
	return errors.Is(err, fs.ErrNotExist)
}

// isGone reports whether a file is missing, and has given all that it ever will.
func (p poll) isGone(t *tail) bool {
	return t.missing && !t.queued && t.isSettled() && !p.isAway(t) &&
		(t.file == nil || t.drained || t.Done || t.Offset == t.seen.size)
}

// rest takes a rotated file that has come to rest out of the watermark, and reads a missing
// one to its very end.
func (p poll) rest(t *tail) error {
	switch {
	case p.isAway(t):
		t.changed = time.Now()
	case t.queued || !t.Done && (!t.isRotated() || !t.isSettled()):
	case t.missing && t.Offset == 0 && p.goesOnInPlace(t):
		t.drained = true
	case t.missing && !t.Done:
		t.ending = true
		p.enqueue(t)
	case !t.idle:
		// A copy lacks the lines that were written between its making and the truncation.
		if has := max(t.Offset, t.seen.size); t.Seen > has && !t.isArchive() || t.Done && t.Offset > 0 && t.Seen > t.Offset {
			if err := p.lost(t, fmt.Sprintf("%s lacks lines that %s had and that were not read", t.path, t.origin)); err != nil {
				return err
			}
		}
		t.idle = true
		p.c.Split(t.split).Idle()
	}
	return nil
}

// goesOnInPlace reports whether the half line in a deleted file starts the file that has its name now.
func (p poll) goesOnInPlace(t *tail) (found bool) {
	if e, err := look(t.path); err == nil && t.file != nil {
		_ = withText(e, func(text io.ReaderAt) error {
			found = isStartOf(t.file, t.seen.size, text)
			return nil
		})
	}
	return found
}

func (p poll) forget(t *tail) (err error) {
	unread := !t.drained && !t.Done && (t.isArchive() || t.Seen > t.Offset && !p.isReadAfresh(t))
	switch packed := p.foreignArchive(t); {
	case packed != "" && t.file == nil && (unread || t.path == t.origin):
		err = p.lost(t, fmt.Sprintf("%s has gone, and from line %d on may be in %s, which has to be decompressed", t.path, t.Line, packed))
	case unread:
		err = p.lost(t, fmt.Sprintf("%s has gone or was overwritten, and from line %d on it was not read", t.path, t.Line))
	case !t.met && t.path == t.origin && t.Offset > 0 && !t.isArchive():
		p.c.Logger().Warn("a file has gone while the pipeline was down, with any lines that it gained meanwhile", "file", t.path, "line", t.Line)
	}
	if err == nil {
		p.open.release(t)
		p.c.Split(t.split).Forget()
	}
	return err
}

// isReadAfresh reports whether a file that had not had its turn is a split again, as a copy.
func (p poll) isReadAfresh(t *tail) bool {
	return t.Offset == 0 && slices.ContainsFunc(slices.Concat(p.kin(t.origin), p.archives), func(e entry) bool {
		_, held := p.copies[e.id]
		return (held || p.taken[e.id]) && (e.path == t.origin || isNamesake(e, t)) && withText(e, t.check) == nil
	})
}

// foreignArchive returns a file that rotation may have made of the tail's, and that cannot be read.
func (p poll) foreignArchive(t *tail) string {
	for _, e := range p.kin(t.origin) {
		if name := stem(e.path); p.options.PassOver(e.path) && e.modified >= t.Found && (name == t.origin || looksRotated(name, t.origin)) {
			return e.path
		}
	}
	return ""
}

func (p poll) lost(t *tail, what string) error {
	if !p.options.AllowGaps {
		return fmt.Errorf("%s; put the whole file in its folder, under a name such as %s.1, or set allow_gaps to go on without those lines",
			what, filepath.Base(t.origin))
	}
	p.c.Logger().Warn("going on after a gap", "cause", what)
	t.Seen = 0
	p.claim(p.c, t)
	return nil
}

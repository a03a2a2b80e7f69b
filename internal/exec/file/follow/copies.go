package follow

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/exec/file/fileio"
	"github.com/weirstream/weir/internal/fingerprint"
)

// heldCopy is a new file that has so far only what another has. It is left unread for
// a while, as it may be the first half of a rotation by copying and truncating.
type heldCopy struct {
	entry
	of         *tail // nil for an archive that is not known to be a copy
	since      time.Time
	unreadable bool
}

// holdIfCopy reports whether a new file is to be left unread for now, and if so adds it to held.
func (p poll) holdIfCopy(e entry, originals byStem, held map[identity]heldCopy) bool {
	since := time.Now()
	if before, ok := p.copies[e.id]; ok && before.entry == e {
		since = before.since
	}
	if time.Since(since) >= copyTime {
		return false
	}
	for _, t := range originals.namesakes(e.path) {
		if p.mayBeCopy(e, t) {
			held[e.id] = heldCopy{entry: e, of: t, since: since}
			return true
		}
	}
	return false
}

// mayBeCopy errs towards yes, which only puts the question off until the next poll.
func (p poll) mayBeCopy(e entry, t *tail) bool {
	sum, err := p.fingerprintOf(e)
	if err != nil || p.open.use(t) != nil {
		return true
	}
	return fingerprint.Check(t.file, e.size, sum) == nil || t.check(t.file) != nil
}

// fingerprintOf takes in all of a file's own bytes.
func (p poll) fingerprintOf(e entry) (uint64, error) {
	file, err := openAs(e.path, e.id)
	if err != nil {
		return 0, err
	}
	defer closeFile(file)
	return fingerprint.Of(file, e.size)
}

// candidate is a file in which a tail that has lost its own might go on.
type candidate struct {
	entry
	likeness
}

// moveToCopy has a tail that has lost its file go on in a copy, if there is one. While the lost
// file is open and may have more to give, it only keeps others from taking that copy.
func (p poll) moveToCopy(t *tail) error {
	if t.isArchive() {
		return p.moveToSameArchive(t)
	}
	atRest := t.file == nil || !t.queued && t.isSettled()
	if t.kept != (identity{}) && !atRest {
		p.taken[t.kept] = true // an archive is too slow to compare at each poll
		return nil
	}
	placed, err := p.inPlaceOf(t)
	if err != nil {
		return err
	}
	rotated, err := p.rotatedCopy(t)
	if err != nil {
		return err
	}
	switch {
	case placed.whole && (rotated.entry == entry{} || isCopyOf(rotated.entry, placed.entry)):
		p.taken[rotated.id] = t.queued
		return p.moveTo(t, placed, !t.queued)
	case rotated.entry != entry{}:
		if fileio.IsArchive(rotated.path) {
			t.kept = rotated.id
		}
		return p.moveTo(t, rotated, atRest)
	case placed.shorter && placed.shared >= telling && (placed.entry != t.filling || !t.isSettled()):
		// It may be a longer copy that is still being written.
		if p.taken[placed.id] = true; placed.entry != t.filling {
			t.filling, t.changed = placed.entry, time.Now()
		}
	case t.hasGoneBack(placed.likeness) && !p.options.AllowGaps:
		return fmt.Errorf("%s starts as it did, but has lost or changed some of the %d lines that were read; put back the file that has them, "+
			"or move this one away, or set allow_gaps to read it again from its start", placed.path, t.Line-1)
	}
	return nil
}

// inPlaceOf returns the file that now has the tail's name, or a zero candidate.
func (p poll) inPlaceOf(t *tail) (candidate, error) {
	e, err := look(t.path)
	if err != nil || p.taken[e.id] {
		return candidate{}, nil
	}
	return p.compare(e, t)
}

// rotatedCopy returns the best of the copies that are named after the tail's file, or a zero
// candidate. One may lack the last lines that were read, if those were written after it was made.
func (p poll) rotatedCopy(t *tail) (best candidate, err error) {
	named := slices.DeleteFunc(slices.Clone(p.kin(t.origin)), func(e entry) bool { return !isNamedAfter(e.path, t.origin) })
	for _, e := range p.archives {
		if isNamesake(e, t) && !slices.Contains(named, e) {
			named = append(named, e)
		}
	}
	slices.SortFunc(named, func(a, b entry) int { return cmp.Compare(b.modified, a.modified) })
	for _, e := range named {
		if p.taken[e.id] || e.size == 0 || p.options.PassOver(e.path) || p.hasPlainTwin(e) {
			continue
		}
		c, err := p.compare(e, t)
		switch isRecent := e.modified >= t.Found; {
		case err != nil:
			return candidate{}, err
		case c.whole && (isRecent || t.Offset-t.firstRow() >= telling):
			return c, nil
		case c.shorter && best.entry == entry{} && (p.copies[e.id].of == t && p.copies[e.id].entry == e || isRecent && c.shared >= telling):
			best = c
		}
	}
	return best, nil
}

// compare takes a file that cannot be read for a stranger, unless it starts as the tail's did.
func (p poll) compare(e entry, t *tail) (c candidate, err error) {
	c.entry = e
	err = withText(e, func(text io.ReaderAt) (err error) {
		c.likeness, err = t.compare(text)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) || err != nil && c.shared < telling && e.path != t.path {
		return candidate{}, nil
	}
	return c, fileio.Named(e.path, err)
}

func (p poll) moveToSameArchive(t *tail) error {
	for _, e := range p.beside(t.path) {
		if p.taken[e.id] || e.size != t.PackedSize {
			continue
		}
		if sum, err := p.fingerprintOf(e); err == nil && sum == t.PackedFingerprint {
			return p.moveTo(t, candidate{e, likeness{whole: true}}, true)
		}
	}
	return nil
}

func (p poll) moveTo(t *tail, to candidate, now bool) (err error) {
	if p.taken[to.id] = true; !now {
		return nil
	}
	p.dequeue(t)
	p.open.release(t)
	t.leaveFor(to.path)
	t.File, t.seen, t.changed, t.missing, t.met = to.id, to.entry, time.Now(), false, true
	t.ending, t.drained, t.turnEnd = false, false, 0
	if err = p.open.use(t); err == nil && to.shorter {
		err = t.moveBack(fileio.IsArchive(to.path))
	}
	if err == nil && fileio.IsArchive(to.path) {
		err = t.notePacking()
	}
	if err == nil {
		err = t.survey(p.options)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errChanged) {
		t.seen, err = entry{}, nil // the next poll finds out what happened
	}
	if p.claim(p.c, t); t.hasUnread() {
		p.enqueue(t)
	}
	return fileio.Named(t.path, err)
}

// moveBack puts the position at the end of a copy that has less than was read.
func (t *tail) moveBack(isArchive bool) (err error) {
	if t.Seen <= t.Offset {
		t.Seen = 0
	}
	if t.Done = isArchive; !isArchive {
		t.Offset, t.samples = t.seen.size, nil
		t.Fingerprint, err = fingerprint.Of(t.file, t.Offset)
	}
	return err
}

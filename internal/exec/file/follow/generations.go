package follow

import (
	"slices"

	"github.com/weirstream/weir/internal/exec/file/fileio"
)

// skippedAfter returns the files that rotation has made of a tail's origin since the tail's own,
// and that no poll has seen: they came and went while the pipeline was down or held up.
func (p poll) skippedAfter(t *tail) (skipped []entry) {
	current, _ := look(t.origin)
	for _, e := range p.kin(t.origin) {
		if p.taken[e.id] || e.size == 0 || p.options.PassOver(e.path) || !p.cameAfter(e, t) || p.hasPlainTwin(e) {
			continue
		}
		if !isCopyOf(e, current) && !p.repeats(e, t) {
			skipped = append(skipped, e)
		}
	}
	return skipped
}

// repeats reports whether a file seems to have only what the tail has read.
func (p poll) repeats(e entry, t *tail) bool {
	if t.missing && t.Offset > 0 {
		c, _ := p.compare(e, t) // what cannot be read says so in its turn
		return c.shorter
	}
	return !t.isArchive() && isCopyOf(e, t.seen)
}

func (p poll) cameAfter(e entry, t *tail) bool {
	name, own := fileio.PlainName(e.path), fileio.PlainName(t.path)
	// Without its own file to go by, or with one that only its identity vouches for, time must do.
	hasOwn := !t.missing && isNamedAfter(own, t.origin) && !differInNumbers(own, t.origin) && !fileio.IsArchive(t.origin)
	if (!hasOwn || !t.hasContent()) && looksRotated(name, t.origin) {
		return e.modified > t.Found
	}
	// Rotation compresses the oldest first, and may give an archive a new time.
	if !hasOwn || name == t.origin || !differInNumbers(name, own) || fileio.IsArchive(e.path) && !t.isArchive() {
		return false
	}
	return e.modified > t.seen.modified || e.modified == t.seen.modified && isNamedLater(name, own, t.origin)
}

// hasPlainTwin reports whether e is an archive whose original is still there.
func (p poll) hasPlainTwin(e entry) bool {
	name := fileio.PlainName(e.path)
	return name != e.path && slices.ContainsFunc(p.kin(e.path), func(other entry) bool { return other.path == name })
}

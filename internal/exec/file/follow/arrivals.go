package follow

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"

	"github.com/weirstream/weir/internal/exec/file/fileio"
)

// arrivals is the part of a poll that starts splits.
type arrivals struct {
	poll
	names   map[string]bool   // of the splits
	headers map[string][]byte // the latest of each origin
	failure error
}

// addNewFiles starts a split for each file that no tail reads, unless it may be a copy.
func (p poll) addNewFiles() error {
	isNew := func(e entry) bool { return !p.taken[e.id] }
	if !slices.ContainsFunc(p.matches, isNew) && !slices.ContainsFunc(p.archives, isNew) && !slices.ContainsFunc(p.tails, p.isDueForSearch) {
		p.copies, p.polled, p.begins = nil, true, false
		return nil
	}
	a, known := &arrivals{poll: p, names: map[string]bool{}, headers: map[string][]byte{}}, len(p.tails)
	for _, t := range p.tails {
		if a.names[t.split] = true; len(t.header) > 0 {
			a.headers[t.origin] = t.header
		}
	}
	held := map[identity]heldCopy{}
	a.addSkipped()
	a.addMatches(held)
	a.addArchives(held)
	p.copies, p.polled, p.begins = held, true, false
	added := p.tails[known:]
	slices.SortFunc(added, oldestFirst)
	for _, t := range added {
		if p.claim(p.c, t); !t.Done {
			p.enqueue(t)
		}
	}
	if len(added) > 0 {
		// Until a checkpoint has a file, a crash and a rotation together could hide it.
		p.c.RequestCheckpoint()
	}
	return a.failure
}

// isDueForSearch waits with a file that is missing until no copy of it can turn up.
func (p poll) isDueForSearch(t *tail) bool {
	if t.missing && (t.hasContent() || t.seen.size > 0) {
		return p.isGone(t) && t.path == t.origin
	}
	// A file that has changed, and yet has given nothing, may have been copied and truncated between two polls.
	touched := !t.hasContent() && !t.queued && !t.isSettled() && t.seen.modified != t.Found
	return t.Unsearched || t.path == t.origin && (t.missing || touched)
}

func (a *arrivals) addSkipped() {
	for _, t := range a.tails {
		if !a.isDueForSearch(t) {
			continue
		}
		for _, e := range a.skippedAfter(t) {
			a.add(e, t.origin)
		}
		if t.Unsearched {
			t.Unsearched = false
			a.claim(a.c, t)
		}
	}
}

func (a *arrivals) addMatches(held map[identity]heldCopy) {
	fresh := slices.DeleteFunc(slices.Clone(a.matches), func(e entry) bool { return a.taken[e.id] })
	// An original, which may be new too, has a shorter name than its copy.
	slices.SortStableFunc(fresh, func(a, b entry) int { return cmp.Compare(len(a.path), len(b.path)) })
	originals := byStem{}
	for _, t := range a.tails {
		originals.add(t)
	}
	for _, e := range fresh {
		if a.holdIfCopy(e, originals, held) {
			continue
		}
		if t := a.add(e, e.path); t != nil {
			originals.add(t)
		}
	}
}

func (a *arrivals) addArchives(held map[identity]heldCopy) {
	due, passed := a.newArchives(held)
	for _, e := range due {
		a.add(e, e.path)
	}
	for _, e := range passed {
		if t := a.add(e, e.path); t != nil {
			t.Done = true
		}
	}
	if a.begins && len(passed) > 0 {
		a.c.Logger().Info("the reading begins after the archives that are there already", "archives", len(passed), "first", passed[0].path)
	}
}

// add returns nil if the file has gone or cannot be read.
func (a *arrivals) add(e entry, origin string) *tail {
	t := newTail(e, a.names)
	t.origin, t.header = origin, a.headers[origin]
	err := a.open.use(t)
	if err == nil && fileio.IsArchive(e.path) {
		err = t.notePacking()
	}
	if err == nil {
		err = t.survey(a.options)
	}
	if err != nil {
		if a.open.release(t); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errChanged) {
			a.failure = cmp.Or(a.failure, fileio.Named(e.path, err))
		}
		return nil
	}
	a.names[t.split], a.taken[e.id], a.tails = true, true, append(a.tails, t)
	return t
}

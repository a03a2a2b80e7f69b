package follow

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/file/output"
)

// poll is one look at the files, which brings the tails up to date.
type poll struct {
	*Follower
	*listing
	c     operator.Context
	taken map[identity]bool // the files that tails are reading
}

func (f *Follower) poll(c operator.Context) error {
	files, err := list(f.options)
	if err != nil {
		return err
	}
	p := poll{f, files, c, make(map[identity]bool, len(f.tails))}
	var parted, over []*tail
	for _, t := range f.tails {
		switch err := p.update(t); {
		case errors.Is(err, errChanged):
			t.missing = true
			f.dequeue(t)
			f.open.release(t)
			parted, over = append(parted, t), append(over, t)
		case err != nil:
			return output.Named(t.path, err)
		case t.missing && t.file == nil:
			parted = append(parted, t)
		}
	}
	for _, t := range parted {
		if p.moveToCopy(t) {
			over = without(over, t)
		}
	}
	// New splits come first, so that time cannot move on between an old file and its successor.
	if err := p.addNewFiles(); err != nil {
		return err
	}
	for _, t := range f.tails {
		if !slices.Contains(over, t) && p.windDown(t) {
			over = append(over, t)
		}
	}
	for _, t := range over {
		p.forget(t)
	}
	return nil
}

// update finds a tail's file, and gives it a turn if it has grown. It returns errChanged
// if the file has lost what was read.
func (p poll) update(t *tail) error {
	now, found := p.locate(t)
	if t.missing = !found; t.missing {
		if t.file == nil {
			return nil
		}
		info, err := t.file.Stat()
		if err != nil {
			return err
		}
		now = entry{t.path, t.File, info.Size(), info.ModTime().UnixNano()}
	}
	if p.taken[now.id] { // a tail that has the file took over the identity of a deleted one
		return errChanged
	}
	moved := now.path != t.path || now.id != t.File
	t.path, t.File = now.path, now.id
	if now != t.seen {
		if t.seen, t.changed, t.ending, t.drained = now, time.Now(), false, false; !t.queued {
			t.turnEnd = 0
		}
	}
	// Modification times are coarse, so a file that has just changed may do so again unseen.
	if !t.isSettled() {
		switch err := p.verify(t); {
		case errors.Is(err, fs.ErrNotExist):
			t.seen = entry{}
		case err != nil:
			return err
		}
	}
	if p.taken[t.File] = true; moved {
		p.claim(p.c, t)
	}
	if t.hasUnread() {
		p.enqueue(t)
	}
	return nil
}

func (p poll) verify(t *tail) error {
	if err := p.open.use(t); err != nil {
		return err
	}
	return t.check(t.file)
}

// addNewFiles starts a split for each match that no tail reads, unless it may be a copy.
func (p poll) addNewFiles() error {
	fresh := slices.DeleteFunc(p.matches, func(e entry) bool { return p.taken[e.id] })
	if len(fresh) == 0 {
		p.copies = nil
		return nil
	}
	// An original, which may be new too, has a shorter name than its copy.
	slices.SortStableFunc(fresh, func(a, b entry) int { return cmp.Compare(len(a.path), len(b.path)) })
	known, held := len(p.tails), map[identity]heldCopy{}
	names, originals := map[string]bool{}, byStem{}
	for _, t := range p.tails {
		names[t.split] = true
		originals.add(t)
	}
	for _, e := range fresh {
		if p.holdIfCopy(e, originals, held) {
			continue
		}
		t := newTail(e, names)
		names[t.split], p.tails = true, append(p.tails, t)
		originals.add(t)
		p.claim(p.c, t)
		if err := unlessGone(e.path, p.open.use(t)); err != nil {
			return err
		}
	}
	p.copies = held
	added := p.tails[known:]
	slices.SortFunc(added, oldestFirst)
	for _, t := range added {
		p.enqueue(t)
	}
	if len(added) > 0 {
		// Until a checkpoint has a file, a crash and a rotation together could hide it.
		p.c.RequestCheckpoint()
	}
	return nil
}

// windDown takes a rotated file that has come to rest out of the watermark, and reads
// a missing one to its very end. It reports whether nothing more can come of the tail.
func (p poll) windDown(t *tail) (over bool) {
	switch {
	case t.queued || !t.isRotated() || !t.isSettled():
	case t.missing && (t.file == nil || t.drained || t.Offset == t.seen.size):
		return true
	case t.missing:
		t.ending = true
		p.enqueue(t)
	case !t.idle:
		t.idle = true
		p.c.Split(t.split).Idle()
	}
	return false
}

func (p poll) forget(t *tail) {
	if !t.drained && t.Offset > 0 && t.seen.path != "" && t.seen.size > t.Offset && t.isSettled() {
		p.c.Logger().Warn("a file has gone before it was read to its end", "file", t.path, "line", t.Line)
	}
	p.open.release(t)
	p.tails = without(p.tails, t)
	p.c.Split(t.split).Forget()
}

package output

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
)

const (
	// lockSuffix ends the name of a file that its writer keeps locked for as long as it lives.
	lockSuffix = "-lock"
	// lockless is how long the hidden file of a writer that has no lock may lie untouched.
	lockless = 24 * time.Hour
)

var (
	errTaken  = errors.New("another run is writing it; stop that run, or write somewhere else")
	errLocked = errors.New("it is locked")
)

// author is what a hidden file's name says of its writer.
type author struct {
	owner   string // a hash of what it writes
	history string // a random one, if it keeps no checkpoints
	epoch   uint64 // 0 if it keeps none
}

func ownerOf(what string) string { return fmt.Sprintf("%016x", xxh3.HashString(what)) }

// stem starts the names of the author's files.
func (a author) stem() string { return fmt.Sprintf(".weir-%s-%s-%d", a.owner, a.history, a.epoch) }

// authorOf also returns what follows the stem and its dash.
func authorOf(name string) (a author, rest string, ok bool) {
	parts := strings.SplitN(name, "-", 5)
	if len(parts) < 5 || parts[0] != ".weir" {
		return a, "", false
	}
	epoch, err := strconv.ParseUint(parts[3], 10, 64)
	return author{parts[1], parts[2], epoch}, parts[4], err == nil
}

// claim shows other runs that this writer is alive, and then sees to what they have left. Where
// it can have no lock, it goes on without.
func (h *hiddenFiles) claim() error {
	path := h.folder + h.stem() + lockSuffix
	for h.lock == nil && (h.sole || !h.recovery.Enabled) {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, privateMode)
		if err != nil {
			break
		}
		if err := lock(file, true); err != nil {
			_, _ = file.Close(), os.Remove(path)
			break
		}
		if h.lock = file; !exists(path) { // another run came upon it before it was locked
			h.release()
		}
	}
	return h.survey()
}

// makeAndClaim makes the folder first, if need be. A private one is kept from other users.
func (h *hiddenFiles) makeAndClaim(private bool) error {
	mode := fs.FileMode(0o777)
	if private {
		mode = 0o700
	}
	if err := os.MkdirAll(h.folder+".", mode); err != nil {
		return err
	}
	return h.claim()
}

func (h *hiddenFiles) release() {
	if h.lock != nil {
		_, _ = h.lock.Close(), os.Remove(h.lock.Name()) // the next run clears one that stays
		h.lock = nil
	}
}

// survey refuses a file that another history's live writer has, clears what no run can go on
// with, and notes what this one takes over. Within one history it is the lease that decides.
func (h *hiddenFiles) survey() error {
	entries, err := os.ReadDir(h.folder + ".")
	if err != nil && !errors.Is(err, fs.ErrNotExist) && (h.recovery.Enabled || !errors.Is(err, fs.ErrPermission)) {
		return err
	}
	var stale, locks []string
	h.earlier = nil
	for _, entry := range entries {
		name := entry.Name()
		a, _, ok := authorOf(name)
		isOurs, isLock := a.owner == h.owner, strings.HasSuffix(name, lockSuffix)
		switch {
		case !ok || a == h.author || a.history == h.history && a.epoch > h.epoch:
		case a.history == h.recovery.Abandoned:
			stale = append(stale, name)
		case isLock && (isOurs || a.epoch == 0):
			switch state := h.lockOf(a); {
			case state == nil:
				locks = append(locks, name)
			case errors.Is(state, errLocked) && h.sole && isOurs && a.history != h.history:
				return errTaken
			}
		case a.epoch == 0:
			state := h.lockOf(a)
			if state == nil || errors.Is(state, fs.ErrNotExist) && (h.sole && isOurs && h.lock != nil || isUntouched(entry)) {
				stale = append(stale, name)
			}
		case isOurs && h.recovery.Enabled && (a.history == h.history || h.recovery.Fresh && h.recovery.Restored == 0):
			h.earlier = append(h.earlier, name)
		}
	}
	h.remove(append(stale, locks...))
	return nil
}

// lockOf returns nil if the author's lock is there, and free.
func (h *hiddenFiles) lockOf(a author) error {
	file, err := os.Open(h.folder + a.stem() + lockSuffix)
	if err != nil {
		return err
	}
	return cmp.Or(lock(file, false), file.Close())
}

func isUntouched(entry fs.DirEntry) bool {
	info, err := entry.Info()
	return err == nil && time.Since(info.ModTime()) > lockless
}

package output

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/exec/file/fileio"
	"github.com/weirstream/weir/operator"
)

const markerSuffix = ".marker"

// markerStore keeps markers, as empty files at the top of a folder or prefix.
type markerStore interface {
	names(prefix string) ([]string, error)
	// lacks reports whether a file that was made is known to have gone.
	lacks(name string) (bool, error)
	touch(name string) error
	remove(name string) error
}

// marker is an empty file beside rolling ones, which unlike them has to stay. It tells a run
// with no state that the pipeline has written here, and a resumed one that this is the same
// folder and has not gone back: the count in its name rises before each commit that shows files.
// Each writer has its own, so that one which has lost its lease cannot lower it.
type marker struct {
	markerStore
	author
	where string   // the folder, for messages
	count int64    // 0 while there is none
	older []string // to remove once there is a newer
	fixed bool     // the bucket's policy lets it change no more
}

func (m *marker) nameAt(count int64) string {
	return fmt.Sprintf("%s-%d%s", m.stem(), count, markerSuffix)
}

// open finds the history's count, and reports whether another history has a marker here.
func (m *marker) open(abandoned string) (others bool, err error) {
	names, err := m.names(".weir-" + m.owner + "-")
	if m.fixed = errors.Is(err, fs.ErrPermission); m.fixed {
		return false, nil
	}
	for _, name := range names {
		a, rest, _ := authorOf(name)
		count, malformed := strconv.ParseInt(strings.TrimSuffix(rest, markerSuffix), 10, 64)
		switch {
		case malformed != nil:
		case a.history == abandoned:
			_ = m.remove(name) // one that stays only makes a run with no state ask
		case a.history != m.history:
			others = true
		default:
			if m.count = max(m.count, count); a.epoch < m.epoch {
				m.older = append(m.older, name)
			}
		}
	}
	return others, err
}

// expect refuses a folder whose count is below a checkpoint's.
func (m *marker) expect(saved int64) error {
	if m.fixed || m.count >= saved {
		return nil
	}
	return m.lost(saved)
}

func (m *marker) lost(saved int64) error {
	return fmt.Errorf("%s has been replaced, emptied or put back to an earlier state, so files that were written may be missing from it; "+
		"put it back as it was, or go on with it as it is by creating the empty file %[1]s%s, or start over with --fresh", m.where, m.nameAt(saved+1))
}

// check refuses a folder that has lost the marker under a live run.
func (m *marker) check() error {
	if m.count == 0 || m.fixed {
		return nil
	}
	gone, err := m.lacks(m.nameAt(m.count))
	if gone {
		return m.lost(m.count)
	}
	return fileio.Named(m.where, err)
}

// set puts a marker of this writer's in the place of those before.
func (m *marker) set(count int64) error {
	if m.fixed {
		return nil
	}
	if err := m.touch(m.nameAt(count)); err != nil {
		return fileio.Named(m.where, err)
	}
	m.clear()
	m.count, m.older = count, []string{m.nameAt(count)}
	return nil
}

func (m *marker) clear() {
	for _, name := range m.older {
		m.fixed = m.fixed || errors.Is(m.remove(name), fs.ErrPermission) // the next run tries any other again
	}
	m.count, m.older = 0, nil
}

// folderMarkers is the markerStore of a local folder, whose name is empty or ends in a separator.
type folderMarkers string

func (f folderMarkers) names(prefix string) (names []string, err error) {
	entries, err := os.ReadDir(string(f) + ".")
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (f folderMarkers) lacks(name string) (bool, error) { return !exists(string(f) + name), nil }

func (f folderMarkers) remove(name string) error {
	_ = os.Remove(string(f) + name) // one that stays has a lower count
	return nil
}

func (f folderMarkers) touch(name string) error {
	defer syncFolder(string(f))
	return os.WriteFile(string(f)+name, nil, privateMode)
}

// newMarker returns that of an operator's rolling files.
func newMarker(c operator.Info, where string, s *staging) *marker {
	recovery := c.Recovery()
	m := &marker{markerStore: folderMarkers(s.folder), where: where, fixed: !recovery.Enabled}
	if m.author = (author{ownerOf(recovery.Pipeline + "\x00" + c.Name()), recovery.ID, recovery.Epoch}); s.uploader != nil {
		m.markerStore = s.uploader
	}
	return m
}

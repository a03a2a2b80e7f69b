package follow

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/weirstream/weir/internal/exec/file/fileio"
)

// Match returns the names that a file, folder or glob stands for now, in order. There
// may be none, and they may not all be regular files.
func Match(path string) ([]string, error) {
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		paths, err := fileio.Visible(path)
		return paths, unlessGone(path, err)
	case err == nil:
		return []string{filepath.Clean(path)}, nil
	case strings.ContainsAny(path, fileio.Wildcards):
		// A folder may go while it is walked, so I/O errors are passed over.
		folder, pattern := fileio.SplitPattern(path)
		paths, err := doublestar.Glob(os.DirFS(folder), pattern, doublestar.WithNoHidden())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		for i, below := range paths {
			paths[i] = filepath.Join(folder, below)
		}
		slices.Sort(paths)
		return slices.Compact(paths), nil
	default:
		return nil, unlessGone(path, err)
	}
}

// unlessGone drops the error of a file that is not there, which may happen at any moment.
func unlessGone(path string, err error) error {
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return fileio.Named(path, err)
}

// entry is a regular file at one moment.
type entry struct {
	path     string
	id       identity
	size     int64
	modified int64
}

// look returns [fs.ErrNotExist] for what is not a regular file.
func look(path string) (entry, error) {
	info, err := os.Stat(path)
	if err != nil {
		return entry{}, err
	}
	if !info.Mode().IsRegular() {
		return entry{}, fs.ErrNotExist
	}
	id, err := identify(path, info)
	return entry{path, id, info.Size(), info.ModTime().UnixNano()}, err
}

// listing is what one poll knows of the files.
type listing struct {
	matches  []entry
	archives []entry            // that match, with or without their extension
	byID     map[identity]entry // of the matches, each under its first name
	folders  map[string][]entry
}

func list(options Options) (*listing, error) {
	paths, err := matchWithArchives(options.Path)
	if err != nil {
		return nil, err
	}
	l := &listing{byID: make(map[identity]entry, len(paths)), folders: map[string][]entry{}}
	for _, path := range slices.DeleteFunc(paths, options.PassOver) {
		e, err := look(path)
		if err := unlessGone(path, err); err != nil {
			return nil, err
		}
		if _, twice := l.byID[e.id]; err != nil || twice {
			continue
		}
		if l.byID[e.id] = e; fileio.IsArchive(path) {
			l.archives = append(l.archives, e)
		} else {
			l.matches = append(l.matches, e)
		}
	}
	return l, nil
}

// matchWithArchives is [Match], and for a glob adds the archives of files that would match.
func matchWithArchives(path string) ([]string, error) {
	if _, err := os.Stat(path); err == nil || !strings.ContainsAny(path, fileio.Wildcards) || strings.HasSuffix(path, "*") {
		return Match(path)
	}
	pattern := filepath.Clean(path)
	paths, err := Match(pattern + "*")
	return slices.DeleteFunc(paths, func(path string) bool {
		return !doublestar.PathMatchUnvalidated(pattern, path) && !doublestar.PathMatchUnvalidated(pattern, fileio.PlainName(path))
	}), err
}

// beside returns the files in the same folder as path. They need not be the user's to
// read, so any that cannot be looked at are left out.
func (l *listing) beside(path string) []entry {
	folder := filepath.Dir(path)
	entries, listed := l.folders[folder]
	if !listed {
		paths, _ := fileio.Visible(folder)
		for _, path := range paths {
			if e, err := look(path); err == nil {
				entries = append(entries, e)
			}
		}
		l.folders[folder] = entries
	}
	return entries
}

// kin returns the files beside path whose names start with its stem.
func (l *listing) kin(path string) []entry {
	all, start := l.beside(path), stem(path)
	from := sort.Search(len(all), func(i int) bool { return all[i].path >= start })
	return all[from : from+sort.Search(len(all)-from, func(i int) bool { return !strings.HasPrefix(all[from+i].path, start) })]
}

// locate finds a tail's file by its identity, whether or not the path still matches it. The
// error is [fs.ErrNotExist] if it is not there.
func (l *listing) locate(t *tail) (entry, error) {
	if e, ok := l.byID[t.File]; ok {
		return e, nil
	}
	// A device may have another number once it has been mounted again.
	e, err := look(t.path)
	// A file that has come since the listing may be another tail's, which has had no chance to
	// know it by its content. So it is not taken on its identity alone.
	_, listed := l.byID[e.id]
	mayTake := listed || t.hasContent() || t.file != nil || t.path != t.origin
	if err == nil && e.id.Number == t.File.Number && mayTake || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return e, err
	}
	for _, e := range l.beside(t.path) {
		// With nothing read, only the name tells the file from a stranger with its identity.
		if e.id.Number == t.File.Number && (t.hasContent() || t.file != nil || l.mayBeRotationOf(e, t.origin)) {
			return e, nil
		}
	}
	return entry{}, fs.ErrNotExist
}

// mayBeRotationOf reports whether rotation may have given origin that name. Beside app.log.1 it has not made app-2.log.
func (l *listing) mayBeRotationOf(e entry, origin string) bool {
	isRotated := func(e entry) bool { return looksRotated(fileio.PlainName(e.path), origin) }
	return isRotated(e) || isNamedAfter(e.path, origin) && !slices.ContainsFunc(l.kin(origin), isRotated)
}

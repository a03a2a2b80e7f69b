// Package fileio is what the reading, following and writing of files share: paths, globs,
// compression and errors.
package fileio

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Wildcards are the characters that make a path a glob.
const Wildcards = "*?[{"

// A scheme has two characters or more, as one would be a Windows drive.
var urlStart = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+://`)

// IsURL reports whether a path starts with a scheme, and so is never a local one.
func IsURL(path string) bool { return urlStart.MatchString(path) }

// SplitPattern takes the folders at a pattern's start as they are, whatever their characters.
func SplitPattern(pattern string) (folder, rest string) {
	rest = filepath.ToSlash(filepath.Clean(pattern))
	for {
		name, after, more := strings.Cut(rest, "/")
		if info, err := os.Stat(folder + name + "/"); !more || err != nil || !info.IsDir() {
			return cmp.Or(folder, "."), rest
		}
		folder, rest = folder+name+"/", after
	}
}

// Visible returns the paths in a folder that are not hidden.
func Visible(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	var paths []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths, err
}

// Extension returns that of a path, in lower case.
func Extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

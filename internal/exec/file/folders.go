package file

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/exec/file/fileio"
	"github.com/weirstream/weir/internal/format/hive"
	"github.com/weirstream/weir/tuple"
)

func segments(name string) []string { return strings.Split(path.Clean(filepath.ToSlash(name)), "/") }

// foldersOf returns the folders named key=value that say something of a file which a read's
// path stands for: those that the path leaves open, and those directly above them.
func foldersOf(readPath, file string) (folders []hive.Folder) {
	named, parts := segments(withoutOptions(readPath)), segments(file)
	parts = parts[:len(parts)-1]
	from := 0
	for from < min(len(named), len(parts)) && named[from] == parts[from] {
		from++
	}
	for from > 0 && isPartition(parts[from-1]) {
		from--
	}
	for _, name := range parts[from:] {
		if folder, ok := hive.ParseFolder(name); ok {
			folders = append(folders, folder)
		}
	}
	return folders
}

func isPartition(name string) bool {
	_, ok := hive.ParseFolder(name)
	return ok
}

// folders returns those of all the input's files, each once.
func (r Read) folders(in input) (all []hive.Folder) {
	seen := map[hive.Folder]bool{}
	for _, file := range in.paths() {
		for _, folder := range foldersOf(r.Path, file) {
			if !seen[folder] {
				seen[folder], all = true, append(all, folder)
			}
		}
	}
	return all
}

// addFolderColumns completes an inferred schema. A file that is named outright gets only
// the columns that have a fixed type, as it may lie in such a folder by chance.
func (r Read) addFolderColumns(e *examined) (err error) {
	folders := r.folders(e.in)
	if paths := e.in.paths(); len(paths) == 1 && paths[0] == withoutOptions(r.Path) {
		folders = slices.DeleteFunc(folders, func(folder hive.Folder) bool {
			return !slices.ContainsFunc(e.options.Fixed, func(fixed tuple.Field) bool { return strings.EqualFold(fixed.Name, folder.Key) })
		})
	}
	e.found.schema, err = hive.AddColumns(e.found.schema, folders, e.options.Fixed)
	return err
}

func withoutOptions(url string) string {
	if at := optionsStart.FindStringIndex(url); at != nil && fileio.IsURL(url) {
		return url[:at[0]]
	}
	return url
}

// isBookkeeping reports whether a name is one that Hadoop's programs keep beside data, such as
// _SUCCESS or _temporary.
func isBookkeeping(name string, isFolder bool) bool {
	if isFolder {
		return strings.HasPrefix(name, "_") && !isPartition(name)
	}
	return strings.HasPrefix(name, "_") && FormatOf(unrotated(name)) == "" || strings.HasSuffix(name, "_$folder$")
}

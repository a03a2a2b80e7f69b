package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"time"
)

// file is an entry of an archive.
type file struct {
	name string
	mode fs.FileMode
	data []byte
}

// trackedFiles reads what git tracks at these paths, so that nothing left by a run is shipped.
func trackedFiles(paths ...string) (files []file, err error) {
	names, err := output(nil, "git", append([]string{"ls-files", "-z", "--"}, paths...)...)
	if err != nil {
		return nil, err
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(names, "\x00"), "\x00") {
		data, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		files = append(files, file{name, 0o644, data})
	}
	return files, nil
}

// commitTime dates an archive's files, so that one commit always gives the same bytes.
func commitTime(info *debug.BuildInfo) (time.Time, error) {
	for _, setting := range info.Settings {
		if setting.Key == "vcs.time" {
			return time.Parse(time.RFC3339, setting.Value)
		}
	}
	return time.Time{}, errors.New("the build has no version; run this in a git clone")
}

// linkedLicences returns the licences of Go and of each module that a target's binary links.
func linkedLicences(target []string) (files []file, err error) {
	const format = `{{if .Standard}}go{{"\t"}}{{.Root}}{{"\t"}}{{.Root}}
{{else if not .Module.Main}}{{.Module.Path}}{{"\t"}}{{.Module.Dir}}{{"\t"}}{{.Dir}}{{end}}`
	packages, err := output(target, "go", "list", "-deps", "-f", format, "./cmd/weir")
	if err != nil {
		return nil, err
	}
	found := map[string]file{}
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(packages))) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		licences, err := licencesOf(fields[0], fields[1], fields[2])
		if err != nil {
			return nil, err
		}
		for _, licence := range licences {
			found[licence.name] = licence
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b file) int { return strings.Compare(a.name, b.name) }), nil
}

var licenceName = regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying|notice|patents|edl-|epl-)`)

// licencesOf looks from a package's folder up to its module's, since a part may have its own terms.
func licencesOf(module, root, dir string) (files []file, err error) {
	within, err := filepath.Rel(root, dir)
	if err != nil {
		return nil, err
	}
	for folder := filepath.ToSlash(within); ; folder = path.Dir(folder) {
		entries, err := os.ReadDir(filepath.Join(root, folder))
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if name := entry.Name(); !entry.IsDir() && licenceName.MatchString(name) && path.Ext(name) != ".go" {
				data, err := os.ReadFile(filepath.Join(root, folder, name))
				if err != nil {
					return nil, err
				}
				files = append(files, file{path.Join("licenses", module, folder, name), 0o644, data})
			}
		}
		if folder == "." {
			break
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s has no licence file in %s", module, root)
	}
	return files, nil
}

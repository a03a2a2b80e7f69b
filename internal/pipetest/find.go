package pipetest

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Find returns the test files that paths stand for, each once. A folder stands for all
// below it but for hidden ones, and a pipeline file for the tests beside it.
func Find(paths []string) (files []string, err error) {
	for _, path := range paths {
		found, err := find(filepath.Clean(path))
		if err != nil {
			return nil, err
		}
		for _, file := range found {
			if !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	return files, nil
}

func find(path string) (files []string, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		if !strings.HasSuffix(path, Suffix) {
			path = strings.TrimSuffix(path, filepath.Ext(path)) + Suffix
		}
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("no tests found, since a test file's name ends in %s: %w", Suffix, err)
		}
		return []string{path}, nil
	}
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("in %s: %w", path, err)
		case name != "." && strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && strings.HasSuffix(name, Suffix):
			files = append(files, filepath.Join(path, name))
		}
		return nil
	})
	if err == nil && files == nil {
		err = fmt.Errorf("no tests found: there is no file named *%s in or below %s", Suffix, path)
	}
	return files, err
}

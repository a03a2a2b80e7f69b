package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/file/follow"
	"github.com/weirstream/weir/ops/file/output"
	"github.com/weirstream/weir/tuple/suggest"
)

const wildcards = "*?[{"

// findInput resolves a path. One that exists is taken as it is, whatever its characters.
func findInput(tc *operator.Typecheck, path string, remotes Remotes) (input, error) {
	switch path {
	case "":
		return nil, errors.New("a path is required")
	case standardStream, "/dev/stdin", "/dev/fd/0":
		return stdinPipe(tc.Stdin)
	}
	if output.IsURL(path) {
		return remotes.findObjects(path)
	}
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		return filesInFolder(path)
	case err == nil && info.Mode().IsRegular():
		return files{{path: path, size: info.Size()}}, nil
	case err == nil:
		return &pipe{name: path}, nil
	case strings.ContainsAny(path, wildcards):
		return filesOfGlob(path)
	case errors.Is(err, fs.ErrNotExist):
		return nil, noSuchFile(path)
	default:
		return nil, output.Named(path, err)
	}
}

func filesInFolder(folder string) (files, error) {
	paths, err := follow.Visible(folder)
	if err != nil {
		return nil, output.Named(folder, err)
	}
	found, err := regularFiles(paths)
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("the folder %s holds no files; to read its subfolders, write %s", folder, filepath.Join(folder, "**"))
	}
	return found, err
}

func filesOfGlob(pattern string) (files, error) {
	paths, err := doublestar.FilepathGlob(pattern, doublestar.WithFailOnIOErrors(), doublestar.WithNoHidden())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	slices.Sort(paths)
	found, err := regularFiles(slices.Compact(paths))
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("no file matches %s", pattern)
	}
	return found, err
}

func regularFiles(paths []string) (files, error) {
	var found files
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, output.Named(path, err)
		}
		if info.Mode().IsRegular() {
			found = append(found, storedFile{path: path, size: info.Size()})
		}
	}
	return found, nil
}

func noSuchFile(path string) error {
	neighbours, _ := follow.Visible(filepath.Dir(path)) // only for a hint
	for i, neighbour := range neighbours {
		neighbours[i] = filepath.Base(neighbour)
	}
	if nearest, ok := suggest.Nearest(filepath.Base(path), neighbours); ok {
		return fmt.Errorf("%s: %w; did you mean %q?", path, fs.ErrNotExist, nearest)
	}
	return output.Named(path, fs.ErrNotExist)
}

package studio

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/weirstream/weir/internal/pipefile"
	"github.com/weirstream/weir/internal/pipetest"
)

const (
	byteOrderMark = "\ufeff"
	// The page's request for a change lasts at most watchTime, since a browser has few connections.
	watchTime, watchInterval = time.Second, 50 * time.Millisecond
)

// file is the pipeline file. It writes only that and its tests.
type file struct {
	folder string

	mu   sync.Mutex // also held from the last look at a file until it is replaced
	name string     // empty until one is chosen
}

func newFile(path string) (*file, error) {
	f := &file{folder: filepath.Dir(path)}
	if path == "" {
		return f, nil
	}
	f.name = filepath.Base(path)
	if err := checkName(f.name); err != nil {
		return nil, err
	} else if _, err := os.Stat(f.folder); err != nil {
		return nil, err
	}
	_, err := read(path)
	return f, err
}

func checkName(name string) error {
	switch {
	case !slices.Contains([]string{".yaml", ".yml", ".sql"}, strings.ToLower(filepath.Ext(name))) || strings.HasSuffix(name, pipetest.Suffix):
		return fmt.Errorf("%q is no pipeline file: its name must end in .yaml or .sql, and not in %s", name, pipetest.Suffix)
	case !filepath.IsLocal(name) || strings.ContainsAny(name, `/\`) || strings.HasPrefix(name, "."):
		return fmt.Errorf("%q must be the name of a file in this folder, and not a hidden one", name)
	default:
		return nil
	}
}

func (f *file) path() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return filepath.Join(f.folder, f.name)
}

func (f *file) isScript() bool { return strings.EqualFold(filepath.Ext(f.path()), ".sql") }

// content is what a file holds. The zero value is for one that does not exist.
type content struct {
	// Text has LF line ends and no byte-order mark, as a browser's text field would.
	Text    string `json:"text"`
	Version string `json:"version"`
	stored  string
}

func read(path string) (content, error) {
	opened, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return content{}, nil
	} else if err != nil {
		return content{}, err
	}
	data, err := io.ReadAll(io.LimitReader(opened, pipefile.MaxFileSize+1))
	if err = errors.Join(err, opened.Close()); err != nil {
		return content{}, err
	} else if len(data) > pipefile.MaxFileSize || !utf8.Valid(data) {
		return content{}, fmt.Errorf("%s must be UTF-8 text of at most %d MiB", path, pipefile.MaxFileSize>>20)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(string(data), byteOrderMark))
	return content{text, fmt.Sprintf("%x", sha256.Sum256(data)), string(data)}, nil
}

// storedAs returns a text with the line ends that most of the content has, and its byte-order mark.
func (c content) storedAs(text string) string {
	if 2*strings.Count(c.stored, "\r\n") > strings.Count(c.stored, "\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if strings.HasPrefix(c.stored, byteOrderMark) {
		return byteOrderMark + text
	}
	return text
}

var errChanged = errors.New("the file has been changed by another program, so it was not saved")

// rewrite replaces a file of the folder as a whole, with what edit makes of it.
func (f *file) rewrite(name string, edit func(content) (string, error)) (content, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	path := filepath.Join(f.folder, name)
	before, err := read(path)
	if err != nil {
		return before, err
	}
	text, err := edit(before)
	switch {
	case err != nil, text == before.Text && before.Version != "":
		return before, err
	case len(before.storedAs(text)) > pipefile.MaxFileSize:
		return before, fmt.Errorf("%s would be larger than the limit of %d MiB", name, pipefile.MaxFileSize>>20)
	}
	if err := f.replace(name, before, before.storedAs(text)); err != nil {
		return before, err
	}
	return read(path)
}

// replace follows a link only within the folder.
func (f *file) replace(name string, before content, text string) (err error) {
	folder, err := filepath.EvalSymlinks(f.folder)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, root.Close()) }()
	mode := fs.FileMode(0o666)
	if info, err := root.Stat(name); err == nil {
		target, _ := filepath.EvalSymlinks(filepath.Join(folder, name))
		name, _ = filepath.Rel(folder, target)
		mode = info.Mode().Perm()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("only files below %s are saved: %w", f.folder, err)
	}
	aside := ".weir-" + rand.Text()
	defer func() { _ = root.Remove(aside) }() // it is gone unless something has failed
	written, err := root.OpenFile(aside, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if _, err = written.WriteString(text); before.Version != "" {
		err = errors.Join(err, written.Chmod(mode))
	}
	if err = errors.Join(err, written.Sync(), written.Close()); err != nil {
		return err
	} else if now, err := read(filepath.Join(folder, name)); err != nil || now.Version != before.Version {
		return errors.Join(err, errChanged)
	}
	return root.Rename(aside, name)
}

// watched is what may change without the page's doing.
type watched struct {
	content
	Name    string `json:"name"`
	Running bool   `json:"running"`
}

// watch reports a change once the file holds still, since an editor may empty it before writing it.
func (s *Studio) watch(_ http.ResponseWriter, r *http.Request) (any, error) {
	query := r.URL.Query()
	last := query.Get("after")
	for deadline := time.Now().Add(watchTime); ; time.Sleep(watchInterval) {
		now, err := watched{Running: s.running() != nil}, error(nil)
		if path := s.file.path(); path != s.file.folder {
			now.Name = filepath.Base(path)
			now.content, err = read(path)
		}
		if err != nil || !query.Has("after") || now.Version == last && (last != query.Get("after") || time.Now().After(deadline)) || r.Context().Err() != nil {
			return now, err
		}
		last = now.Version
	}
}

// save takes the version that the text was made of.
func (s *Studio) save(_ context.Context, edited content) (content, error) {
	name := filepath.Base(s.file.path())
	if err := checkName(name); err != nil {
		return content{}, err
	}
	return s.file.rewrite(name, func(stored content) (string, error) {
		if stored.Version != edited.Version {
			return "", errChanged
		}
		return edited.Text, nil
	})
}

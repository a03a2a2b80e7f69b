package studio

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	filesource "github.com/weirstream/weir/internal/exec/file"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/internal/yamledit"
)

// How far the folder is searched for data.
const mostDataFiles, mostEntries, deepestData = 500, 20_000, 3

type dataFile struct {
	Name string `json:"name"`
	Path string `json:"path"` // as a setting gives it
	Size int64  `json:"size"`
}

func (f *file) dataFiles() ([]dataFile, error) {
	found, seen := []dataFile{}, 0
	err := fs.WalkDir(os.DirFS(f.folder), ".", func(name string, entry fs.DirEntry, err error) error {
		switch seen++; {
		case name == ".":
			return err
		case len(found) == mostDataFiles || seen > mostEntries:
			return fs.SkipAll
		case entry.IsDir() && (err != nil || strings.HasPrefix(entry.Name(), ".") || strings.Count(name, "/") == deepestData):
			return fs.SkipDir
		case strings.HasPrefix(entry.Name(), ".") || filesource.FormatOf(name) == "":
			return nil
		}
		if info, err := os.Stat(filepath.Join(f.folder, name)); err == nil && info.Mode().IsRegular() {
			found = append(found, dataFile{name, "${here}/" + strings.ReplaceAll(name, "${", "$${"), info.Size()})
		}
		return nil
	})
	return found, err
}

type beginning struct {
	Data string `json:"data"` // the name of a data file
	Name string `json:"name"` // of the pipeline file, unless it has one
}

func (s *Studio) begin(_ context.Context, b beginning) (content, error) {
	all, err := s.file.dataFiles()
	at := slices.IndexFunc(all, func(f dataFile) bool { return f.Name == b.Data })
	if err != nil || at < 0 && b.Data != "" {
		return content{}, fmt.Errorf("there is no data file %q here", b.Data)
	} else if err := s.file.choose(b.Name); err != nil || at < 0 {
		return content{}, err
	} else if s.file.isScript() {
		return content{Text: "SELECT *\nFROM " + syntax.Quote(filepath.Join(s.file.folder, b.Data)) + ";\n"}, nil
	}
	stem, _, _ := strings.Cut(path.Base(b.Data), ".")
	name := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return '_'
	}, stem)
	text, err := yamledit.Set("", []string{operatorsKey, name},
		yamledit.Mapping(yamledit.Entry("type", yamledit.Scalar("read")), yamledit.Entry("path", yamledit.Scalar(all[at].Path))))
	return content{Text: text}, err
}

// choose names the file, unless it has a name.
func (f *file) choose(name string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.name != "" {
		return nil
	} else if err := checkName(name); err != nil {
		return err
	} else if _, err := os.Lstat(filepath.Join(f.folder, name)); err == nil {
		return fmt.Errorf("%s is there already; give another name, or edit it with: weir studio %[1]s", name)
	}
	f.name = name
	return nil
}

package docs_test

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// findGo wants one tested file to have all the snippet's paragraphs, layout and comments aside.
func findGo(t *testing.T, snippet string) {
	files, err := testedGo()
	must(t, err)
	for paragraph := range strings.SplitSeq(snippet, "\n\n") {
		wanted := tokens([]byte(paragraph))
		files = slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !strings.Contains(file, wanted) })
		if len(files) == 0 {
			t.Fatalf("no tested Go file has this, with the paragraphs before it; add it to docs/example_test.go:\n%s", paragraph)
		}
	}
}

// testedGo returns the tokens of each Go file in a folder that has tests.
var testedGo = sync.OnceValues(func() (files []string, err error) {
	err = filepath.WalkDir(repository, func(folder string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if folder != repository && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")) {
			return fs.SkipDir
		}
		names, err := fs.Glob(os.DirFS(folder), "*.go")
		if !slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
			return err
		}
		for _, name := range names {
			source, err := os.ReadFile(filepath.Join(folder, name))
			if err != nil {
				return err
			}
			files = append(files, tokens(source))
		}
		return nil
	})
	return files, err
})

// tokens spells Go source with one space on either side of each token.
func tokens(source []byte) string {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, 0)
	var spelt strings.Builder
	for {
		switch _, kind, literal := s.Scan(); {
		case kind == token.EOF:
			return spelt.String() + " "
		case kind == token.SEMICOLON:
		case literal == "":
			spelt.WriteString(" " + kind.String())
		default:
			spelt.WriteString(" " + literal)
		}
	}
}

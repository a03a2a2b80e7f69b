// Package rejects is the sink for the rejected rows that no operator takes.
package rejects

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// MaxSize is the most bytes of rejects that one run writes before it stops.
const MaxSize = 1 << 30

// File writes rejects to Path as JSON Lines. The file is made at the first reject.
type File struct {
	Path    string
	MaxSize int64
}

// Define implements [operator.Operator].
func (File) Define() operator.Definition {
	return operator.Definition{Type: "rejects", Inputs: operator.In()}
}

// Typecheck implements [operator.Operator].
func (f File) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	return operator.Plan{
		Inputs:      []operator.Input{{Order: operator.AnyOrder}},
		WritesFiles: []string{f.Path},
		New: func(context.Context, operator.Context) (operator.Instance, error) {
			w := &writer{File: f}
			return operator.Instance{Batch: w.write, Shutdown: w.close}, setAside(f.Path)
		},
	}, nil
}

// setAside renames an earlier run's file after the time it was last written.
func setAside(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil
	}
	if err != nil {
		return err
	}
	extension := filepath.Ext(path)
	stem := strings.TrimSuffix(path, extension) + "-" + info.ModTime().UTC().Format("20060102T150405Z")
	aside := stem + extension
	for n := 2; ; n++ {
		if _, err := os.Lstat(aside); err != nil {
			return os.Rename(path, aside)
		}
		aside = fmt.Sprintf("%s-%d%s", stem, n, extension)
	}
}

type writer struct {
	File
	file  *os.File
	size  int64
	lines []byte
}

func (w *writer) write(_ context.Context, _ int, b *tuple.Batch) (err error) {
	w.lines = w.lines[:0]
	for i := range b.Len {
		w.lines = append(text.AppendRowJSON(w.lines, b.Row(i)), '\n')
	}
	if w.size += int64(len(w.lines)); w.size > w.MaxSize {
		return fmt.Errorf("%s has reached its limit of %d bytes; mend the cause of the rejects, "+
			"connect the errors port, or set on_error: drop", w.Path, w.MaxSize)
	}
	if w.file == nil {
		if err := os.MkdirAll(filepath.Dir(w.Path), 0o700); err != nil {
			return err
		}
		if w.file, err = os.OpenFile(w.Path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
			return err
		}
	}
	_, err = w.file.Write(w.lines)
	return err
}

func (w *writer) close(context.Context) error {
	if w.file == nil {
		return nil
	}
	return w.file.Close()
}

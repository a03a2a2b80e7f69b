package main

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/source"
)

// Spool is a polling source. Its position is the name of the last file that it read.
type Spool struct {
	Folder string        `weir:"folder,required" doc:"Where whole files arrive, each named to sort after those before it."`
	Every  time.Duration `weir:"every" doc:"How often to look. A second by default."`
	Last   string        `weir:"last" doc:"The name of the file that ends the stream. Without it the stream is endless."`
	source.Time
}

// Define implements [operator.Operator].
func (Spool) Define() operator.Definition {
	return operator.Definition{Type: "spool", Doc: "Reads the lines of the files that arrive in a folder.", Outputs: operator.Out()}
}

// Typecheck implements [operator.Operator].
func (s Spool) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	return source.Polling[Line]{Every: cmp.Or(s.Every, time.Second), Poll: s.poll, Finite: s.Last != "", Time: s.Time}.Typecheck(tc)
}

func (s Spool) poll(_ context.Context, position string) (lines []Line, _ string, _ error) {
	files, err := os.ReadDir(s.Folder)
	if err != nil {
		return nil, "", err
	}
	for _, file := range slices.DeleteFunc(files, func(file os.DirEntry) bool { return file.IsDir() || file.Name() <= position }) {
		text, err := os.ReadFile(filepath.Join(s.Folder, file.Name()))
		if err != nil {
			return lines, position, err
		}
		for line := range strings.Lines(string(text)) {
			lines = append(lines, Line{strings.TrimRight(line, "\r\n")})
		}
		if position = file.Name(); position == s.Last {
			return lines, position, io.EOF
		}
	}
	return lines, position, nil
}

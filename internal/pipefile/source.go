package pipefile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/setting"
)

// MaxFileSize is the limit of a pipeline file, or a file of tests.
const MaxFileSize = 2 << 20

// source is the text of a pipeline file, line by line.
type source struct {
	path  string
	lines []string
}

func readFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if len(data) > MaxFileSize {
		err = fmt.Errorf("%s is larger than the limit of %d MiB for a pipeline file", path, MaxFileSize>>20)
	}
	return string(data), errors.Join(err, file.Close())
}

// newSource refuses the characters for which the YAML parser would give no position.
func newSource(path, text string) (*source, error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\ufeff"))
	s := &source{path, strings.Split(text, "\n")}
	for i, line := range s.lines {
		for offset, r := range line {
			switch {
			case r == utf8.RuneError && !strings.HasPrefix(line[offset:], string(utf8.RuneError)):
				return nil, problemAt(s.position(i+1, offset), errors.New("this is not UTF-8 text; save the file as UTF-8"))
			case r != '\t' && (unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) || r == '\ufffe' || r == '\uffff'):
				return nil, problemAt(s.position(i+1, offset),
					fmt.Errorf(`the character %U can only be written as \u%04x, inside double quotes`, r, r))
			}
		}
	}
	return s, nil
}

// position returns the place of a byte in a line.
func (s *source) position(line, offset int) setting.Position {
	return setting.Position{File: s.path, Line: line, Column: utf8.RuneCountInString(s.lines[line-1][:offset]) + 1}
}

// at returns the line of a position, and its offset there in bytes.
func (s *source) at(p setting.Position) (line string, offset int) {
	if p.Line < 1 || p.Line > len(s.lines) {
		return "", 0
	}
	line = s.lines[p.Line-1]
	column := 1
	for offset = range line {
		if column == p.Column {
			return line, offset
		}
		column++
	}
	return line, len(line)
}

func problemAt(position setting.Position, err error) *plan.Problem {
	return &plan.Problem{Position: position, Err: err}
}

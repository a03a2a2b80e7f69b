package pipefile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/setting"
)

// mostMends bounds how often a file is parsed again to find its further mistakes.
const mostMends = 16

// fileKind words what a file is for: what it holds, and under which key.
type fileKind struct{ holds, key string }

var pipelineFile = fileKind{"pipeline", "operators"}

// parse returns the file's one YAML mapping.
func (s *source) parse(kind fileKind) (*yaml.Node, error) {
	documents, failure := s.documents()
	switch {
	case failure != nil:
		return nil, s.explain(failure)
	case len(documents) == 0:
		return nil, problemAt(s.position(1, 0), fmt.Errorf("the file is empty; a %s needs %s", kind.holds, kind.key))
	case len(documents) > 1:
		return nil, problemAt(s.positionOf(documents[1]), fmt.Errorf("a second YAML document starts here; a file holds one %s", kind.holds))
	case documents[0].Kind != yaml.MappingNode:
		return nil, problemAt(s.positionOf(documents[0]), fmt.Errorf("this is no %s file: expected a YAML mapping with the key %s", kind.holds, kind.key))
	}
	return documents[0], nil
}

// documents returns the first two documents that are not empty.
func (s *source) documents() ([]*yaml.Node, *yaml.LoadError) {
	decoder := yaml.NewDecoder(strings.NewReader(strings.Join(s.lines, "\n")))
	var roots []*yaml.Node
	for len(roots) < 2 {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if failure, ok := errors.AsType[*yaml.LoadError](err); ok {
			return nil, failure
		} else if err != nil {
			return nil, &yaml.LoadError{Message: err.Error()}
		}
		if len(document.Content) > 0 && document.Content[0].ShortTag() != nullTag {
			roots = append(roots, document.Content[0])
		}
	}
	return roots, nil
}

func (s *source) positionOf(node *yaml.Node) setting.Position {
	return setting.Position{File: s.path, Line: node.Line, Column: node.Column}
}

func (s *source) positionOfFailure(failure *yaml.LoadError) setting.Position {
	return setting.Position{File: s.path, Line: max(failure.Mark.Line, 1), Column: max(failure.Mark.Column, 1)}
}

// explain words a syntax error. Where quoting a value gets the parser past it, it
// shows the mended line and goes on to the next error.
func (s *source) explain(failure *yaml.LoadError) error {
	mended := &source{s.path, slices.Clone(s.lines)}
	var problems []error
	var last *plan.Problem
	for tries := 0; failure != nil && tries < mostMends; tries++ {
		position := s.positionOfFailure(failure)
		line, offset := mended.at(position)
		start, end, found := valueAround(line, offset)
		if !found {
			return errors.Join(append(problems, s.syntaxProblem(failure))...)
		}
		quoted := quote(line[start:end])
		mended.lines[position.Line-1] = line[:start] + quoted + line[end:]
		_, next := mended.documents()
		if next != nil && next.Mark.Line == position.Line && next.Mark.Column < mended.position(position.Line, start+len(quoted)).Column {
			return errors.Join(append(problems, s.syntaxProblem(failure))...)
		}
		if last == nil || last.Position.Line != position.Line {
			last = problemAt(mended.position(position.Line, start), nil)
			problems = append(problems, last)
		}
		last.Err = fmt.Errorf("YAML cannot read this value without quotes around the whole of it; write: %s",
			strings.TrimSpace(mended.lines[position.Line-1]))
		failure = next
	}
	return errors.Join(problems...)
}

func (s *source) syntaxProblem(failure *yaml.LoadError) *plan.Problem {
	position := s.positionOfFailure(failure)
	line, _ := s.at(position)
	message := failure.Message
	switch indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]; {
	case strings.Contains(indent, "\t") || strings.Contains(message, "tab character"):
		message = "lines are indented with spaces, never with tabs"
	case strings.Contains(message, "escape character"):
		message += `; inside double quotes, write a backslash as \\`
	case strings.Contains(message, "expected key") || strings.Contains(message, "mapping values are not allowed"):
		message += "; check the indentation, and that each key has a colon and a space after it"
	case failure.ContextMark.Line > 0 && failure.ContextMark.Line != position.Line:
		message += fmt.Sprintf(", %s that starts on line %d", failure.ContextMsg, failure.ContextMark.Line)
	}
	return problemAt(position, errors.New("invalid YAML: "+message))
}

package pipetest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/tuple/suggest"
)

// The verbs, one of which is a key of each step.
const (
	send        = "send"
	mark        = "mark"
	end         = "end"
	advance     = "advance"
	expect      = "expect"
	expectTable = "expect_table"
	fails       = "fails"
)

var verbs = []string{send, mark, end, advance, expect, expectTable, fails}

// optionsOf has the other keys that each verb takes.
var optionsOf = map[string][]string{
	send: {"rows", "file", "split"}, end: {"split"}, expect: {"rows", "file", "columns", "ordered"}, expectTable: {"rows", "file", "columns"},
}

// step is one item of a test's steps, as it was written.
type step struct {
	node     *setting.Node
	verb     string
	subject  placed[string] // a source, a stream, or some of a failure's text
	duration time.Duration
	split    placed[string]
	columns  []placed[string]
	ordered  bool
	rows     rows
}

func (*step) SettingForm() string { return "a step, such as send or expect" }

func (s *step) DecodeSetting(node *setting.Node, decode decoder) error {
	s.node = node
	if err := s.findVerb(); err != nil {
		return err
	}
	targets := map[string]any{
		s.verb: &s.subject,
		"rows": &s.rows.inline, "file": &s.rows.file, "split": &s.split, "columns": &s.columns, "ordered": &s.ordered,
	}
	if s.verb == advance {
		targets[advance] = &s.duration
	}
	var errs []error
	for _, entry := range node.Entries {
		if key := entry.Key.Text; key == s.verb || slices.Contains(optionsOf[s.verb], key) {
			errs = append(errs, decode(entry.Value, targets[key]))
		} else {
			errs = append(errs, &setting.Error{Node: entry.Key, Err: suggest.Unknown("setting of "+s.verb, key, optionsOf[s.verb])})
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return s.check()
}

func (s *step) findVerb() error {
	for _, entry := range s.node.Entries {
		if !slices.Contains(verbs, entry.Key.Text) {
			continue
		}
		if s.verb != "" {
			return &setting.Error{Node: entry.Key, Err: fmt.Errorf("a step does one thing, and this one has %s already; start another with -", s.verb)}
		}
		s.verb = entry.Key.Text
	}
	switch {
	case s.verb != "":
		return nil
	case len(s.node.Entries) > 0:
		return suggest.Unknown("step", s.node.Entries[0].Key.Text, verbs)
	default:
		return fmt.Errorf("expected a step: a mapping with one of %s", strings.Join(verbs, ", "))
	}
}

func (s *step) check() error {
	switch hasRows := s.verb == send || s.expects(); {
	case s.verb == advance && s.duration <= 0:
		return errors.New("advance takes a positive duration")
	case s.verb != advance && s.subject.value == "":
		return fmt.Errorf("%s cannot be empty", s.verb)
	case hasRows && (s.rows.inline.node == nil) == (s.rows.file.node == nil):
		return fmt.Errorf("%s takes either rows or file; for no rows, write rows: []", s.verb)
	case s.columns != nil && len(s.columns) == 0:
		return errors.New("columns cannot be empty; leave it out to compare them all")
	default:
		return nil
	}
}

func (s *step) expects() bool { return s.verb == expect || s.verb == expectTable }

func (s *step) feeds() bool { return s.verb == send || s.verb == mark || s.verb == end }

// Package pipetest runs the tests that users write for their pipeline files, as
// docs/testing.md describes them.
//
// A test is planned by the real planner, with stand-ins for all that would reach outside
// the process and a recorder on each stream that it expects rows at. It is then played
// on the real engine under a fake clock, which also tells when the engine has settled.
package pipetest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/pipefile"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// Suffix ends the name of a test file.
const Suffix = ".test.yaml"

// Suite is a test file.
type Suite struct {
	Tests []*Test

	registry operator.Registry
	dir      string
	pipeline placed[string]
}

// Test is one named test.
type Test struct {
	Name string

	suite *Suite
	node  *setting.Node // of its name
	setup
	steps []*step
}

// setup is what a test arranges before its steps. That at the top of a file holds for each test.
type setup struct {
	Params  named[string]        `weir:"params"`
	Env     named[string]        `weir:"env"`
	Clock   placed[instant]      `weir:"clock"`
	Sources named[sourceSetup]   `weir:"sources"`
	Replace named[*setting.Node] `weir:"replace"`
}

type writtenTest struct {
	setup
	Steps []*step `weir:"steps,required"`
}

// sourceSetup is what a test adds to a source's own settings.
type sourceSetup struct {
	Schema    *tuple.Schema `weir:"schema"`
	Types     *tuple.Schema `weir:"types"`
	Splits    []string      `weir:"splits"`
	EventTime expr.SQL      `weir:"event_time"`
	Key       []string      `weir:"key"`
}

// Load reads a test file, and the files of rows that it names. Its error lists every mistake.
func Load(path string, registry operator.Registry) (*Suite, error) {
	root, yamlMistakes, err := pipefile.ReadSuite(path)
	if err != nil {
		return nil, err
	}
	var file struct {
		Pipeline placed[string] `weir:"pipeline"`
		setup
		Tests named[writtenTest] `weir:"tests,required"`
	}
	s := &Suite{registry: registry, dir: filepath.Dir(path)}
	var found mistakes
	for _, mistake := range slices.Concat(yamlMistakes, setting.Decode(root, s.variable, &file)) {
		found.add(cmp.Or(mistake.Node, root), mistake.Err)
	}
	if len(found) > 0 {
		return nil, found.err()
	}
	s.pipeline = placed[string]{root, strings.TrimSuffix(path, Suffix) + ".yaml"}
	if script := strings.TrimSuffix(path, Suffix) + ".sql"; !exists(s.pipeline.value) && exists(script) {
		s.pipeline.value = script
	}
	if file.Pipeline.node != nil {
		s.pipeline = placed[string]{file.Pipeline.node, s.beside(file.Pipeline.value)}
	}
	for _, name := range file.Tests.inOrder() {
		written := file.Tests[name]
		t := &Test{Name: name, suite: s, node: written.node, setup: written.value.over(file.setup), steps: written.value.Steps}
		t.checkSteps(&found)
		s.Tests = append(s.Tests, t)
	}
	if len(s.Tests) == 0 {
		found.add(root, errors.New("the file has no tests"))
	}
	if len(found) > 0 {
		return nil, found.err()
	}
	return s, nil
}

// variable fills ${here}. It is absolute so that it means the same in a parameter and in a path beside the file.
func (s *Suite) variable(name string) (string, error) {
	if name != "here" {
		return "", fmt.Errorf("a test file can use ${here}, but not ${%s}", name)
	}
	return filepath.Abs(s.dir)
}

func (s *Suite) beside(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.dir, path)
}

func (s setup) over(shared setup) setup {
	return setup{
		s.Params.over(shared.Params), s.Env.over(shared.Env), cmp.Or(s.Clock, shared.Clock),
		s.Sources.over(shared.Sources), s.Replace.over(shared.Replace),
	}
}

func (t *Test) checkSteps(found *mistakes) {
	checks, clock := false, t.start()
	for i, each := range t.steps {
		if each == nil {
			found.add(t.node, fmt.Errorf("step %d is empty", i+1))
			continue
		}
		checks = checks || each.expects() || each.verb == fails
		if each.verb == fails && i < len(t.steps)-1 {
			found.add(each.node, errors.New("nothing can follow the failure of the run, so this must be the last step"))
		}
		if clock = clock.Add(each.duration); each.duration > 0 && clock.After(lastClock) {
			found.add(each.node, errClockRange)
		}
		each.rows.load(t.suite, found)
	}
	if !checks {
		found.add(t.node, fmt.Errorf("the test %q expects nothing; give it a step with expect or fails", t.Name))
	}
}

// start is the time at which the test begins.
func (t *Test) start() time.Time {
	if t.Clock.node == nil {
		return firstClock
	}
	return t.Clock.value.time
}

// The fake clock starts at firstClock, cannot go back, and would overflow some time after lastClock.
var (
	firstClock    = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	lastClock     = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
	errClockRange = errors.New("the clock must stay within the years 2000 to 2199")
)

// instant is a time on the fake clock.
type instant struct{ time time.Time }

func (i *instant) UnmarshalText(written []byte) error {
	micros, ok := text.ParseTimestamp(written, time.UTC)
	if !ok {
		return fmt.Errorf("%q is no timestamp, such as 2026-01-05T09:30:00Z", written)
	}
	if i.time = time.UnixMicro(micros); i.time.Before(firstClock) || !i.time.Before(lastClock) {
		return errClockRange
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

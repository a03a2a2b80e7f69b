package operator

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"

	"github.com/weirstream/weir/internal/facts"
	"github.com/weirstream/weir/tuple"
)

// Stream describes what arrives at an input port.
type Stream struct {
	Schema  *tuple.Schema
	Timed   bool // its rows have event times
	Endless bool // it may never end
	// Watermarked is set if watermarks advance before the end, as they do after a
	// source with max_delay.
	Watermarked bool
	// HeldBy names an endless source whose silence would stop that watermark for ever, if there is one.
	HeldBy string
	// OutOfOrder is set if a source's max_delay lets rows arrive out of event-time order.
	OutOfOrder bool
	// Nanos, if set, is the timestamp(9) column that has each row's event time in full. Event
	// time itself counts microseconds.
	Nanos *int
	// LostNanos says that there was such a column further up.
	LostNanos bool
	// Sorted is the order of the whole stream, as far as it is known.
	Sorted Sorting
	// Model is set if it comes from a model port.
	Model bool
	// Mode says whether its rows may be taken back. Key, if set, has columns in which no two rows of a changing stream agree.
	Mode Mode
	Key  []int
	// Groups, if set, has the columns by which an aggregate has grouped its rows.
	Groups []int
	// Logged says that it is a changing stream in the form that [Definition.Log] asks for.
	Logged bool
	// Reread, if set, is a source of the same rows. A second reader is better off with a copy of it than with
	// a share of this stream, since it then reads only what it wants, and when it is ready.
	Reread Operator
	// Facts is what else Weir's SQL planner knows of its rows.
	Facts facts.Stream
}

// QuietNotes returns the [Plan.Notes] of an operator that waits for the watermark before it gives something, such as "an alarm".
func (s Stream) QuietNotes(what string) []string {
	if s.HeldBy == "" || !s.Watermarked {
		return nil
	}
	return []string{fmt.Sprintf("if %s falls quiet, event time stops and holds back %s for ever; set idle_timeout and follow_clock on it", s.HeldBy, what)}
}

// Environment is what a pipeline knows of the process around it.
type Environment struct {
	// Params returns the value of ${name} as a vector of one row. It may be nil.
	Params func(name string) (*tuple.Vector, bool)
	// Functions are the user's own, which expressions may call.
	Functions []Function
	// Operators are those that SQL may call as table functions; by default, the standard ones. Every operator may use its plugins.
	Operators Registry
	// Resources is the files that lie beside the pipeline.
	Resources fs.FS
	// Stdin is buffered so that a typecheck can peek at it without taking anything.
	Stdin  *bufio.Reader
	Stdout io.Writer // safe for concurrent use
	// Terminal is set if Stdout is a terminal.
	Terminal bool
	// Drafts is set while the pipeline is being edited, and is checked again at each edit. A typecheck
	// must then take nothing from its source, and may keep here what was slow to find out.
	Drafts *sync.Map
	// Role says where the typecheck runs.
	Role Role
	// Abandoned, if set, reports that no result is wanted any more. Expressions that loop then give up.
	Abandoned func() bool
}

// Role is a process's part in running a pipeline.
type Role uint8

// The roles. On a cluster the submitter checks the pipeline first, and each worker then
// checks it again, with what the submitter's typechecks put in [Plan.Remember].
const (
	Alone Role = iota
	Submitter
	Worker
)

// OnCluster reports whether each partition will run in a process of its own, on any machine.
func (e Environment) OnCluster() bool { return e.Role != Alone }

// Typecheck is what an operator's typecheck can see, and where it reports mistakes.
type Typecheck struct {
	Environment
	Name   string   // of the operator in its pipeline
	Inputs []Stream // by port
	From   []Ref    // by port, the first stream that is connected to it
	// Remembered is the [Plan.Remember] of the run that this one resumes, or nil.
	Remembered map[string]string
	// FirstEdition says that its state goes back to the first release; see [Typecheck.KeepsOldRule].
	FirstEdition bool

	oldRules []string
	volatile string
	problems []*SettingError
	reads    map[int][]int
}

// Report records a mistake in a setting, named by its path ("window.every", or ""
// for the operator as a whole), and returns whether err is one. The typecheck can
// go on, so that the user sees every mistake at once; its plan is then not used.
func (tc *Typecheck) Report(setting string, err error) bool {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range joined.Unwrap() {
			tc.Report(setting, each)
		}
	} else if known, _ := err.(*SettingError); err != nil && !slices.Contains(tc.problems, known) {
		tc.problems = append(tc.problems, &SettingError{setting, err})
	}
	return err != nil
}

// Failed reports whether a mistake was recorded.
func (tc *Typecheck) Failed() bool { return len(tc.problems) > 0 }

// Mistakes returns the mistakes so far.
func (tc *Typecheck) Mistakes() []*SettingError { return tc.problems }

// Err returns the mistakes so far as one error, or nil. Reporting or returning it
// adds nothing to them.
func (tc *Typecheck) Err() (err error) {
	for _, problem := range tc.problems {
		err = errors.Join(err, problem)
	}
	return err
}

// KeepsOldRule reports whether the operator must keep a rule that has changed since the first
// release, because saved state rests on it. The check then shows the rule.
func (tc *Typecheck) KeepsOldRule(rule string) bool {
	if tc.FirstEdition && !slices.Contains(tc.oldRules, rule) {
		tc.oldRules = append(tc.oldRules, rule)
	}
	return tc.FirstEdition
}

// OldRules returns the rules that were kept.
func (tc *Typecheck) OldRules() []string { return tc.oldRules }

// NoteVolatile says that the results of rows which may be deleted depend on something else than those
// rows, such as "now()". The check fails if a delete can come. Package expr calls it by itself.
func (tc *Typecheck) NoteVolatile(what string) { tc.volatile = cmp.Or(tc.volatile, what) }

// Volatile returns the first that was noted.
func (tc *Typecheck) Volatile() string { return tc.volatile }

// RequireInputs returns a [*PortCountError] unless exactly n inputs are connected.
func (tc *Typecheck) RequireInputs(n int) error {
	if len(tc.Inputs) != n {
		return &PortCountError{Want: n, Got: len(tc.Inputs)}
	}
	return nil
}

// OpenResource opens a file that lies beside the pipeline.
func (tc *Typecheck) OpenResource(name string) (fs.File, error) {
	file, err := tc.Resources.Open(name)
	if err != nil {
		return nil, fmt.Errorf("resource file beside the pipeline: %w", err)
	}
	return file, nil
}

// Reads returns the columns of an input for which [InputColumn] gave handles.
func (tc *Typecheck) Reads(port int) []int { return tc.reads[port] }

// InputColumn returns a handle on a column of an input, which is then never pruned.
// If there is no such column of a fitting type, it reports that.
func InputColumn[T tuple.Scalar](tc *Typecheck, port int, name string) tuple.Column[T] {
	column, err := tuple.ColumnOf[T](tc.Inputs[port].Schema, name)
	if !tc.Report("", err) {
		if tc.reads == nil {
			tc.reads = map[int][]int{}
		}
		tc.reads[port] = append(tc.reads[port], column.Index())
	}
	return column
}

// OutputColumn returns a handle on a column of an output's schema. If there is no
// such column of a fitting type, it reports that.
func OutputColumn[T tuple.Scalar](tc *Typecheck, schema *tuple.Schema, name string) tuple.Column[T] {
	column, err := tuple.ColumnOf[T](schema, name)
	tc.Report("", err)
	return column
}

// SettingError is a mistake in one of an operator's settings.
type SettingError struct {
	Setting string
	Err     error
}

func (e *SettingError) Error() string {
	if e.Setting == "" {
		return e.Err.Error()
	}
	return e.Setting + ": " + e.Err.Error()
}

func (e *SettingError) Unwrap() error { return e.Err }

// PortCountError says that an operator has the wrong number of inputs.
type PortCountError struct{ Want, Got int }

func (e *PortCountError) Error() string {
	return fmt.Sprintf("wrong number of inputs: it needs %d, and has %d", e.Want, e.Got)
}

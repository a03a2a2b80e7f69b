package operatortest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/weirstream/weir/internal/testkit"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// MarkLine stands for a window mark among the rows of [Expect]. A port's marks are
// compared only if the script expects one there.
const MarkLine = "mark"

// Expectation is a step that looks at an output, by default the first.
type Expectation struct {
	label
	port     string
	lines    []string
	anyOrder bool
	check    func(*recorder) error // in place of comparing rows
}

// Expect expects exactly these rows since the last Expect of the same output. Event
// times are compared if the rows have them. Where the operator is partitioned by key,
// only the rows of one key need be in order. Of changing rows, only what those of whole
// epochs add up to is compared, with neither order nor times.
func Expect(rows ...string) Expectation { return Expectation{label: newLabel("Expect"), lines: rows} }

// ExpectWatermark expects the output's watermark to stand at that time.
func ExpectWatermark(at string) Expectation {
	return Expectation{label: newLabel("ExpectWatermark"), check: func(output *recorder) error {
		want, err := parseTime(at)
		if got := output.Watermark(); err == nil && got != want {
			return fmt.Errorf("the watermark of %s is %s, not %s", output.port, timeText(got), timeText(want))
		}
		return err
	}}
}

// ExpectSchema expects the output to have these columns, such as "k: string, v: int".
func ExpectSchema(schema string) Expectation {
	return Expectation{label: newLabel("ExpectSchema"), check: func(output *recorder) error {
		want, err := tuple.ParseSchema(schema)
		if err == nil && !want.Equal(output.Schema) {
			return fmt.Errorf("the schema of %s is {%s}, not {%s}", output.port, output.Schema, want)
		}
		return err
	}}
}

// From returns the expectation for the named output. A source's late rows are
// rejects, unless the script expects something from [operator.LatePort].
func (e Expectation) From(port string) Expectation {
	e.port = port
	return e
}

// InAnyOrder lets the rows between two marks come in any order.
func (e Expectation) InAnyOrder() Expectation {
	e.anyOrder = true
	return e
}

func (e Expectation) play(r *run) error {
	output, err := r.output(e.port)
	if err != nil {
		return err
	}
	if e.check != nil {
		return e.check(output)
	}
	want, timed, err := parseExpected(output.Schema, e.lines)
	if err != nil {
		return err
	}
	got := output.Take()
	if output.IsChanging {
		return compare(output.port, renderChanges(slices.DeleteFunc(want, isMark)), renderChanges(got))
	}
	if slices.ContainsFunc(want, func(row tuple.Row) bool { return !isMark(row) && row.Weight() != 1 }) {
		return fmt.Errorf("the rows of %s are not changing, so they have no weights", output.port)
	}
	keys, keyed := r.subject.outputKeys(output.port)
	if e.anyOrder {
		keys = nil
	}
	if e.anyOrder || keyed && r.way.partitions > 1 {
		sortBetweenMarks(want, keys, timed)
		sortBetweenMarks(got, keys, timed)
	}
	return compare(output.port, render(want, timed), render(got, timed))
}

func parseExpected(schema *tuple.Schema, lines []string) (expected []tuple.Row, timed bool, err error) {
	rows, err := parseRows(schema, slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return line == MarkLine }))
	if err != nil {
		return nil, false, err
	}
	next := 0
	for _, line := range lines {
		if line == MarkLine {
			expected = append(expected, tuple.Row{})
		} else {
			expected, next = append(expected, rows.Row(next)), next+1
		}
	}
	return expected, len(rows.Times) > 0, nil
}

// sortBetweenMarks orders rows by their keys, or with no keys by all of their text.
func sortBetweenMarks(rows []tuple.Row, keys []int, timed bool) {
	for len(rows) > 0 {
		end := slices.IndexFunc(rows, isMark)
		if end < 0 {
			end = len(rows)
		}
		slices.SortStableFunc(rows[:end], func(a, b tuple.Row) int {
			if len(keys) == 0 {
				return cmp.Compare(rowText(a, timed), rowText(b, timed))
			}
			return cmp.Compare(keyText(a, keys), keyText(b, keys))
		})
		rows = rows[min(end+1, len(rows)):]
	}
}

func render(rows []tuple.Row, timed bool) (lines []byte) {
	for _, row := range rows {
		lines = append(append(lines, rowText(row, timed)...), '\n')
	}
	return lines
}

func compare(port string, want, got []byte) error {
	difference := string(diff.Diff("want", want, "got", got))
	if difference == "" {
		return nil
	}
	_, hunks, _ := strings.Cut(difference, "+++ got\n")
	return fmt.Errorf("the rows of %s differ (-want +got):\n%s", port, hunks)
}

// ExpectNothing expects no row and no reject, other than those that were expected before.
func ExpectNothing() Step { return action{newLabel("ExpectNothing"), expectNothing} }

func expectNothing(r *run) (err error) {
	for _, output := range r.outputs {
		if output.IsChanging {
			err = errors.Join(err, compare(output.port, nil, renderChanges(output.Take())))
		} else {
			err = errors.Join(err, compare(output.port, nil, render(output.Take(), true)))
		}
	}
	return errors.Join(err, expectRejects(r, nil))
}

// ExpectRejects expects exactly these rejects since the last such step, in any order.
// Each field of one that is wanted need only be a part of the real one's.
func ExpectRejects(rejects ...operator.Reject) Step {
	return action{newLabel("ExpectRejects"), func(r *run) error { return expectRejects(r, rejects) }}
}

func expectRejects(r *run, want []operator.Reject) error {
	var got []operator.Reject
	for _, row := range r.rejects.Take() {
		_, reject := testkit.RejectOf(row)
		got = append(got, reject)
	}
	var lines []string
	for i, match := range pairUp(want, got) {
		if match < 0 {
			lines = append(lines, fmt.Sprintf("-%+v", want[i]))
		} else {
			got[match] = operator.Reject{}
		}
	}
	for _, extra := range got {
		if extra != (operator.Reject{}) {
			lines = append(lines, fmt.Sprintf("+%+v", extra))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return fmt.Errorf("the rejects differ (-want +got):\n%s", strings.Join(lines, "\n"))
}

// pairUp gives each pattern the index of a reject of its own, or -1. A loose pattern
// moves aside for a stricter one, so that the order of the rejects cannot matter.
func pairUp(patterns, rejects []operator.Reject) []int {
	matches := slices.Repeat([]int{-1}, len(patterns))
	var place func(pattern int, tried []bool) bool
	place = func(pattern int, tried []bool) bool {
		for i, reject := range rejects {
			if tried[i] || !resembles(reject, patterns[pattern]) {
				continue
			}
			tried[i] = true
			if holder := slices.Index(matches, i); holder < 0 || place(holder, tried) {
				matches[pattern] = i
				return true
			}
		}
		return false
	}
	for pattern := range patterns {
		place(pattern, make([]bool, len(rejects)))
	}
	return matches
}

func resembles(reject, pattern operator.Reject) bool {
	return strings.Contains(string(reject.Reason), string(pattern.Reason)) && strings.Contains(reject.Message, pattern.Message) &&
		strings.Contains(reject.Position, pattern.Position) && strings.Contains(reject.Data, pattern.Data)
}

// ExpectFinished expects the run to have ended cleanly, with any sink committed.
func ExpectFinished() Step {
	return action{newLabel("ExpectFinished"), func(r *run) error {
		if !r.hasEnded() {
			return errors.New("the run has not finished: " + r.job.Status().Diagnosis)
		}
		return nil
	}}
}

// failure is the one step that may follow a failure of the run.
type failure struct {
	label
	parts []string
}

// ExpectFailure expects the step before it to have failed the run, with a message that
// mentions each of parts. It ends the script, and rows that were under way are ignored.
func ExpectFailure(parts ...string) Step { return failure{newLabel("ExpectFailure"), parts} }

func (f failure) play(r *run) error {
	if err := r.failure(); err != nil {
		return mentions(err, f.parts)
	}
	return errors.New("the run has not failed")
}

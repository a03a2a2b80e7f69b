package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/pipetest"
)

func (a *app) testCommand() *cobra.Command {
	t := &tester{app: a}
	command := &cobra.Command{
		Use:               "test [PATH...]",
		Short:             "Run the *" + pipetest.Suffix + " files at or below each path; no connector is touched",
		ValidArgsFunction: cobra.FixedCompletions([]string{"yaml"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(_ *cobra.Command, paths []string) error {
			if t.limit <= 0 {
				return fmt.Errorf("--timeout takes a positive duration, not %s", t.limit)
			}
			if len(paths) == 0 {
				paths = []string{"."}
			}
			return t.run(paths)
		},
	}
	command.Flags().StringVar(&t.only, "run", "", "run only the tests whose names contain `TEXT`")
	command.Flags().DurationVar(&t.limit, "timeout", time.Minute, "fail a test that takes longer than `DURATION` of real time")
	return command
}

// tester runs test files, and counts how they end.
type tester struct {
	*app
	only  string
	limit time.Duration

	passed, failed, mistaken int
	lastCause                string
}

func (t *tester) run(paths []string) error {
	files, err := pipetest.Find(paths)
	if err != nil {
		return withStatus(statusUsage, err)
	}
	for _, path := range files {
		if err := t.runFile(path); err != nil {
			return err
		}
	}
	if t.passed+t.failed+t.mistaken == 0 {
		return withStatus(statusUsage, fmt.Errorf("no tests found whose names contain %q", t.only))
	}
	summary := fmt.Sprintf("%d passed, %d failed", t.passed, t.failed)
	if t.mistaken > 0 {
		summary += fmt.Sprintf(", %d with mistakes", t.mistaken)
	}
	switch err := t.print(summary + "\n"); {
	case t.mistaken > 0:
		return &exitError{statusUsage, err}
	case t.failed > 0:
		return &exitError{statusFailed, err}
	default:
		return err
	}
}

func (t *tester) runFile(path string) error {
	suite, err := pipetest.Load(path, t.registry)
	if err != nil {
		return t.report(path, err)
	}
	for _, test := range suite.Tests {
		if !strings.Contains(test.Name, t.only) {
			continue
		}
		if err := t.report(path+": "+test.Name, test.Run(t.limit)); err != nil {
			return err
		}
	}
	return nil
}

func (t *tester) report(subject string, outcome error) error {
	if outcome == nil {
		t.passed++
		return t.print("ok    " + subject + "\n")
	}
	verdict, count := "ERROR", &t.mistaken
	if _, isFailure := errors.AsType[*pipetest.Failure](outcome); isFailure {
		verdict, count = "FAIL", &t.failed
	}
	*count++
	cause := outcome.Error()
	if cause == t.lastCause { // a mistake in a pipeline is one in each of its tests
		return t.print(fmt.Sprintf("%-5s %s (as above)\n", verdict, subject))
	}
	t.lastCause = cause
	return t.print(fmt.Sprintf("%-5s %s\n%s\n", verdict, subject, cause))
}

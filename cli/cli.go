// Package cli is Weir's command line as a library, so that a binary with operators
// of its own has all of it:
//
//	func main() { os.Exit(cli.Main(all.Registry().With(MyOperator{}))) }
package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/admin"
	"github.com/weirstream/weir/internal/terminal"
	"github.com/weirstream/weir/operator"
)

// The exit statuses.
const (
	statusDone    = 0
	statusFailed  = 1
	statusUsage   = 2 // also a failed check
	statusRejects = 3
)

// Main runs the command that the process was started with, and returns its exit status.
func Main(registry operator.Registry) int {
	// With a handler in place, a write to a closed pipe fails instead of killing the process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	delayFirstCollection()
	return execute(registry, os.Args[1:], Streams{os.Stdin, os.Stdout, os.Stderr}, slog.SetDefault)
}

// Streams is a command's standard input, output and error.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Run is [Main] with the given arguments and streams.
func Run(registry operator.Registry, args []string, streams Streams) int {
	return execute(registry, args, streams, func(*slog.Logger) {})
}

// execute hands the command's log to adopt, by which [Main] has packages log and slog write there too.
func execute(registry operator.Registry, args []string, streams Streams, adopt func(*slog.Logger)) int {
	a := &app{registry, newConsole(streams)}
	args = withScriptsUnlikeFlags(args)
	if err := a.console.configureLog(unlessCompleting(args)); err != nil {
		a.console.report(slog.LevelError, err.Error())
		return statusUsage
	}
	adopt(a.console.log)
	root := a.rootCommand()
	root.SetArgs(args)
	command, err := root.ExecuteC()
	if err == nil {
		return statusDone
	}
	exit, ok := errors.AsType[*exitError](err)
	if !ok {
		a.console.report(slog.LevelError, fmt.Sprintf("%v\nSee '%s --help'.", err, command.CommandPath()))
		return statusUsage
	}
	a.explainExit(exit)
	return exit.status
}

func (a *app) explainExit(exit *exitError) {
	if exit.cause != nil && exit.status == statusDone {
		a.console.say("%v", exit.cause)
	} else if exit.cause != nil {
		a.console.report(slog.LevelError, exit.cause.Error())
	}
}

// exitError ends a command with a status. Any other error is one of usage.
type exitError struct {
	status int
	cause  error // nil if there is nothing more to say
}

func (e *exitError) Error() string { return fmt.Sprintf("exit status %d: %v", e.status, e.cause) }
func (e *exitError) Unwrap() error { return e.cause }

// withStatus has an error end the command with a status. It returns nil for nil.
func withStatus(status int, err error) error {
	if err == nil {
		return nil
	}
	return &exitError{status, err}
}

// app is what the commands share.
type app struct {
	registry operator.Registry
	console  *console
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "weir",
		Short:         "Weir runs stream processing pipelines",
		Version:       thisBuild().String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.console.out)
	root.SetErr(a.console.err)
	addLogFlags(root.PersistentFlags())
	addGroup(root, "Queries:", a.sqlCommand())
	addGroup(root, "Pipeline files:", a.initCommand(), a.studioCommand(), a.runCommand(), a.checkCommand(), a.testCommand(), a.explainCommand(), a.stateCommand(), a.dropSlotCommand(), a.lineageCommand(), a.schemaCommand(), a.operatorsCommand(), a.jsonSchemaCommand())
	addGroup(root, "Running pipelines, by name or process id:", a.statusCommand(), a.queryCommand(), a.tapCommand(), a.sendCommand(),
		stateCommand("suspend", "Suspend an operator or a pipeline", (*admin.Client).Suspend),
		stateCommand("resume", "Start or resume an operator or a pipeline", (*admin.Client).Resume),
		stateCommand("shutdown", "Shut an operator down, or end a run at once", (*admin.Client).Shutdown),
		restartCommand(), a.checkpointCommand(), a.stopCommand())
	root.AddCommand(a.flinkWorkerCommand(), a.versionCommand())
	a.addCompletions(root)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

// print writes a command's answer to standard output. It is escaped in a pipe too, which may lead to a terminal.
func (a *app) print(answer string) error {
	_, err := io.WriteString(a.console.out, terminal.Text(answer))
	return withStatus(statusFailed, unlessReaderGone(err))
}

func (a *app) printJSON(value any) error {
	text, err := indentedJSON(value)
	if err != nil {
		return withStatus(statusFailed, err)
	}
	return a.print(string(text))
}

func indentedJSON(value any) ([]byte, error) {
	text, err := json.MarshalIndent(value, "", "  ")
	return append(text, '\n'), err
}

// unlessReaderGone drops the error of a write to a closed pipe, whose reader has had enough.
func unlessReaderGone(err error) error {
	if errors.Is(err, errBrokenPipe) {
		return nil
	}
	return err
}

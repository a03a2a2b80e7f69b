package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/admin"
	"github.com/weirstream/weir/operator"
)

const (
	// progressInterval is also the delay before the first bar, so a short run shows none.
	progressInterval = 200 * time.Millisecond
	// abandonGrace lets operators remove their temporary files after a second signal.
	abandonGrace = 250 * time.Millisecond
	// signalEcho is how long further signals count as the first. A program such as
	// timeout signals both the process and its group.
	signalEcho = 100 * time.Millisecond
)

func (a *app) runCommand() *cobra.Command {
	return a.pipelineCommand("run", "Run a pipeline", a.runUntilSignalled)
}

// runUntilSignalled stops the run in order at a first signal, and gives it up at a second.
func (a *app) runUntilSignalled(ctx context.Context, plan checked) error {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	run := a.runOnFlink
	if plan.cluster == nil {
		defer limitGoMemory(plan.Config().Memory)()
		open, err := listen(ctx, plan)
		if err != nil {
			return err
		}
		defer open.close(ctx)
		socket := a.openSocket(plan.Name())
		if socket != nil {
			defer socket.Close(ctx)
		}
		run = func(ctx context.Context, plan checked, stop <-chan struct{}) error {
			return a.run(ctx, plan, socket, open, stop)
		}
	}

	stop, outcome := make(chan struct{}), make(chan error, 1)
	go func() { outcome <- run(ctx, plan, stop) }()
	select {
	case err := <-outcome:
		return err
	case <-signals:
	}
	first := time.Now()
	a.console.endProgress()
	a.console.say("Stopping; interrupt again to end at once.")
	close(stop)
	for again := false; !again; again = time.Since(first) > signalEcho {
		select {
		case err := <-outcome:
			return err
		case <-signals:
		}
	}
	abandon()
	select {
	case err := <-outcome:
		if !errors.Is(err, context.Canceled) { // it ended of itself meanwhile
			return err
		}
	case <-time.After(abandonGrace):
	}
	return withStatus(statusFailed, errors.New("ended at once by a second signal"))
}

// openSocket returns nil after a warning, since a run can do without.
func (a *app) openSocket(pipeline string) *admin.Socket {
	socket, err := admin.Listen(pipeline)
	if err != nil {
		a.console.log.Warn("commands such as 'weir status' cannot reach this run",
			"error", fmt.Errorf("%w; set %s to another folder", err, admin.FolderVariable))
		return nil
	}
	return socket
}

// run serves the job on the ports, and on the socket unless that is nil.
func (a *app) run(ctx context.Context, plan checked, socket *admin.Socket, open ports, stop <-chan struct{}) error {
	job, err := plan.Start(ctx)
	if err != nil {
		return exitFor(err)
	}
	if status := job.Status(); admin.IsStandby(status) {
		a.console.say("Standing by for the run that holds %s.", status.Checkpoint.Store)
	} else if socket != nil {
		a.announceManualStarts(status)
	}
	if socket != nil {
		socket.Serve(job)
	}
	open.serve(job, a.console)
	a.showProgress(job, stop)
	var stopErr error
	if job.Phase() != weir.Ended {
		stopErr = job.Stop(ctx)
	}
	err = cmp.Or(job.Wait(), stopErr)

	status := job.Status()
	if status.Rejected+status.Dropped > 0 || err == nil && a.console.wantsSummary() || a.console.records != nil {
		a.console.report(slog.LevelInfo, summary(status), slog.Int64("read", status.Read), slog.Int64("written", status.Written),
			slog.Int64("rejected", status.Rejected), slog.Int64("dropped", status.Dropped))
	}
	stopped := slices.ContainsFunc(status.Operators, func(op weir.OperatorStatus) bool { return !op.Finished })
	if err == nil && !stopped && plan.replay != nil {
		err = plan.replay.Missing()
	}
	switch {
	case err != nil:
		return exitFor(err)
	case !stopped && status.Rejected > 0:
		return &exitError{status: statusRejects}
	case stopped && status.Checkpoint != nil && !admin.IsStandby(status) && a.console.wantsSummary():
		a.console.say("The state is in %s; the same command resumes from it.", status.Checkpoint.Store)
	}
	return nil
}

// exitFor gives its status to the error that kept a run from starting, or ended it.
func exitFor(err error) error {
	if _, refused := errors.AsType[*weir.CheckError](err); refused {
		return withStatus(statusUsage, err)
	}
	if errors.Is(err, weir.ErrFinished) {
		return withStatus(statusDone, err)
	}
	return withStatus(statusFailed, err)
}

func (a *app) announceManualStarts(status weir.Status) {
	pipeline := status.Name
	if strings.HasPrefix(pipeline, "-") || strings.ContainsFunc(pipeline, needsQuoting) {
		pipeline = strconv.Itoa(os.Getpid())
	}
	for _, op := range status.Operators {
		if op.State == operator.NotYetStarted {
			a.console.say("%s waits to be started: weir resume %s/%[1]s", op.Name, pipeline)
		}
	}
}

func needsQuoting(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r)
}

// showProgress returns when the job is done or is to stop.
func (a *app) showProgress(job *weir.Job, stop <-chan struct{}) {
	defer a.console.endProgress()
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	if !a.console.errIsTerminal {
		ticker.Stop()
	}
	for {
		select {
		case <-ticker.C:
			a.console.showProgress(progressLine(job.Status()))
		case <-job.Done():
			return
		case <-stop:
			return
		}
	}
}

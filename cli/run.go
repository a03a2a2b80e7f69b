package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir"
)

const (
	// progressInterval is also the delay before the first bar, so a short run shows none.
	progressInterval = 200 * time.Millisecond
	// abandonGrace lets operators remove their temporary files after a second signal.
	abandonGrace = 250 * time.Millisecond
)

func (a *app) runCommand() *cobra.Command {
	return a.pipelineCommand("run", "Run a pipeline",
		func(command *cobra.Command, plan *weir.Plan) error {
			return a.runUntilSignalled(command.Context(), plan)
		})
}

// runUntilSignalled stops the run in order at a first signal, and gives it up at a second.
func (a *app) runUntilSignalled(ctx context.Context, plan *weir.Plan) error {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()

	stop, outcome := make(chan struct{}), make(chan error, 1)
	go func() { outcome <- a.run(ctx, plan, stop) }()
	select {
	case err := <-outcome:
		return err
	case <-signals:
	}
	a.console.endProgress()
	a.console.say("Stopping; interrupt again to end at once.")
	close(stop)
	select {
	case err := <-outcome:
		return err
	case <-signals:
	}
	abandon()
	select {
	case err := <-outcome:
		if !errors.Is(err, context.Canceled) { // it ended of itself meanwhile
			return err
		}
	case <-time.After(abandonGrace):
	}
	return &exitError{statusFailed, errors.New("ended at once by a second signal")}
}

func (a *app) run(ctx context.Context, plan *weir.Plan, stop <-chan struct{}) error {
	job, err := plan.Start(ctx)
	if err != nil {
		return &exitError{statusFailed, err}
	}
	a.showProgress(job, stop)
	var stopErr error
	select {
	case <-job.Done():
	default:
		stopErr = job.Stop(ctx)
	}
	err = cmp.Or(job.Wait(), stopErr)

	status := job.Status()
	if status.Rejected+status.Dropped > 0 || err == nil && a.console.wantsSummary() {
		a.console.say("%s", summary(status))
	}
	switch {
	case err != nil:
		return &exitError{statusFailed, err}
	case status.Rejected > 0:
		return &exitError{status: statusRejects}
	}
	return nil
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

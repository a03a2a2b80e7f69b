package web

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/storage"
)

const good, bad = http.StatusOK, http.StatusServiceUnavailable

func TestAStandbyIsHealthyAndReadyOnceItTakesOver(t *testing.T) {
	config := weir.Config{State: storage.Folder(t.TempDir()), Lease: time.Second}
	first, second := listen(t, Config{}), listen(t, Config{})
	first.await(t, starting, good, bad)
	primary := start(t, fedPipeline, config)
	first.Serve(primary)
	succeed(t, primary.Suspend(t.Context(), "in"))
	first.await(t, weir.Running, good, good)

	config.Standby = true
	second.Serve(start(t, fedPipeline, config))
	second.await(t, weir.StandingBy, good, bad)
	succeed(t, primary.Stop(t.Context()))
	first.await(t, weir.Ended, good, bad)
	second.await(t, weir.Running, good, good)
}

// lingering is a sink that fails to shut down, once it is let go.
type lingering struct{ letGo <-chan struct{} }

func (lingering) Define() operator.Definition {
	return operator.Definition{Type: "lingering", Inputs: operator.In()}
}

func (l lingering) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	return operator.Plan{New: func(context.Context, operator.Context) (operator.Instance, error) {
		return operator.Instance{Shutdown: func(context.Context) error {
			<-l.letGo
			return errors.New("it could not")
		}}, nil
	}}, nil
}

func TestAJobThatIsStoppingIsNotReadyAndOneThatFailedIsNotHealthy(t *testing.T) {
	held, letGo := context.WithCancel(t.Context())
	defer letGo()
	pipeline := weir.New("slow")
	pipeline.Add("out", lingering{held.Done()}, pipeline.Add("in", ops.Generate{Rate: 1}))
	plan, err := pipeline.Check(weir.Config{})
	succeed(t, err)
	job, err := plan.Start(t.Context())
	succeed(t, err)
	s := listen(t, Config{})
	s.Serve(job)
	go func() { _ = job.Stop(t.Context()) }() // the probes say how it ends
	s.await(t, weir.Stopping, good, bad)
	letGo()
	s.await(t, weir.Ended, bad, bad)
}

func TestAJobThatRestartsIsHealthyAndNotReady(t *testing.T) {
	s := listen(t, Config{})
	s.Serve(start(t, `
operators:
  in: {type: failing_source, after: 1, passing: true}
  out: {type: discard, from: in}
`, weir.Config{State: storage.Folder(t.TempDir()), Logger: slog.New(slog.DiscardHandler)}))
	s.await(t, weir.Restarting, good, bad)
}

package web

import (
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/operator"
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

func TestAJobThatIsStoppingIsNotReadyAndOneThatFailedIsNotHealthy(t *testing.T) {
	s, job := listen(t, Config{}), start(t, fedPipeline, weir.Config{})
	s.Serve(job)
	succeed(t, job.Suspend(t.Context(), "out"))
	succeed(t, job.Send(t.Context(), "in", operator.Delivery{Records: []byte(`{"id": 1}`)}))
	go func() { _ = job.Stop(t.Context()) }() // the held row keeps it waiting
	s.await(t, weir.Stopping, good, bad)
	succeed(t, job.Shutdown(t.Context(), weir.Whole))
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

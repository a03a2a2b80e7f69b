//go:build unix

package crashtest

import (
	"maps"
	"strings"
	"syscall"
	"time"

	"github.com/weirstream/weir"
)

// testTakeovers kills and freezes primaries by turns. Each standby that takes over is
// the next primary, until the orders are at their end.
func testTakeovers(t *trial, orders orders, takeovers int) {
	done, slowest := 0, map[syscall.Signal]time.Duration{}
	for rounds := 0; done < takeovers; rounds++ {
		if rounds == 4*takeovers {
			t.Fatalf("only %d takeovers in %d rounds", done, rounds)
		}
		t.startOver()
		primary := orders.run(t, slowRate)
		_, running := primary.await(hasProgressed)
		for running && done < takeovers {
			rate, blow := slowRate, []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP}[done%2]
			if done == takeovers-1 {
				rate *= 4
			}
			standby := orders.run(t, rate, "--standby")
			standby.await(func(status weir.Status) bool { return status.Checkpoint.Restored > 0 })
			t.pause(10 * interval)
			primary.signal(blow)
			struck := time.Now()
			_, running = standby.await(isActive)
			if running {
				slowest[blow] = max(slowest[blow], time.Since(struck))
				done++
			}
			if running && blow == syscall.SIGSTOP {
				standby.await(hasProgressed)
				wake(t, primary, standby)
			} else {
				primary.signal(syscall.SIGKILL)
				primary.wait(statusKilled, statusRejects, statusFailed) // on a busy machine its lease may have lapsed
			}
			primary = standby
		}
		primary.wait(statusRejects, statusDone)
		orders.compare(t)
	}
	t.Logf("%d takeovers with a lease of %v; the slowest took %v after a kill, and %v after a freeze",
		done, *lease, slowest[syscall.SIGKILL].Round(time.Millisecond), slowest[syscall.SIGSTOP].Round(time.Millisecond))
}

// wake lets a deposed primary go on. Its successor is frozen meanwhile, so that any
// change to the outputs is the old one's.
func wake(t *trial, deposed, successor *process) {
	successor.signal(syscall.SIGSTOP)
	defer successor.signal(syscall.SIGCONT)
	time.Sleep(5 * interval) // a call to the system that is under way still ends
	before := visibleFiles(t.T, t.folder)
	deposed.signal(syscall.SIGCONT)
	deposed.wait(statusFailed)
	// It cannot know while its store does not answer, as one may not whose other client froze in mid-request.
	if said := deposed.said.String(); !strings.Contains(said, "another run has taken") && !strings.Contains(said, "did not answer in time") {
		t.Errorf("the deposed primary does not say why it failed:\n%s", &deposed.said)
	}
	if !maps.Equal(before, visibleFiles(t.T, t.folder)) {
		t.Fatal("the deposed primary changed the outputs")
	}
}

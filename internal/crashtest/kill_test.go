//go:build unix

package crashtest

import (
	"fmt"
	"strings"
	"syscall"
	"time"
)

// killer kills runs at random moments, and counts where it hit.
type killer struct {
	*trial
	kills, early, resumed int
	startUp               time.Duration // how long the last run took to answer
}

// kill returns false if the run ended by itself first. One kill in four is aimed at
// the time in which a run starts, restores and commits what it has restored.
func (k *killer) kill(p *process) bool {
	began, early, resumed := time.Now(), k.kills%4 == 3, false
	if early {
		k.pause(k.startUp * 5 / 4)
	} else {
		p.await(isActive)
		k.startUp = time.Since(began)
		status, running := p.await(hasProgressed)
		resumed = running && status.Checkpoint.Restored > 0
		k.pause(3 * interval)
	}
	p.signal(syscall.SIGKILL)
	status := p.wait(statusKilled, statusRejects, statusDone)
	if status == statusDone && !strings.Contains(p.said.String(), "finished already") {
		k.Fatalf("the run has forgotten its rejects; it said:\n%s", &p.said)
	}
	if status != statusKilled {
		return false
	}
	if k.kills++; early {
		k.early++
	} else if resumed {
		k.resumed++
	}
	return true
}

// testKills takes the orders to their end as often as the kills require, and goes on
// until most of that number have hit a run that had restored and made progress.
func testKills(t *trial, orders orders, kills int) {
	k, rounds := killer{trial: t}, 0
	wantsMore := func() bool { return k.kills < kills || k.resumed <= kills/2 }
	for ; wantsMore(); rounds++ {
		if rounds == 2*kills {
			t.Fatalf("only %d kills of %d hit a run that had restored and made progress", k.resumed, k.kills)
		}
		t.startOver()
		for running := true; running && wantsMore(); {
			running = k.kill(orders.run(t, []int{slowRate, 5 * slowRate, fullRate}[t.random.IntN(3)]))
		}
		orders.run(t, fullRate).wait(statusRejects, statusDone)
		orders.compare(t)
	}
	t.Logf("%d kills in %d rounds: %d at start-up, %d after a restore and progress", k.kills, rounds, k.early, k.resumed)
}

// testEndless checks a file that is read while it grows: what it has shown stays.
func testEndless(t *trial, kills int) {
	t.startOver()
	k, shown := killer{trial: t}, ""
	look := func() {
		now := visibleFiles(t.T, t.folder)["numbers.jsonl"]
		if !strings.HasPrefix(now, shown) {
			t.Fatalf("after %d kills the file has taken back some of its %d bytes", k.kills, len(shown))
		}
		shown = now
	}
	for range kills {
		if p := t.run("endless.yaml"); !k.kill(p) {
			t.Fatalf("the run ended; it said:\n%s", &p.said)
		}
		look()
	}
	last, before := t.run("endless.yaml"), len(shown)
	last.await(hasProgressed)
	last.signal(syscall.SIGTERM)
	last.wait(statusDone)
	if look(); len(shown) == before {
		t.Fatal("the last run added nothing")
	}
	n := 0
	for line := range strings.Lines(shown) {
		if line != fmt.Sprintf("{\"n\":%d}\n", n) {
			t.Fatalf("row %d is %q", n, line)
		}
		n++
	}
	t.Logf("%d kills over %d rows: %d at start-up, %d after a restore and progress", k.kills, n, k.early, k.resumed)
}

package admin

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// otherProcess makes the socket that another process would, and never answers on it.
func otherProcess(t *testing.T, folder string, pid int, name string) *net.UnixListener {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(folder, socketName(pid, name))})
	succeed(t, err)
	listener.SetUnlinkOnClose(false)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func TestFindByNameOrProcessID(t *testing.T) {
	folder, longName := isolate(t), strings.Repeat("long", 32)
	serve(t, "trades", fedPipeline)
	serve(t, longName, fedPipeline)
	_, err := Find(t.Context(), "trdaes")
	failWith(t, err, `did you mean "trades"?`)
	_, err = Find(t.Context(), strconv.Itoa(os.Getpid()))
	failWith(t, err, "runs 2 pipelines")
	_, err = Listen("trades")
	failWith(t, err, "in use")

	otherProcess(t, folder, 9999910, "twin")
	otherProcess(t, folder, 9999909, "twin")
	otherProcess(t, folder, 9999911, "9999909")
	otherProcess(t, folder, 9999912, "2026")
	_, err = Find(t.Context(), "twin")
	failWith(t, err, `2 runs are named "twin"; give the process id of one: 9999909, 9999910`)
	for pipeline, want := range map[string]int{"9999909": 9999909, "2026": 9999912, "trades": os.Getpid()} {
		if client, err := Find(t.Context(), pipeline); err != nil || client.PID() != want {
			t.Errorf("%s: got %v (%v), want process %d", pipeline, client, err, want)
		}
	}
}

func TestSocketsOfKilledRunsAreCleared(t *testing.T) {
	folder := isolate(t)
	succeed(t, otherProcess(t, folder, 9999901, "p").Close())
	succeed(t, otherProcess(t, folder, os.Getpid(), "p").Close()) // its id has been used again
	succeed(t, os.WriteFile(filepath.Join(folder, "1-notes.sock"), nil, 0o600))
	serve(t, "p", fedPipeline)
	if runs, err := List(t.Context()); err != nil || len(runs) != 1 || runs[0].Name != "p" || runs[0].PID != os.Getpid() {
		t.Errorf("got %+v (%v)", runs, err)
	}
	if entries, err := os.ReadDir(folder); len(entries) != 2 {
		t.Errorf("the folder holds %v (%v), want the live socket and the file", entries, err)
	}
}

func TestRunThatDoesNotAnswerIsListed(t *testing.T) {
	otherProcess(t, isolate(t), 9999901, "frozen")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if runs, err := List(ctx); err != nil || len(runs) != 1 || runs[0] != (Run{PID: 9999901}) {
		t.Errorf("got %+v (%v)", runs, err)
	}
}

func TestCloseLeavesNothingBehind(t *testing.T) {
	folder := isolate(t)
	listen(t, "p").Close(t.Context())
	if entries, err := os.ReadDir(folder); len(entries) > 0 || err != nil {
		t.Errorf("the folder holds %v (%v)", entries, err)
	}
}

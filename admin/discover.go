package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/tuple/suggest"
)

const (
	socketSuffix = ".sock"
	// listTimeout is how long a listing waits for a run, which may be frozen.
	listTimeout = 2 * time.Second
)

// socketName holds the pipeline's name, so that a run is found without asking the
// others. It is hashed because a socket's path must be short.
func socketName(pid int, pipeline string) string {
	hash := fnv.New64a()
	hash.Write([]byte(pipeline))
	return strconv.Itoa(pid) + "-" + strconv.FormatUint(hash.Sum64(), 36) + socketSuffix
}

// Run is one of the user's running pipelines.
type Run struct {
	PID int `json:"pid"`
	// Status is nil if the process does not answer: it is frozen, or still starting.
	*weir.Status
}

// List returns what the user is running, by process id.
func List(ctx context.Context) ([]Run, error) {
	clients, err := discover()
	if err != nil {
		return nil, err
	}
	return ask(ctx, clients), nil
}

func ask(ctx context.Context, clients []*Client) []Run {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	runs := make([]Run, len(clients))
	var asking sync.WaitGroup
	for i, client := range clients {
		asking.Go(func() {
			if status, err := client.Status(ctx); err == nil {
				runs[i] = Run{client.pid, &status}
			} else if ctx.Err() != nil {
				runs[i] = Run{PID: client.pid}
			}
		})
	}
	asking.Wait()
	return slices.DeleteFunc(runs, func(run Run) bool { return run == Run{} }) // those that ended meanwhile
}

// Find returns a client for the run with the given process id, or else name. A name
// that a primary shares with standbys means the primary.
func Find(ctx context.Context, pipeline string) (*Client, error) {
	clients, err := discover()
	if err != nil {
		return nil, err
	}
	var byID, byName []*Client
	for _, client := range clients {
		if strconv.Itoa(client.pid) == pipeline {
			byID = append(byID, client)
		} else if filepath.Base(client.path) == socketName(client.pid, pipeline) {
			byName = append(byName, client)
		}
	}
	if len(byID) == 0 && len(byName) > 1 {
		byName = primariesAmong(ctx, byName)
	}
	switch {
	case len(byID) == 1:
		return byID[0], nil
	case len(byID) > 1:
		return nil, fmt.Errorf("process %s runs %d pipelines; give the name of one", pipeline, len(byID))
	case len(byName) == 1:
		return byName[0], nil
	case len(byName) > 1:
		ids := make([]string, len(byName))
		for i, client := range byName {
			ids[i] = strconv.Itoa(client.pid)
		}
		return nil, fmt.Errorf("%d runs are named %q; give the process id of one: %s", len(ids), pipeline, strings.Join(ids, ", "))
	}
	return nil, notRunning(pipeline, ask(ctx, clients))
}

// IsStandby reports whether a run follows another.
func IsStandby(status weir.Status) bool { return status.Checkpoint != nil && status.Checkpoint.Standby }

// primariesAmong leaves out the runs that say they are standbys, unless all do.
func primariesAmong(ctx context.Context, clients []*Client) []*Client {
	standbys := map[int]bool{}
	for _, run := range ask(ctx, clients) {
		standbys[run.PID] = run.Status != nil && IsStandby(*run.Status)
	}
	primaries := slices.DeleteFunc(slices.Clone(clients), func(client *Client) bool { return standbys[client.pid] })
	if len(primaries) == 0 {
		return clients
	}
	return primaries
}

func notRunning(pipeline string, runs []Run) error {
	var names []string
	for _, run := range runs {
		if run.Status != nil {
			names = append(names, run.Name)
		} else {
			names = append(names, strconv.Itoa(run.PID))
		}
	}
	if len(names) == 0 {
		return fmt.Errorf("unknown pipeline %q; none is running", pipeline)
	}
	slices.Sort(names)
	return suggest.Unknown("pipeline", pipeline, slices.Compact(names))
}

// discover returns a client for each live socket. A folder that is not safe is passed
// over, as runs pass it over, and is an error only if there is no other.
func discover() (clients []*Client, err error) {
	searched := false
	for _, folder := range folders() {
		found, folderErr := socketsIn(folder)
		clients, err = append(clients, found...), cmp.Or(err, folderErr)
		searched = searched || folderErr == nil || errors.Is(folderErr, fs.ErrNotExist)
	}
	if !searched {
		return nil, fmt.Errorf("cannot look for running pipelines: %w", err)
	}
	slices.SortStableFunc(clients, func(a, b *Client) int { return cmp.Compare(a.pid, b.pid) })
	return clients, nil
}

func socketsIn(folder string) (clients []*Client, err error) {
	if err := checkFolder(folder); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		id, _, _ := strings.Cut(entry.Name(), "-")
		pid, err := strconv.Atoi(id)
		path := filepath.Join(folder, entry.Name())
		if err == nil && entry.Type() == fs.ModeSocket && strings.HasSuffix(path, socketSuffix) && isLive(path) {
			clients = append(clients, newClient(pid, path))
		}
	}
	return clients, err
}

// isLive reports whether a process listens at path. It clears the socket of one that was killed.
func isLive(path string) bool {
	conn, err := net.Dial("unix", path)
	switch {
	case err == nil:
		_ = conn.Close()
	case errors.Is(err, errNoListener):
		_ = os.Remove(path)
		return false
	}
	return !errors.Is(err, fs.ErrNotExist)
}

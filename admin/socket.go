package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/admin/internal/httpapi"
)

// maxPathLength is what the system's socket address holds.
const maxPathLength = len(syscall.RawSockaddrUnix{}.Path) - 1

// Socket is where a run is found and steered.
type Socket struct {
	listener net.Listener
	server   http.Server
	withdraw func() // removes its file
}

// Listen makes this process's socket for a pipeline. Call it before the job starts:
// clients wait until [Socket.Serve], so none can see output and then miss the run.
func Listen(pipeline string) (*Socket, error) {
	var first error
	for _, folder := range folders() {
		path := filepath.Join(folder, socketName(os.Getpid(), pipeline))
		listener, err := listenAt(path)
		if err == nil {
			return &Socket{listener: listener, withdraw: sync.OnceFunc(func() { _ = os.Remove(path) })}, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

func listenAt(path string) (net.Listener, error) {
	folder := filepath.Dir(path)
	if len(path) > maxPathLength {
		return nil, fmt.Errorf("the path of %s is too long for a socket in it", folder)
	}
	if err := os.Mkdir(folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	if err := checkFolder(folder); err != nil {
		return nil, err
	}
	if isLive(path) {
		return nil, fmt.Errorf("%s is in use by another run", path)
	}
	// A socket refuses connections between bind and listen, as a stale one does. It
	// gets its name afterwards, so that no client clears it away.
	draft := path[:len(path)-len(socketSuffix)]
	_ = os.Remove(draft)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: draft})
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(os.Chmod(draft, 0o600), os.Rename(draft, path)); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	listener.SetUnlinkOnClose(false)
	return listener, nil
}

// Serve answers for the job in the background, until [Socket.Close]. Call it once.
func (s *Socket) Serve(job *weir.Job) {
	handler := NewHandler(job)
	s.server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(w, r)
		if job.Phase() == weir.Ended { // whoever learns of the end must not find the run again
			s.withdraw()
		}
	})
	go func() { _ = s.server.Serve(s.listener) }() // it ends when the socket is closed
}

// Close removes the socket. Answers that are under way, such as that to the command
// which ended the job, get a moment to leave unless ctx is cancelled.
func (s *Socket) Close(ctx context.Context) {
	s.withdraw()
	httpapi.Close(ctx, &s.server)
	_ = s.listener.Close() // in case it was never served
}

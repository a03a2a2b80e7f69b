// Package studio is the editor that `weir studio` serves: a page, and the calls behind it.
//
// The page holds the text that is being edited, and sends it with each call.
//
//	GET  /studio/api/file?after=VERSION   the file, once it differs from that version or in a moment
//	GET  /studio/api/data                 the data files below the folder
//	POST /studio/api/begin                a first text that reads one of them
//	POST /studio/api/check                the text after an edit, with its graph and its mistakes
//	POST /studio/api/preview              the rows of one stream, on samples of its sources
//	POST /studio/api/save                 writes the file, unless that has changed meanwhile
//	POST /studio/api/test                 adds a preview to the file's tests
//	POST /studio/api/run                  starts the saved file
//	POST /studio/api/stop
package studio

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/admin/internal/httpapi"
	"github.com/weirstream/weir/internal/planning"
	"github.com/weirstream/weir/operator"
)

//go:embed index.html assets
var files embed.FS

const maxRequestSize = 16 << 20

// Config says what is edited, and how it is run.
type Config struct {
	// Path is the pipeline file, which need not exist. Without one, the page has the user name one in the working folder.
	Path     string
	Registry operator.Registry
	Params   map[string]string
	// Start runs a pipeline file, and has its console served. Fresh is as in [weir.Config].
	Start func(path string, fresh bool) (*weir.Job, error)
}

// Studio edits one file.
type Studio struct {
	config      Config
	environment operator.Environment
	file        *file
	samples     samples

	mu  sync.Mutex
	job *weir.Job // the latest, or nil
}

// New fails if the file is no pipeline file, or cannot be read.
func New(config Config) (*Studio, error) {
	f, err := newFile(config.Path)
	environment := planning.Offline(config.Registry)
	environment.Drafts = new(sync.Map)
	return &Studio{config: config, environment: environment, file: f}, err
}

// Page returns the handler of /studio/, which holds no data. The page also needs the console's /assets/.
func (*Studio) Page() http.Handler {
	return httpapi.Confined(http.StripPrefix("/studio", http.FileServerFS(files)))
}

// API returns the handler of /studio/api/. It trusts every caller, so whoever serves it decides who may connect.
func (s *Studio) API() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /studio/api/file", httpapi.Endpoint(s.watch))
	mux.Handle("GET /studio/api/data", httpapi.Endpoint(func(http.ResponseWriter, *http.Request) (any, error) { return s.file.dataFiles() }))
	mux.Handle("POST /studio/api/begin", call(s.begin))
	mux.Handle("POST /studio/api/check", call(s.check))
	mux.Handle("POST /studio/api/preview", call(s.preview))
	mux.Handle("POST /studio/api/save", call(s.save))
	mux.Handle("POST /studio/api/test", call(s.saveTest))
	mux.Handle("POST /studio/api/run", call(s.run))
	mux.Handle("POST /studio/api/stop", call(func(ctx context.Context, _ struct{}) (struct{}, error) { return struct{}{}, s.Stop(ctx) }))
	return http.MaxBytesHandler(mux, maxRequestSize)
}

func call[Request, Answer any](answer func(context.Context, Request) (Answer, error)) httpapi.Endpoint {
	return func(_ http.ResponseWriter, r *http.Request) (any, error) {
		var request Request
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			return nil, fmt.Errorf("%w: %w", httpapi.ErrMalformed, err)
		}
		return answer(r.Context(), request)
	}
}

type runRequest struct {
	Fresh bool `json:"fresh"`
}

func (s *Studio) run(_ context.Context, request runRequest) (struct{}, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.job != nil && s.job.Phase() != weir.Ended {
		return struct{}{}, errors.New("the pipeline is running already; stop it first")
	}
	job, err := s.config.Start(s.file.path(), request.Fresh)
	if err == nil {
		s.job = job
	}
	return struct{}{}, err
}

// running returns the job, or nil.
func (s *Studio) running() *weir.Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.job == nil || s.job.Phase() == weir.Ended {
		return nil
	}
	return s.job
}

// Stop ends the run in order, if there is one.
func (s *Studio) Stop(ctx context.Context) error {
	if job := s.running(); job != nil {
		return job.Stop(ctx)
	}
	return nil
}

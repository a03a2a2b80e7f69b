// Package web serves a job on a network port: the console, the control API, metrics and
// health. It is what `weir run --listen` uses, and a program that embeds the engine can too:
//
//	server, err := web.Listen(web.Config{Address: "8080"})
//	...
//	defer server.Close(ctx)
//	job, err := plan.Start(ctx)
//	...
//	server.Serve(job)
//	fmt.Println(server.Link())
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/admin"
	"github.com/weirstream/weir/admin/console"
	"github.com/weirstream/weir/admin/internal/httpapi"
	"github.com/weirstream/weir/admin/internal/port"
	"github.com/weirstream/weir/admin/metrics"
)

// Server is a port on which one job is watched and steered.
type Server struct {
	url, link, token string
	http             http.Server
	ended            chan struct{} // closed once it accepts no more
	served           atomic.Pointer[served]
	routes           *http.ServeMux
}

// served is a job and its handlers.
type served struct {
	job                   *weir.Job
	console, api, metrics http.Handler
}

// Listen takes the port. Call it before the job starts, so that a port which is taken
// costs no output. Until [Server.Serve], the server is healthy and not ready.
func Listen(config Config) (*Server, error) {
	p, err := port.Check(port.Config{
		Address: config.Address, Token: config.Token, Logger: config.Logger,
		CertFile: config.CertFile, KeyFile: config.KeyFile, AllowPlaintext: config.AllowPlaintext,
	})
	if err != nil {
		return nil, err
	}
	g, err := newGuard(config, p)
	if err != nil {
		return nil, &ConfigError{Cause: err}
	}
	listener, address, err := p.Listen()
	if err != nil {
		return nil, err
	}
	s := &Server{url: "http://" + address, token: p.Token}
	if p.TLS != nil {
		s.url, listener = "https://"+address, tls.NewListener(listener, p.TLS)
	}
	if s.link = s.url + "/"; config.Token == "" {
		s.link += "#token=" + p.Token
	}
	s.accept(listener, g, p.Logger)
	return s, nil
}

func newGuard(config Config, p *port.Port) (g guard, err error) {
	if g.tokens, g.port = []string{p.Token}, p; config.MetricsToken != "" {
		if err := port.CheckToken(config.MetricsToken); err != nil {
			return g, err
		}
		g.tokens = append(g.tokens, config.MetricsToken)
	}
	g.hosts, err = config.hostNames(p.Host)
	return g, err
}

// accept speaks HTTP/1.1 alone, where a client that stops reading is seen on its connection.
func (s *Server) accept(listener net.Listener, g guard, logger *slog.Logger) {
	s.routes = s.newRoutes(g)
	s.http = http.Server{
		Handler:           g.sameSite(s.routes),
		ReadHeaderTimeout: headerTimeout, ReadTimeout: requestTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelDebug), // any stranger can fail a handshake
	}
	s.ended = make(chan struct{})
	go func() {
		defer close(s.ended)
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			logger.Error("no longer listening", "url", s.url, "error", err)
		}
	}()
}

func (s *Server) newRoutes(g guard) *http.ServeMux {
	page := s.onceServed(func(job *served) http.Handler { return job.console })
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", s.health)
	mux.HandleFunc("GET /readyz", s.readiness)
	mux.Handle("GET /{$}", page)
	mux.Handle("GET /assets/{file}", console.Assets())
	mux.Handle("/console/", withToken(g.tokens[:1], page))
	mux.Handle("/v1/", withToken(g.tokens[:1], s.onceServed(func(job *served) http.Handler { return job.api })))
	mux.Handle("GET /metrics", withToken(g.tokens, s.onceServed(func(job *served) http.Handler { return job.metrics })))
	return mux
}

func (s *Server) onceServed(handler func(*served) http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if job := s.served.Load(); job != nil {
			handler(job).ServeHTTP(w, r)
			return
		}
		w.Header().Set("Retry-After", "1")
		httpapi.Refuse(w, http.StatusServiceUnavailable, "the pipeline is still starting")
	})
}

// Serve answers for the job in the background, until [Server.Close] or the next job.
func (s *Server) Serve(job *weir.Job) {
	s.served.Store(&served{job, console.New(job), admin.NewHandler(job), metrics.NewHandler(job)})
}

// ServeStudio adds the handlers of package studio, and returns the link to its page. Call it once.
func (s *Server) ServeStudio(page, api http.Handler) (link string) {
	s.routes.Handle("GET /studio/{$}", page)
	s.routes.Handle("GET /studio/assets/{file}", page)
	s.routes.Handle("/studio/api/", withToken([]string{s.token}, api))
	return s.url + "/studio" + strings.TrimPrefix(s.link, s.url)
}

// URL returns the scheme, host and port.
func (s *Server) URL() string { return s.url }

// Link returns the console's address. It holds the token, unless the config gave that.
func (s *Server) Link() string { return s.link }

// Token returns what callers must present.
func (s *Server) Token() string { return s.token }

// Close gives the port up. Answers that are under way, such as that to the command which
// ended the job, get a moment to leave unless ctx is cancelled.
func (s *Server) Close(ctx context.Context) {
	httpapi.Close(ctx, &s.http)
	<-s.ended
}

package web

import (
	"fmt"
	"net/http"

	"github.com/weirstream/weir"
)

// starting is the phase of a job that is not there yet.
const starting weir.Phase = "starting"

// health fails only once the job has, since a new process would mend nothing else.
func (s *Server) health(w http.ResponseWriter, _ *http.Request) {
	phase := s.phase()
	answerProbe(w, phase, phase != weir.Ended || s.served.Load().job.Wait() == nil)
}

// readiness says whether this is the process that rows and commands should go to.
func (s *Server) readiness(w http.ResponseWriter, _ *http.Request) {
	phase := s.phase()
	answerProbe(w, phase, phase == weir.Running)
}

func (s *Server) phase() weir.Phase {
	if served := s.served.Load(); served != nil {
		return served.job.Phase()
	}
	return starting
}

// answerProbe tells no more than the phase, because probes carry no token.
func answerProbe(w http.ResponseWriter, phase weir.Phase, good bool) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	if !good {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_, _ = fmt.Fprintln(w, phase) // the caller has gone
}

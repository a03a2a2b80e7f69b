package cli

import (
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"
)

func TestLogLinesReadAsSentences(t *testing.T) {
	var log strings.Builder
	logger := slog.New(logHandler{to: &log})
	logger.Debug("not shown")
	logger.Info("resuming from a checkpoint", "number", 7, "state", "saved")
	logger.Warn("restarting", "error", io.ErrUnexpectedEOF, "in", time.Second)
	logger.With("operator", "out").WithGroup("peer").Error("gone", "port", 9)
	logger.Info("opened", "file", "a\nerror: b")
	const want = `resuming from a checkpoint (number 7, state saved)
warning: restarting (in 1s): unexpected EOF
error: out: gone (peer.port 9)
opened (file a\u000aerror: b)
`
	if log.String() != want {
		t.Errorf("got:\n%swant:\n%s", &log, want)
	}
}

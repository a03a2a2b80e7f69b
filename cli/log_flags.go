package cli

import (
	"context"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/weirstream/weir/tuple/suggest"
)

var logLevels = map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}

// addLogFlags declares the flags that every command has.
func addLogFlags(flags *pflag.FlagSet) (format, level *string) {
	return flags.String("log-format", "text", "write standard error as `FORMAT`: text or json"),
		flags.String("log-level", "info", "log from `LEVEL` up: debug, info, warn or error")
}

// configureLog reads the log's flags ahead of the others, so that a mistake in those is
// reported in the right format.
func (c *console) configureLog(args []string) error {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	format, levelName := addLogFlags(flags)
	_ = flags.Parse(args) // the command's own parsing says what is wrong

	level, known := logLevels[*levelName]
	c.log = slog.New(logHandler{to: c.err, stamped: !c.errIsTerminal, level: level})
	switch *format {
	case "text":
	case "json":
		c.records = slog.NewJSONHandler(c.err, &slog.HandlerOptions{Level: level})
		c.log, c.err, c.errIsTerminal = slog.New(c.records), recordWriter{c}, false
	default:
		return suggest.Unknown("log format", *format, []string{"text", "json"})
	}
	if !known {
		return suggest.Unknown("log level", *levelName, []string{"debug", "info", "warn", "error"})
	}
	return nil
}

// report writes a message that no log level holds back. Its level and details show in JSON alone.
func (c *console) report(level slog.Level, message string, details ...slog.Attr) {
	if c.records == nil {
		c.say("%s", message)
		return
	}
	record := slog.NewRecord(time.Now(), level, message, 0)
	record.AddAttrs(details...)
	_ = c.records.Handle(context.Background(), record) // there is nowhere to report its failure
}

// recordWriter makes a JSON record of each write.
type recordWriter struct{ console *console }

func (w recordWriter) Write(p []byte) (int, error) {
	w.console.report(slog.LevelInfo, strings.TrimSuffix(string(p), "\n"))
	return len(p), nil
}

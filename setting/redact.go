package setting

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
)

// shortestSecret spares messages from having every "1" or "no" blanked out.
const shortestSecret = 4

// Redactor blanks the secrets of one config out of text. The zero value changes nothing.
type Redactor struct{ replacer *strings.Replacer }

// NewRedactor returns the redactor for a config struct.
func NewRedactor(config any) Redactor {
	var spellings []string
	for _, secret := range Secrets(config) {
		for _, spelling := range secret.spellings() {
			if quoted := strconv.Quote(spelling); len(spelling) >= shortestSecret {
				spellings = append(spellings, spelling, quoted[1:len(quoted)-1])
			}
		}
	}
	if spellings == nil {
		return Redactor{}
	}
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, spelling := range spellings {
		pairs = append(pairs, spelling, Hidden)
	}
	return Redactor{strings.NewReplacer(pairs...)}
}

// Text returns text without the secrets.
func (r Redactor) Text(text string) string {
	if r.replacer == nil {
		return text
	}
	return r.replacer.Replace(text)
}

// Err returns an error that matches what err does, and reads without the secrets.
func (r Redactor) Err(err error) error {
	if err == nil || r.Text(err.Error()) == err.Error() {
		return err
	}
	return &redactedError{r.Text(err.Error()), err}
}

type redactedError struct {
	text  string
	cause error
}

func (e *redactedError) Error() string { return e.text }
func (e *redactedError) Unwrap() error { return e.cause }

// Logger returns a logger whose messages and values are without the secrets.
func (r Redactor) Logger(logger *slog.Logger) *slog.Logger {
	if r.replacer == nil {
		return logger
	}
	return slog.New(redactingHandler{logger.Handler(), r})
}

type redactingHandler struct {
	slog.Handler
	redactor Redactor
}

func (h redactingHandler) Handle(ctx context.Context, record slog.Record) error {
	clean := slog.NewRecord(record.Time, record.Level, h.redactor.Text(record.Message), record.PC)
	for attr := range record.Attrs {
		clean.AddAttrs(h.redact(attr))
	}
	return h.Handler.Handle(ctx, clean)
}

func (h redactingHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	clean := make([]slog.Attr, len(attrs))
	for i, attr := range attrs {
		clean[i] = h.redact(attr)
	}
	return redactingHandler{h.Handler.WithAttrs(clean), h.redactor}
}

func (h redactingHandler) WithGroup(name string) slog.Handler {
	return redactingHandler{h.Handler.WithGroup(name), h.redactor}
}

func (h redactingHandler) redact(attr slog.Attr) slog.Attr {
	if text := fmt.Sprintf("%+v", attr.Value.Resolve().Any()); h.redactor.Text(text) != text {
		return slog.String(attr.Key, h.redactor.Text(text))
	}
	return attr
}

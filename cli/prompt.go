package cli

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/peterh/liner"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/internal/sql/syntax"
)

// prompt reads and runs statements until the end of input.
func (s *session) prompt() error {
	s.isInteractive = true
	usual, err := liner.TerminalMode()
	if err != nil {
		return withStatus(statusFailed, err)
	}
	editor := liner.NewLiner()
	defer func() { _ = editor.Close() }()
	editing, _ := liner.TerminalMode() // it was there a moment ago
	editor.SetCtrlCAborts(true)
	editor.SetMultiLineMode(true)
	editor.SetTabCompletionStyle(liner.TabPrints)
	editor.SetWordCompleter(s.complete)
	history := openHistory(editor)
	s.console.say("End a statement with a semicolon. Ctrl-C ends a query, and Ctrl-D the prompt.")
	for lines := ""; ; {
		label := "weir> "
		if lines != "" {
			label = "  ... "
		}
		line, err := editor.Prompt(label)
		switch lines += line + "\n"; {
		case errors.Is(err, io.EOF), slices.Contains([]string{"exit", "quit", ".exit", ".quit", `\q`}, strings.TrimRight(lines, "; \n")):
			return nil
		case errors.Is(err, liner.ErrPromptAborted), strings.TrimSpace(lines) == "":
		case err != nil:
			return withStatus(statusFailed, err)
		case !syntax.IsComplete(lines):
			continue
		default:
			history.add(lines)
			if err := errors.Join(usual.ApplyMode(), s.executeAndReport(lines), editing.ApplyMode()); err != nil {
				return err
			}
		}
		lines = ""
	}
}

// executeAndReport returns only an error in the command's flags, which no later statement could escape.
func (s *session) executeAndReport(script string) error {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt) // so that one outside the run does not end the prompt
	defer signal.Stop(interrupts)
	s.console.resumeProgress()
	err := s.execute(script)
	if exit, ok := errors.AsType[*exitError](err); ok {
		s.explainExit(exit)
		return nil
	}
	return err
}

// history is the statements of this prompt and of earlier ones. One that has a secret is not written down.
type history struct {
	editor *liner.State
	path   string
}

// openHistory gives one that lasts only for this prompt if its file cannot be used.
func openHistory(editor *liner.State) history {
	folder, err := os.UserCacheDir()
	if err != nil {
		return history{editor: editor}
	}
	h := history{editor, filepath.Join(folder, "weir", "sql_history")}
	if saved, err := os.ReadFile(h.path); err == nil {
		_, _ = editor.ReadHistory(bytes.NewReader(saved))
	}
	return h
}

func (h history) add(statement string) {
	h.editor.AppendHistory(syntax.OneLine(statement))
	var all strings.Builder
	if _, err := h.editor.WriteHistory(&all); err != nil || h.path == "" || os.MkdirAll(filepath.Dir(h.path), 0o700) != nil {
		return
	}
	kept := slices.DeleteFunc(strings.SplitAfter(all.String(), "\n"), syntax.HasSecret)
	_ = os.WriteFile(h.path, []byte(strings.Join(kept, "")), 0o600)
}

// complete offers paths inside quotes, and elsewhere views, columns, functions and keywords.
func (s *session) complete(line string, cursor int) (head string, offers []string, tail string) {
	head, tail = string([]rune(line)[:cursor]), string([]rune(line)[cursor:])
	if strings.Count(head, "'")%2 == 1 {
		start := strings.LastIndexByte(head, '\'') + 1
		return head[:start], completePath(head[start:]), tail
	}
	start := len(strings.TrimRightFunc(head, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }))
	words := slices.Concat(s.registry.Types(), syntax.BuiltInFunctions(), syntax.Keywords(), agg.Standard().Resolver().Names)
	for _, f := range expr.Functions() {
		words = append(words, f.Name)
	}
	for _, f := range s.registry.Functions() {
		words = append(words, f.FunctionName())
	}
	typed := head[start:]
	if typed == strings.ToUpper(typed) {
		words = strings.Fields(strings.ToUpper(strings.Join(words, " ")))
	}
	for _, word := range slices.Concat(s.viewNames(), s.columns, words) {
		if typed != "" && strings.HasPrefix(strings.ToLower(word), strings.ToLower(typed)) && !strings.ContainsFunc(word, needsQuoting) {
			offers = append(offers, word)
		}
	}
	return head[:start], slices.Compact(slices.Sorted(slices.Values(offers))), tail
}

func completePath(typed string) (offers []string) {
	folder, start := filepath.Split(typed)
	entries, _ := os.ReadDir(cmp.Or(folder, "."))
	for _, entry := range entries {
		if name, end := entry.Name(), "'"; strings.HasPrefix(name, start) && !strings.ContainsFunc(name, unicode.IsControl) {
			if entry.IsDir() {
				end = "/"
			}
			offers = append(offers, folder+strings.ReplaceAll(name, "'", "''")+end)
		}
	}
	return offers
}

package docs_test

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/weirstream/weir/cli"
	"github.com/weirstream/weir/ops/all"
)

// shell plays a page's commands. It starts no program, and follows no pipe or redirection.
type shell struct {
	folder string // where cd has led, within the work folder
}

// script says how commands are treated.
type script struct {
	hasOthers bool // programs other than weir are passed over
	parseOnly bool
	mayFail   bool // what is printed is compared in place of the status
}

// run returns what the weir commands printed, on both streams.
func (s *shell) run(t *testing.T, commands string, how script) (printed string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(commands), "")
	must(t, err)
	found := false
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 {
			continue
		}
		words := wordsOf(t, call)
		if args, isWeir := weirArguments(words); isWeir {
			printed, found = printed+s.weir(t, args, how), true
		} else if len(words) == 2 && words[0] == "cd" && !how.parseOnly {
			s.folder = s.within(t, words[1])
		} else if !how.hasOthers {
			t.Errorf("%s is not run; give the block a marker that says why", words[0])
		}
	}
	if !found && how.hasOthers {
		t.Error("there is no weir command; mark the block with skip")
	}
	return printed
}

func wordsOf(t *testing.T, call *syntax.CallExpr) []string {
	words, err := expand.Fields(&expand.Config{
		CmdSubst:  func(io.Writer, *syntax.CmdSubst) error { return nil },
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return os.DevNull, nil },
	}, call.Args...)
	must(t, err)
	return words
}

func weirArguments(words []string) (args []string, isWeir bool) {
	for _, name := range [][]string{{"weir"}, {"./weir"}, {"go", "run", "./cmd/weir"}} {
		if len(words) >= len(name) && slices.Equal(words[:len(name)], name) {
			return words[len(name):], true
		}
	}
	return nil, false
}

func (s *shell) weir(t *testing.T, args []string, how script) string {
	var printed screen
	t.Run(strings.Join(args[:min(1, len(args))], ""), func(t *testing.T) {
		t.Chdir(s.folder)
		streams := cli.Streams{In: strings.NewReader(""), Out: &printed, Err: &printed}
		if how.parseOnly || !standsAlone(args) || neverEnds(args) {
			// The command and its flags are parsed before help is given.
			args, streams.Out, how.mayFail = append(slices.Clone(args), "--help"), io.Discard, false
		}
		if status := cli.Run(all.Registry(), args, streams); status != 0 && !how.mayFail {
			t.Errorf("weir %s: status %d\n%s", strings.Join(args, " "), status, &printed.text)
		}
	})
	return printed.text.String()
}

// screen takes both of a command's streams.
type screen struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

var (
	localCommands = []string{"run", "sql", "check", "explain", "schema", "operators", "lineage", "test", "init", "json-schema", "version", "completion"}
	remoteFlag    = regexp.MustCompile(`^--(flink|listen|standby|from)|://`)
)

// standsAlone reports whether a command needs no server, network or other run.
func standsAlone(args []string) bool {
	return len(args) > 0 && slices.Contains(localCommands, args[0]) && !slices.ContainsFunc(args, func(arg string) bool {
		file, _ := os.ReadFile(arg) // most are no files
		return remoteFlag.MatchString(arg) || args[0] != "test" && needsServer(string(file))
	})
}

func neverEnds(args []string) bool {
	return args[0] == "run" && slices.ContainsFunc(args, func(arg string) bool {
		var streams strings.Builder
		cli.Run(all.Registry(), []string{"check", "--", arg}, cli.Streams{In: strings.NewReader(""), Out: &streams, Err: io.Discard})
		return strings.Contains(streams.String(), "(endless")
	})
}

func (s *shell) within(t *testing.T, path string) string {
	joined := filepath.Join(s.folder, path)
	if filepath.IsAbs(path) || !filepath.IsLocal(joined) {
		t.Fatalf("%s is outside the work folder", path)
	}
	return joined
}

func (s *shell) save(t *testing.T, path, text string) {
	must(t, os.WriteFile(s.within(t, path), []byte(text), 0o600))
}

type step struct{ command, output string }

// transcript splits a console block at its prompts.
func transcript(text string) (steps []step) {
	for _, part := range strings.Split("\n"+text, "\n$ ") {
		if part != "" {
			command, output, _ := strings.Cut(strings.ReplaceAll(part, "\\\n", ""), "\n")
			steps = append(steps, step{command, output})
		}
	}
	return steps
}

func commandsOf(b block) (commands string) {
	if b.language != "console" {
		return b.text
	}
	for _, step := range transcript(b.text) {
		commands += step.command + "\n"
	}
	return commands
}

// shows compares output, spacing aside. In what is wanted, "..." stands for any text.
func shows(got, want string) bool {
	pattern := regexp.MustCompile(` ?\\\.\\\.\\\. ?`).ReplaceAllString(regexp.QuoteMeta(squeeze(want)), ".*")
	return regexp.MustCompile("^" + pattern + "$").MatchString(squeeze(got))
}

//go:build unix

package cli_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
)

func TestThePromptOutlivesMistakesAndInterrupts(t *testing.T) {
	home := t.TempDir()
	converse := func(dialogue ...string) {
		t.Helper()
		command := exec.CommandContext(t.Context(), "weir", "sql")
		command.Dir, command.Env = home, append(os.Environ(), "TERM=xterm", "HOME="+home, "XDG_CACHE_HOME="+home)
		terminal, err := pty.StartWithSize(command, &pty.Winsize{Rows: 24, Cols: 200})
		if err != nil {
			t.Skip(err)
		}
		defer func() { _ = terminal.Close() }()
		defer time.AfterFunc(patience, func() { _ = command.Process.Kill() }).Stop()
		var unread string
		for i, line := range dialogue {
			for piece := make([]byte, 4096); i%2 == 0 && !strings.Contains(unread, line); {
				n, err := terminal.Read(piece)
				if unread += string(piece[:n]); err != nil {
					t.Fatalf("waiting for %q: %v, after\n%s", line, err, unread)
				}
			}
			if i%2 == 0 {
				_, unread, _ = strings.Cut(unread, line)
			} else if _, err := io.WriteString(terminal, line); err != nil {
				t.Fatal(err)
			}
		}
		if err := command.Wait(); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(filepath.Join(home, "prices.csv"), []byte("amount\n20\n22\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	// What is awaited and what is typed take turns.
	converse("weir> ", "CREATE VIEW sales AS\r", "... ", "FROM 'pri\t;\r",
		"weir> ", "SELECT nothing FROM sales;\r", `unknown column "nothing"`, "",
		"weir> ", "FROM nowhere(password := 'hunter2');\r", "unknown table function", "",
		"weir> ", "FROM generate(rate := 20) SELECT n + 700;\r", "701", "\x03",
		"weir> ", "half a statement\x03",
		"weir> ", "SELECT sum(amou\t) * 100 FROM sale\t;\r", "4200", "",
		"weir> ", "\x04")
	converse("weir> ", "\x1b[A", "SELECT sum(amount) * 100 FROM sales;", "\x03", "weir> ", "\x04")
	history, _ := filepath.Glob(filepath.Join(home, "*", "sql_history"))
	for _, path := range history {
		if saved, _ := os.ReadFile(path); strings.Contains(string(saved), "hunter2") {
			t.Errorf("the history has a secret:\n%s", saved)
		}
	}
}

package cli

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir"
)

// shown returns what a terminal displays after output.
func shown(output string) string {
	lines := strings.Split(output, "\n")
	for i, written := range lines {
		var line string
		for over := range strings.SplitSeq(written, "\r") {
			line = over + line[min(len(over), len(line)):]
		}
		lines[i] = strings.TrimRight(line, " ")
	}
	return strings.Join(lines, "\n")
}

func TestProgressNeverGarblesOtherOutput(t *testing.T) {
	var screen strings.Builder
	c := newConsole(Streams{Err: &screen})
	expect := func(want string) {
		t.Helper()
		if got := shown(screen.String()); got != want {
			t.Errorf("the screen shows %q, want %q", got, want)
		}
	}
	c.showProgress("a long progress line")
	c.showProgress("shorter")
	expect("shorter")
	if _, err := io.WriteString(c.err, "half"); err != nil {
		t.Fatal(err)
	}
	c.showProgress("not within a row")
	c.say(" a row")
	c.showProgress("below")
	expect("half a row\nbelow")
	c.endProgress()
	c.showProgress("too late")
	expect("half a row\n")
}

func TestProgressLine(t *testing.T) {
	for want, status := range map[string]weir.Status{
		" 25% [=====               ] 1s  1,200 read, 3 written": {Progress: 0.25, Read: 1200, Written: 3, Elapsed: 1500 * time.Millisecond},
		"0s  5 read, 0 written, 2 rejected":                     {Progress: -1, Read: 5, Rejected: 2},
	} {
		if got := progressLine(status); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

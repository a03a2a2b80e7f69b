package cli

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/term"

	"github.com/weirstream/weir/internal/terminal"
)

// echoedInterrupt is what a terminal adds to the progress line at Ctrl-C.
const echoedInterrupt = "^C"

// console shares the screen between data, messages and the progress line. The line
// is erased before anything else is written, and drawn only where a line starts.
// That takes no escape sequences, so it works on any terminal.
type console struct {
	in                                         io.Reader
	out, err                                   io.Writer
	inIsTerminal, outIsTerminal, errIsTerminal bool

	log     *slog.Logger
	records slog.Handler // nil unless standard error is JSON

	screen     io.Writer // standard error, unguarded
	readerGone atomic.Bool

	mu       sync.Mutex
	drawn    int // the width of the progress line on the screen
	midLine  bool
	frame    *terminal.Frame // that was drawn last, unless something has been written since
	finished bool            // no more progress is shown
}

func newConsole(streams Streams) *console {
	c := &console{
		in: streams.In, out: streams.Out, screen: streams.Err,
		inIsTerminal: isTerminal(streams.In), outIsTerminal: isTerminal(streams.Out), errIsTerminal: isTerminal(streams.Err),
	}
	c.err = &screenWriter{console: c, to: terminal.NewWriter(streams.Err), shows: c.errIsTerminal}
	switch {
	case c.outIsTerminal:
		c.out = redrawable{&screenWriter{console: c, to: terminal.NewWriter(streams.Out), shows: true}, streams.Out}
	case c.errIsTerminal && isPipe(streams.Out):
		c.out = pipeWriter{c, streams.Out}
	}
	if c.inIsTerminal {
		c.in = keyboardReader{c, streams.In}
	}
	return c
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func isPipe(stream io.Writer) bool {
	file, ok := stream.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0
}

// say writes a line to standard error, whose own failure there is nowhere to report.
func (c *console) say(format string, args ...any) { _, _ = fmt.Fprintf(c.err, format+"\n", args...) }

// wantsSummary reports whether someone is watching, who has not cut the output off.
func (c *console) wantsSummary() bool { return c.errIsTerminal && !c.readerGone.Load() }

func (c *console) showProgress(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.finished || c.midLine {
		return
	}
	if file, ok := c.screen.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			line = line[:max(0, min(len(line), width-1-len(echoedInterrupt)))] // a line that wraps could not be erased
		}
	}
	_, _ = fmt.Fprintf(c.screen, "\r%-*s", c.drawn, line)
	c.drawn = max(c.drawn, len(line))
}

func (c *console) endProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	c.finished = true
}

// resumeProgress lets another run show its progress.
func (c *console) resumeProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.finished = false
}

func (c *console) erase() {
	if c.drawn > 0 {
		_, _ = io.WriteString(c.screen, "\r"+strings.Repeat(" ", c.drawn+len(echoedInterrupt))+"\r")
		c.drawn = 0
	}
}

// screenWriter is a stream that people read.
type screenWriter struct {
	console *console
	to      io.Writer
	shows   bool // on the terminal
}

func (w *screenWriter) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	w.console.mu.Lock()
	defer w.console.mu.Unlock()
	if w.console.erase(); w.shows {
		w.console.frame = nil
	}
	w.console.midLine = p[len(p)-1] != '\n'
	return w.to.Write(p)
}

// redrawable is standard output as a [terminal.Screen].
type redrawable struct {
	*screenWriter
	unguarded io.Writer
}

func (w redrawable) Size() (columns, rows int) { return terminal.SizeOf(w.unguarded) }

func (w redrawable) Draw(f *terminal.Frame, lines []string) error {
	c := w.console
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.erase(); c.frame != f {
		f.Forget()
	}
	c.frame, c.midLine = f, false
	_, err := w.unguarded.Write(f.Replace(w, lines))
	return err
}

// pipeWriter ends the progress line at the first output, since the program that
// reads the pipe may write to the same screen.
type pipeWriter struct {
	console *console
	to      io.Writer
}

func (w pipeWriter) Write(p []byte) (int, error) {
	w.console.endProgress()
	n, err := w.to.Write(p)
	if errors.Is(err, errBrokenPipe) {
		w.console.readerGone.Store(true)
	}
	return n, err
}

// keyboardReader ends the progress line, which would overwrite what is being typed.
type keyboardReader struct {
	console *console
	from    io.Reader
}

func (r keyboardReader) Read(p []byte) (int, error) {
	r.console.endProgress()
	return r.from.Read(p)
}

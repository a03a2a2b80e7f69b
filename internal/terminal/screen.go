package terminal

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/term"
)

// Screen is a terminal on which lines can be drawn again in place.
type Screen interface {
	// Size returns how much fits.
	Size() (columns, rows int)
	// Draw shows lines that are safe and fit, in place of those that the frame had.
	Draw(f *Frame, lines []string) error
}

// ScreenOf returns the screen behind a writer to a terminal. It looks through writers that have an Unwrap method.
func ScreenOf(w io.Writer) Screen {
	inner := w
	for {
		switch outer := inner.(type) {
		case Screen:
			return outer
		case interface{ Unwrap() io.Writer }:
			inner = outer.Unwrap()
		default:
			return plainScreen{w, inner}
		}
	}
}

type plainScreen struct{ to, device io.Writer }

func (s plainScreen) Size() (columns, rows int) { return SizeOf(s.device) }

func (s plainScreen) Draw(f *Frame, lines []string) error {
	_, err := s.to.Write(f.Replace(s, lines))
	return err
}

// SizeOf returns that of a terminal, or else the usual one.
func SizeOf(w io.Writer) (columns, rows int) {
	if file, ok := w.(*os.File); ok {
		if columns, rows, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 && rows > 0 {
			return columns, rows
		}
	}
	return 80, 24
}

// Frame is the lines just above the cursor. The zero Frame has none.
type Frame struct{ lines, columns int }

// Forget leaves the lines where they are, as it must once something else has been written below them.
func (f *Frame) Forget() { f.lines = 0 }

// Replace returns the text that puts other lines in their place.
func (f *Frame) Replace(on Screen, lines []string) (text []byte) {
	columns, _ := on.Size()
	// A narrower screen may have wrapped the lines, and a dumb one cannot go back to them.
	if f.lines > 0 && columns >= f.columns && os.Getenv("TERM") != "dumb" {
		text = fmt.Appendf(text, "\r\x1b[%dA\x1b[J", f.lines)
	}
	for _, line := range lines {
		text = append(append(text, line...), '\n')
	}
	f.lines, f.columns = len(lines), columns
	return text
}

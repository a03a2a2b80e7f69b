package cli

import (
	"fmt"
	"slices"
	"unicode"
	"unicode/utf8"
)

// escaper spells out control characters other than tab and newline, and bytes that
// are no UTF-8, so that data cannot command a terminal.
type escaper struct {
	partial []byte // the start of a character that the next piece completes
}

func (e *escaper) escape(piece []byte) []byte {
	rest := slices.Concat(e.partial, piece)
	escaped := make([]byte, 0, len(rest))
	for utf8.FullRune(rest) {
		r, size := utf8.DecodeRune(rest)
		switch {
		case r == utf8.RuneError && size == 1:
			escaped = fmt.Appendf(escaped, `\x%02x`, rest[0])
		case unicode.IsControl(r) && r != '\n' && r != '\t': // in the form that keeps JSON valid
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		default:
			escaped = append(escaped, rest[:size]...)
		}
		rest = rest[size:]
	}
	e.partial = rest
	return escaped
}

// Package text converts single values to and from text.
//
// The Parse functions take the whole of their input, with no space around it,
// and report whether it is a value of their type. The Append functions spell a
// value so that its Parse twin reads the same value back. Neither kind
// allocates for ordinary values.
package text

import "unsafe"

// view returns b as a string without a copy, for a callee that does not keep it.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func isDigit(c byte) bool { return c-'0' <= 9 }

// cutSign removes a leading plus or minus.
func cutSign(b []byte) (rest []byte, negative bool) {
	if len(b) > 0 && (b[0] == '-' || b[0] == '+') {
		return b[1:], b[0] == '-'
	}
	return b, false
}

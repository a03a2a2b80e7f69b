package format

import "bytes"

// Quoting describes fields in double quotes, as in CSV. A quote opens a field
// only at the field's start. Inside, two quotes stand for one, and a single one
// must be the field's end.
type Quoting struct {
	// Delimiter separates fields. Zero means that quotes are ordinary text.
	Delimiter byte
	// Padded says that spaces before a field are not part of it.
	Padded bool
}

// boundaryScanner finds where records end in a buffer that starts with a record
// and may grow between calls. It visits only the quotes, and each of them once.
type boundaryScanner struct {
	Quoting
	next   int  // where scanning goes on
	end    int  // just past the last whole record
	quoted bool // next is inside a quoted field
	spoilt bool // the rest of the line follows a wrongly closed field, and is not parsed
	// broken says that the record at end spans lines and has a wrongly closed field,
	// at next. Most likely its first line has a quote too many. Scanning stops.
	broken bool
}

// scan advances over data. Unless final is set it stops before a quote whose
// meaning hangs on bytes yet to come.
func (s *boundaryScanner) scan(data []byte, final bool) {
	for s.next < len(data) && !s.broken {
		switch {
		case s.spoilt:
			s.skipLine(data)
		case !s.quoted:
			s.openField(data)
		case !s.closeField(data, final):
			return
		}
	}
}

func (s *boundaryScanner) skipLine(data []byte) {
	if i := bytes.IndexByte(data[s.next:], '\n'); i >= 0 {
		s.next += i + 1
		s.end, s.spoilt = s.next, false
	} else {
		s.next = len(data)
	}
}

// openField moves past the next quote, noting the last line end before it.
func (s *boundaryScanner) openField(data []byte) {
	quote := len(data)
	if s.Delimiter != 0 {
		quote = nextQuote(data, s.next)
	}
	if i := bytes.LastIndexByte(data[s.next:quote], '\n'); i >= 0 {
		s.end = s.next + i + 1
	}
	if s.next = quote; quote == len(data) {
		return
	}
	start := quote
	for s.Padded && start > s.end && data[start-1] == ' ' {
		start--
	}
	s.quoted = start == s.end || data[start-1] == s.Delimiter
	s.next++
}

// closeField moves past the next quote, and reports false if it must wait for more data.
func (s *boundaryScanner) closeField(data []byte, final bool) bool {
	s.next = nextQuote(data, s.next)
	after := data[min(s.next+1, len(data)):]
	if len(after) == 0 || len(after) == 1 && after[0] == '\r' {
		if final && s.next < len(data) {
			s.next, s.quoted = len(data), false
		}
		return false
	}
	switch c := after[0]; {
	case c == '"':
		s.next++
	case c == s.Delimiter || c == '\n' || c == '\r' && after[1] == '\n':
		s.quoted = false
	case bytes.IndexByte(data[s.end:s.next], '\n') >= 0:
		s.broken = true
		return false
	default:
		s.quoted, s.spoilt = false, true
	}
	s.next++
	return true
}

// nextQuote returns len(data) if there is none. Where all fields are quoted the
// next one is near, and a plain loop finds it sooner than IndexByte.
func nextQuote(data []byte, from int) int {
	near := min(from+8, len(data))
	for i := from; i < near; i++ {
		if data[i] == '"' {
			return i
		}
	}
	if i := bytes.IndexByte(data[near:], '"'); i >= 0 {
		return near + i
	}
	return len(data)
}

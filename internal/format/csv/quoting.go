package csv

import (
	"bytes"
	"strings"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/internal/record"
	"github.com/weirstream/weir/internal/format/internal/scalar"
)

// escaped has what a backslash makes of the next byte, where all fields have escapes.
var escaped = [256]string{'0': "\x00", 'b': "\b", 'f': "\f", 'n': "\n", 'r': "\r", 't': "\t", 'v': "\v", 'Z': "\x1a", '\n': "\n", '\r': "\r"}

// unescape returns what a backslash and c stand for, or "" if they are just that.
func (t *table) unescape(c byte) string {
	switch {
	case c == '\\', c == '"':
		return string(rune(c))
	case t.Escape != format.EscapeAll:
		return ""
	case c == t.Delimiter:
		return string(rune(c))
	default:
		return escaped[c]
	}
}

// escapedContent is content for a field that has a backslash, and perhaps had quotes.
func (t *table) escapedContent(field []byte, quoted bool) (_ []byte, changed bool) {
	t.unquoted = t.unquoted[:0]
	for i := 0; i < len(field); i++ {
		if field[i] == '\\' && i+1 < len(field) && t.unescape(field[i+1]) != "" {
			t.unquoted, changed = append(t.unquoted, t.unescape(field[i+1])...), true
			i++
		} else if t.unquoted = append(t.unquoted, field[i]); quoted && field[i] == '"' {
			i++
		}
	}
	return t.unquoted, changed
}

// escapesStructure reports whether a backslash in text may change where a field ends.
func (t *table) escapesStructure(text []byte) bool {
	for t.Escape.IsOn() {
		i := bytes.IndexByte(text, '\\')
		if i < 0 || i+1 == len(text) {
			break
		}
		if c := text[i+1]; c == '"' || c == '\n' || c == t.Delimiter {
			return true
		}
		text = text[i+2:]
	}
	return false
}

// trial is what one way of quoting makes of the start of a stream.
type trial struct {
	malformed   int
	quotedFirst bool // the first record has a field in quotes
	// What the fields outside quotes have: \N, a common escape, and a backslash that is none.
	null, stray bool
	escape      string
}

func try(quoting format.Quoting, start []byte, whole bool, width int) (result trial) {
	t := table{Quoting: quoting, data: start, width: width}
	for at := 0; at < len(start); {
		t.bounds = t.bounds[:0]
		span, next, count, flaw := t.splitRecord(at)
		switch line := span.Of(start); {
		case t.isBlank(line), t.isNullRow(line), next == len(start) && !whole && flaw == flawUnclosed:
		case flaw != "" || count != width:
			result.malformed++
		default:
			for i := range width {
				result.note(start[t.bounds[i]:t.bounds[i+1]-1], at == 0, quoting)
			}
		}
		at = next
	}
	return result
}

func (r *trial) note(field []byte, first bool, quoting format.Quoting) {
	switch quoted := len(field) > 1 && field[0] == '"' && field[len(field)-1] == '"'; {
	case quoted && !quoting.Unquoted:
		r.quotedFirst = r.quotedFirst || first
	case string(field) == nullMark:
		r.null = true
	default:
		for rest := field; bytes.IndexByte(rest, '\\') >= 0; {
			if rest = rest[bytes.IndexByte(rest, '\\')+1:]; len(rest) == 0 || !strings.ContainsRune("\\tnr\n"+string(rune(quoting.Delimiter)), rune(rest[0])) {
				r.stray = true
				return
			}
			rest, r.escape = rest[1:], scalar.Excerpt(field)
		}
	}
}

// findQuoting settles what the options leave open of quotes and escapes. It departs from
// RFC 4180 only where the stream's start, whose first record has width fields, calls for it.
func (f *Format) findQuoting(start []byte, whole bool, width int) {
	tabs := f.delimiter == '\t'
	findEscape := f.findEscape && bytes.IndexByte(start, '\\') >= 0
	if !findEscape && (!f.findQuotes || !tabs || bytes.IndexByte(start, '"') < 0) {
		return
	}
	with := func(escape format.Escape, unquoted bool) trial {
		return try(format.Quoting{Delimiter: f.delimiter, Escape: escape, Unquoted: unquoted}, start, whole, width)
	}
	best := with(f.escape, f.unquoted)
	if findEscape {
		if quoted := with(format.EscapeQuoted, f.unquoted); quoted.malformed < best.malformed {
			f.escape, best = format.EscapeQuoted, quoted
		}
		// The databases that write \N for null escape every field. Others write it too, but seldom between tabs.
		if all := with(format.EscapeAll, f.unquoted); all.null && !all.stray && all.malformed <= best.malformed &&
			(tabs || all.escape != "" || f.escape.IsOn()) {
			f.escape, best = format.EscapeAll, all
		}
	}
	if f.findQuotes && tabs && (best.malformed > 0 || f.escape == format.EscapeAll && !best.quotedFirst) {
		if bare := with(f.escape, true); bare.malformed == 0 {
			f.unquoted, best = true, bare
		}
	}
	if findEscape && tabs && f.escape != format.EscapeAll && best.escape != "" && !best.stray {
		f.ambiguity = "the backslashes in `" + best.escape + "` could be text or escapes; set `escape: none` or `escape: all`"
	}
}

const flawJoined = "quotes make one record of lines that each have all the fields; set `quote: false` if they are text, or else `quote: true`"

// joinsRows reports whether a record of tabs spans lines that could each be a row.
func (t *table) joinsRows(joined []byte) bool {
	if t.Delimiter != '\t' || t.width < 2 || t.Escape == format.EscapeAll || bytes.IndexByte(joined, '\n') < 0 {
		return false
	}
	for next := 0; next < len(joined); {
		var line record.Span
		if line, next = record.Line(joined, next); bytes.Count(line.Of(joined), []byte{'\t'}) != t.width-1 {
			return false
		}
	}
	return true
}

// advise returns the setting that may make a row of a malformed record, as the end of a cause.
func (t *table) advise(text []byte) string {
	switch {
	case text[0] == '#':
		return "; if it is a comment, set `comment: \"#\"`"
	case !t.Escape.IsOn() && bytes.Contains(text, []byte(`\"`)):
		return "; if a backslash escapes a quote, set `escape: quoted`"
	case t.Escape != format.EscapeAll && (bytes.HasSuffix(text, []byte(`\`)) || bytes.Contains(text, []byte{'\\', t.Delimiter})):
		return "; if a backslash escapes separators and line ends, set `escape: all`"
	case !t.Unquoted && t.Delimiter == '\t' && bytes.IndexByte(text, '"') >= 0:
		return "; if quotes are text, set `quote: false`"
	default:
		return ""
	}
}

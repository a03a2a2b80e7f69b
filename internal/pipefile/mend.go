package pipefile

import (
	"regexp"
	"strconv"
	"strings"
)

// This file reads a line as its author meant it, with SQL's brackets and quotes,
// to find the values that YAML would have needed quotes around.

var (
	valueLead = regexp.MustCompile(`(:\s|^\s*-\s|[\[,])\s*`)
	nextKey   = regexp.MustCompile(`^,\s*($|[}#]|("[^"]*"|'[^']*'|[^\s,:'"(){}\[\]]+( \w+)*):(\s|$))`)
	oneQuoted = regexp.MustCompile(`^("([^"\\]|\\.)*"|'([^']|'')*')$`)
)

// longestMend keeps the search for values from being quadratic in a long line.
const longestMend = 2000

// valueAround finds the outermost scalar value that holds the byte at offset.
func valueAround(line string, offset int) (start, end int, found bool) {
	for _, lead := range valueLead.FindAllStringSubmatchIndex(line, -1) {
		if start = lead[1]; start > offset || start == len(line) {
			break
		}
		if line[start] == '{' || line[start] == '[' || offset-start > longestMend {
			continue
		}
		inList := line[lead[2]] == '[' || line[lead[2]] == ','
		end, balanced := valueEnd(line, start, inList)
		if !balanced || end <= offset {
			continue
		}
		value := line[start:end]
		if isKey := inList && nextKey.MatchString(","+value); !isKey {
			return start, end, !oneQuoted.MatchString(value)
		}
	}
	return 0, 0, false
}

// valueEnd returns where the value that begins at start was meant to end, and
// whether its brackets and quotes are closed there. In a list any comma outside of
// them ends it; in a mapping, only one before the next key.
func valueEnd(line string, start int, inList bool) (end int, balanced bool) {
	var closers []byte
	for end = start; end < len(line); end++ {
		if end-start > longestMend {
			return end, false
		}
		c := line[end]
		if len(closers) == 0 && endsValue(line, end, inList) {
			break
		}
		switch {
		case len(closers) > 0 && c == closers[len(closers)-1]:
			closers = closers[:len(closers)-1]
		case c == '\'' || c == '"':
			length := strings.IndexByte(line[end+1:], c)
			if length < 0 {
				return end, false
			}
			end += length + 1
		case c == '(' || c == '[' || c == '{':
			closers = append(closers, ")]}"[strings.IndexByte("([{", c)])
		case c == '<' && (strings.HasSuffix(line[:end], "struct") || strings.HasSuffix(line[:end], "list")):
			closers = append(closers, '>')
		case c == ')':
			return end, false
		}
	}
	return start + len(strings.TrimRight(line[start:end], " \t")), len(closers) == 0
}

func endsValue(line string, at int, inList bool) bool {
	switch line[at] {
	case '}', ']':
		return true
	case ',':
		return inList || nextKey.MatchString(line[at:])
	case '#':
		return at > 0 && (line[at-1] == ' ' || line[at-1] == '\t')
	}
	return false
}

// quote writes text as a YAML scalar, with the quotes that need the fewest escapes.
func quote(text string) string {
	if strings.ContainsAny(text, `"\`) && !strings.Contains(text, "'") {
		return "'" + text + "'"
	}
	return strconv.Quote(text)
}

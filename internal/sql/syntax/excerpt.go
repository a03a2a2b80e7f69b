package syntax

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// secretLiteral matches text that is given to a setting such as password, or to a header.
var secretLiteral = regexp.MustCompile(`(?i)(?:(?:url|password|token|secret)\w*\s*(?::=|=>|=)|[{,]\s*['"]?[\w-]*(?:auth|key|token|cookie)[\w-]*['"]?\s*:)\s*'((?:[^']|'')*)`)

// HasSecret reports whether some SQL seems to have one written out.
func HasSecret(sql string) bool { return secretLiteral.MatchString(sql) }

// Excerpt returns the line and the column of an offset, from 1, and two lines that show the place with a caret.
// They have no secrets.
func Excerpt(sql string, offset int) (line, column int, shown string) {
	const around = 60
	offset = min(max(offset, 0), len(sql))
	start := strings.LastIndexByte(sql[:offset], '\n') + 1
	line, column = strings.Count(sql[:start], "\n")+1, utf8.RuneCountInString(sql[start:offset])+1
	rest, _, _ := strings.Cut(sql[start:], "\n")
	text := []rune(strings.TrimRight(rest, "\r"))
	for _, match := range secretLiteral.FindAllStringSubmatchIndex(rest, -1) {
		for i := utf8.RuneCountInString(rest[:match[2]]); i < min(utf8.RuneCountInString(rest[:match[3]]), len(text)); i++ {
			text[i] = '*'
		}
	}
	at := min(column-1, len(text))
	before, after := string(text[max(at-around, 0):at]), string(text[at:min(at+around, len(text))])
	if at > around {
		before = "…" + before
	}
	if at+around < len(text) {
		after += "…"
	}
	before = strings.TrimLeft(strings.ReplaceAll(before, "\t", " "), " ")
	return line, column, "  " + before + strings.ReplaceAll(after, "\t", " ") + "\n  " + strings.Repeat(" ", utf8.RuneCountInString(before)) + "^"
}

// Canonical returns a text's tokens, so that it is the same whatever the spaces, comments and case of keywords.
// It also returns the names of the parameters among them.
func Canonical(sql string) (text string, params []string) {
	tokens, _ := tokenize(sql)
	var spelt strings.Builder
	for _, t := range tokens {
		if t.kind == tokenParam {
			params = append(params, t.text)
		}
		if spelt.WriteByte(' '); t.kind == tokenWord {
			spelt.WriteString(t.keyword())
		} else {
			spelt.WriteString(sql[t.offset:t.end])
		}
	}
	return spelt.String(), params
}

// OneLine returns a text without its comments, and with a space for each run of them and of white space.
func OneLine(sql string) string {
	tokens, err := tokenize(sql)
	if err != nil {
		return strings.ReplaceAll(strings.TrimSpace(sql), "\n", " ")
	}
	var line strings.Builder
	for i, t := range tokens[:len(tokens)-1] {
		if i > 0 && tokens[i-1].end < t.offset {
			line.WriteByte(' ')
		}
		line.WriteString(sql[t.offset:t.end])
	}
	return line.String()
}

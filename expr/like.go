package expr

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weirstream/weir/tuple"
)

func likeOperators() []function {
	like := takes(aString, aString).maybe(constantText("escape"))
	return []function{defineOperator("like", like.binds("bool", bindLike)), defineOperator("ilike", like.binds("bool", bindLike))}
}

func bindLike(name string, args []*node) (*node, error) {
	escape, foldCase := rune(-1), name == "ilike"
	if len(args) > 2 {
		if spelled, _ := args[2].constantString(); runeCount(spelled) > 1 {
			return nil, errors.New("the escape must be one character")
		} else if spelled != "" {
			escape, _ = utf8.DecodeRuneInString(spelled)
		}
	}
	parse := func(pattern string) (*likePattern, error) { return parseLike(pattern, escape, foldCase) }
	return parsing(form{}, tuple.Bool, 1, parse, func(r *row, pattern *likePattern) error {
		if !foldCase {
			return r.putBool(pattern.matches(r.bytes(0)))
		}
		r.scratch = appendMapped(r.scratch[:0], r.string(0), unicode.ToLower)
		return r.putBool(pattern.matches(r.scratch))
	}).bind(name, args)
}

// likePattern is the literal parts between % signs, or a regexp if there is a _ as well.
type likePattern struct {
	parts   [][]byte
	general *regexp.Regexp
}

func parseLike(pattern string, escape rune, foldCase bool) (*likePattern, error) {
	parts := [][]byte{nil}
	var general strings.Builder
	var escaped, needsRegexp bool
	for _, c := range pattern {
		switch {
		case c == escape && !escaped:
			escaped = true
		case c == '%' && !escaped:
			parts = append(parts, nil)
			general.WriteString(".*")
		case c == '_' && !escaped:
			needsRegexp = true
			general.WriteString(".")
		default:
			if escaped = false; foldCase {
				c = unicode.ToLower(c)
			}
			parts[len(parts)-1] = utf8.AppendRune(parts[len(parts)-1], c)
			general.WriteString(regexp.QuoteMeta(string(c)))
		}
	}
	if escaped {
		return nil, errors.New("the pattern ends with its escape character")
	}
	if !needsRegexp {
		return &likePattern{parts: parts}, nil
	}
	compiled, err := regexp.Compile(`^(?s:` + general.String() + `)$`)
	return &likePattern{general: compiled}, err
}

func (p *likePattern) matches(s []byte) bool {
	if p.general != nil {
		return p.general.Match(s)
	}
	last := len(p.parts) - 1
	s, found := bytes.CutPrefix(s, p.parts[0])
	if last == 0 || !found {
		return found && len(s) == 0
	}
	for _, part := range p.parts[1:last] {
		if _, s, found = bytes.Cut(s, part); !found {
			return false
		}
	}
	return bytes.HasSuffix(s, p.parts[last])
}

package expr

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/sql/syntax"
)

// jsonPath leads into a JSON value.
type jsonPath []pathStep

// pathStep takes a member by its key, an element by its index, or every child.
type pathStep struct {
	key            string
	index          int64 // negative from the end
	byKey, byIndex bool
	wildcard       bool
}

var (
	pathStepPattern  = regexp.MustCompile(`^(?:\.\*|\[\*\]|\."((?:[^"\\]|\\.)*)"|\.([^."\[]+)|\[#?(-\d{1,18})\]|\[(\d{1,18})\])`)
	pathEscape       = regexp.MustCompile(`\\(["\\])`)
	pointerUnescaper = strings.NewReplacer("~1", "/", "~0", "~")
)

// parseJSONPath reads $.a[0].b, the pointer /a/0/b, or a plain key.
func parseJSONPath(spelled string) (jsonPath, error) {
	var path jsonPath
	if pointer, ok := strings.CutPrefix(spelled, "/"); ok {
		for part := range strings.SplitSeq(pointer, "/") {
			index, err := strconv.ParseInt(part, 10, 64)
			path = append(path, pathStep{key: pointerUnescaper.Replace(part), byKey: true, index: index, byIndex: err == nil && index >= 0})
		}
		return path, nil
	}
	rest, ok := strings.CutPrefix(spelled, "$")
	if !ok && spelled != "" {
		return jsonPath{{key: spelled, byKey: true}}, nil
	}
	for rest != "" {
		match := pathStepPattern.FindStringSubmatch(rest)
		switch {
		case match == nil:
			return nil, fmt.Errorf("cannot read the JSON path %s at %q", syntax.Quote(syntax.Abbreviate(spelled)), syntax.Abbreviate(rest))
		case match[0] == ".*" || match[0] == "[*]":
			path = append(path, pathStep{wildcard: true, byKey: rest[0] == '.'})
		case rest[0] == '.':
			path = append(path, pathStep{key: pathEscape.ReplaceAllString(match[1], "$1") + match[2], byKey: true})
		default:
			index, _ := strconv.ParseInt(match[3]+match[4], 10, 64)
			path = append(path, pathStep{index: index, byIndex: true})
		}
		rest = rest[len(match[0]):]
	}
	return path, nil
}

// parseSinglePath reads a path that leads to at most one value.
func parseSinglePath(spelled string) (jsonPath, error) {
	path, err := parseJSONPath(spelled)
	if path.hasWildcard() {
		return nil, fmt.Errorf("the JSON path %s has a *, which only a constant path of json_extract may have", syntax.Quote(syntax.Abbreviate(spelled)))
	}
	return path, err
}

func (p jsonPath) hasWildcard() bool {
	return slices.ContainsFunc(p, func(step pathStep) bool { return step.wildcard })
}

// find follows a path that has no wildcard.
func (p jsonPath) find(value []byte) []byte {
	for _, step := range p {
		switch {
		case step.byKey && startsWith(value, '{'):
			value = jsonMember(value, step.key)
		case step.byIndex:
			value = jsonElement(value, step.index)
		default:
			return nil
		}
	}
	return value
}

// visit calls found with each value that the path leads to.
func (p jsonPath) visit(value []byte, found func([]byte)) {
	star := slices.IndexFunc(p, func(step pathStep) bool { return step.wildcard })
	if star < 0 {
		if value = p.find(value); value != nil {
			found(value)
		}
		return
	}
	for key, child := range jsonChildren(p[:star].find(value)) {
		if p[star].byKey == (key != nil) {
			p[star+1:].visit(child, found)
		}
	}
}

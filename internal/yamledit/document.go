package yamledit

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

const (
	mergeKey = "<<"
	space    = " \t\n"
)

// document is a parsed text. The parser says only where nodes start, so it finds their ends.
type document struct {
	text  string
	lines []int // where each starts
	root  *yaml.Node
}

func parse(text string) (*document, error) {
	var parsed yaml.Node
	if err := yaml.Unmarshal([]byte(text), &parsed); err != nil {
		return nil, err
	} else if strings.ContainsAny(text, "\r\u0085\u2028\u2029\ufeff") { // which the parser counts in other ways
		return nil, ErrLayout
	}
	d := &document{text: text, lines: []int{0}, root: &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}}
	for line := range strings.Lines(text) {
		d.lines = append(d.lines, d.lines[len(d.lines)-1]+len(line))
	}
	if len(parsed.Content) > 0 {
		d.root = parsed.Content[0]
	}
	return d, nil
}

// cursor is a node, and its place in what holds it.
type cursor struct {
	node, key *yaml.Node // an item and the root have no key
	parent    *cursor
	index     int
}

func children(node *yaml.Node) int {
	if node.Kind == yaml.MappingNode {
		return len(node.Content) / 2
	}
	return len(node.Content)
}

// place returns the index of a key or an item, or -1.
func place(node *yaml.Node, name string) int {
	for i := range children(node) {
		if node.Kind == yaml.MappingNode && node.Content[2*i].Value == name || node.Kind == yaml.SequenceNode && strconv.Itoa(i) == name {
			return i
		}
	}
	return -1
}

func (c *cursor) child(index int) *cursor {
	if c.node.Kind == yaml.MappingNode {
		return &cursor{c.node.Content[2*index+1], c.node.Content[2*index], c, index}
	}
	return &cursor{c.node.Content[index], nil, c, index}
}

func (c *cursor) isFlow() bool { return c.node.Style&yaml.FlowStyle != 0 }

func (c *cursor) depth() int {
	if c.parent == nil {
		return 0
	}
	return c.parent.depth() + 1
}

// find returns the deepest node on the way, and the rest of the path.
func (d *document) find(path []string) (at *cursor, rest []string) {
	at = &cursor{node: d.root}
	for ; len(path) > 0 && place(at.node, path[0]) >= 0; path = path[1:] {
		at = at.child(place(at.node, path[0]))
	}
	return at, path
}

func isEmpty(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.Value == "" && node.Style == 0 && node.Anchor == ""
}

// start is that of a node's anchor or tag, if it has one.
func (d *document) start(node *yaml.Node) int {
	at := d.lines[min(max(node.Line-1, 0), len(d.lines)-1)]
	for range node.Column - 1 {
		_, size := utf8.DecodeRuneInString(d.text[at:])
		at += size
	}
	return at
}

// skip passes over some characters, and comments.
func (d *document) skip(at int, characters string) int {
	for at < len(d.text) && strings.IndexByte(characters+"#", d.text[at]) >= 0 {
		if at++; d.text[at-1] == '#' {
			at = d.lineEnd(at)
		}
	}
	return at
}

// body is where a node starts after its anchor and its tag.
func (d *document) body(node *yaml.Node) int {
	at := d.start(node)
	for at < len(d.text) && strings.IndexByte("&!", d.text[at]) >= 0 {
		at = d.skip(at+strings.IndexAny(d.text[at:]+" ", space), space)
	}
	return at
}

// entryStart is where a node's key or its dash is.
func (d *document) entryStart(c *cursor) int {
	switch {
	case c.key != nil:
		return d.start(c.key)
	case c.parent.isFlow():
		return d.start(c.node)
	case c.index == 0:
		return d.body(c.parent.node)
	default:
		return max(strings.LastIndexByte(d.text[:d.start(c.node)], '-'), 0)
	}
}

// afterLead is just after a node's colon or dash, if it has one.
func (d *document) afterLead(c *cursor) int {
	if c.key == nil && c.parent.isFlow() {
		return d.start(c.node)
	} else if c.key == nil {
		return min(d.entryStart(c)+1, len(d.text))
	}
	at := d.scalarEnd(c.key)
	if colon := d.skip(at, space); strings.HasPrefix(d.text[colon:], ":") {
		return colon + 1
	}
	return at
}

func (d *document) end(c *cursor) int {
	switch count := children(c.node); {
	case isEmpty(c.node) && c.parent != nil:
		return d.afterLead(c)
	case c.node.Kind == yaml.AliasNode:
		return min(d.start(c.node)+len("*")+len(c.node.Value), len(d.text))
	case c.node.Kind == yaml.ScalarNode:
		return d.scalarEnd(c.node)
	case count == 0:
		return min(d.skip(min(d.body(c.node)+1, len(d.text)), space)+1, len(d.text))
	case c.isFlow() && slices.Contains([]byte("[{"), (d.text + " ")[d.body(c.node)]):
		return min(d.skip(d.end(c.child(count-1)), space+",")+1, len(d.text))
	default:
		return d.end(c.child(count - 1))
	}
}

// scalarEnd counts the characters of a scalar without quotes, since only its white space is folded.
func (d *document) scalarEnd(node *yaml.Node) int {
	at := d.body(node)
	switch {
	case node.Style&yaml.DoubleQuotedStyle != 0:
		return d.quoteEnd(at, `"`, `\"`, `\\`)
	case node.Style&yaml.SingleQuotedStyle != 0:
		return d.quoteEnd(at, "'", "''")
	case node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		at = d.lineEnd(at)
	}
	for _, b := range []byte(node.Value) {
		if strings.IndexByte(space, b) < 0 {
			at = min(len(d.text)-len(strings.TrimLeft(d.text[at:], space))+1, len(d.text))
		}
	}
	return at
}

func (d *document) quoteEnd(at int, quote string, escapes ...string) int {
	for at++; at < len(d.text); at++ {
		if slices.ContainsFunc(escapes, func(escape string) bool { return strings.HasPrefix(d.text[at:], escape) }) {
			at++
		} else if strings.HasPrefix(d.text[at:], quote) {
			return at + 1
		}
	}
	return len(d.text)
}

func (d *document) lineStart(at int) int { return strings.LastIndexByte(d.text[:at], '\n') + 1 }

func (d *document) lineEnd(at int) int {
	if length := strings.IndexByte(d.text[at:], '\n'); length >= 0 {
		return at + length
	}
	return len(d.text)
}

func (d *document) startsLine(at int) bool { return d.text[d.lineStart(at):at] == d.indentAt(at) }

func (d *document) indentAt(at int) string {
	return strings.Repeat(" ", utf8.RuneCountInString(d.text[d.lineStart(at):at]))
}

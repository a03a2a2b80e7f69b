// Package yamledit changes one value of a YAML text, and leaves every other byte as it is.
//
// A text has LF line ends and no byte-order mark. A path is the keys, and for lists the indexes,
// that lead to a value. Each result is parsed again, and refused unless it means just what was asked for.
package yamledit

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"github.com/weirstream/weir/setting"
)

// ErrLayout refuses a change that cannot be made in place.
var ErrLayout = errors.New("this part of the file has an alias or an unusual layout, so change it in the text")

// Set gives a path a value, and makes the mappings on the way to it. Of a list or mapping that is
// there, it rewrites only what differs.
func Set(text string, path []string, value *setting.Node) (string, error) {
	d, err := parse(text)
	if err != nil {
		return "", err
	}
	at, rest := d.find(path)
	for _, key := range slices.Backward(rest) {
		value = Mapping(Entry(key, value))
	}
	switch old := valueOf(at.node); {
	case len(rest) > 0 && (at.node.Kind == yaml.AliasNode || len(rest) > 1 && place(at.node, mergeKey) >= 0):
		return "", ErrLayout
	case len(rest) > 0 && len(old.Entries) > 0:
		return d.insert(at, len(old.Entries), value.Entries[0])
	case isEqual(old, value):
		return text, nil
	case keepsOrder(old.Entries, value.Entries):
		return setEntries(text, path, old.Entries, value.Entries)
	case len(old.Items) > 0 && len(value.Items) > 0 && !at.isFlow():
		return setItems(text, path, old.Items, value.Items)
	default:
		return d.replace(at, value)
	}
}

// keepsOrder reports whether removing entries and adding others at the end makes the one mapping of the other.
func keepsOrder(old, wanted []setting.Entry) bool {
	kept := slices.DeleteFunc(slices.Clone(old), func(e setting.Entry) bool { return !slices.ContainsFunc(wanted, hasKey(e)) })
	return len(old) > 0 && len(wanted) > 0 && slices.EqualFunc(kept, wanted[:min(len(kept), len(wanted))], func(a, b setting.Entry) bool { return hasKey(a)(b) })
}

func hasKey(of setting.Entry) func(setting.Entry) bool {
	return func(e setting.Entry) bool { return e.Key.Text == of.Key.Text }
}

func setEntries(text string, path []string, old, wanted []setting.Entry) (_ string, err error) {
	for i := 0; i < len(wanted) && err == nil; i++ {
		text, err = Set(text, append(slices.Clip(path), wanted[i].Key.Text), wanted[i].Value)
	}
	for i := 0; i < len(old) && err == nil; i++ {
		if !slices.ContainsFunc(wanted, hasKey(old[i])) {
			text, err = Delete(text, append(slices.Clip(path), old[i].Key.Text))
		}
	}
	return text, err
}

func setItems(text string, path []string, old, wanted []*setting.Node) (_ string, err error) {
	for len(old) > 0 && len(wanted) > 0 && isEqual(old[len(old)-1], wanted[len(wanted)-1]) {
		old, wanted = old[:len(old)-1], wanted[:len(wanted)-1]
	}
	for i := 0; i < max(len(old), len(wanted)) && err == nil; i++ {
		switch {
		case i >= len(wanted):
			text, err = Delete(text, append(slices.Clip(path), strconv.Itoa(len(wanted))))
		case i < len(old):
			text, err = Set(text, append(slices.Clip(path), strconv.Itoa(i)), wanted[i])
		default:
			d, _ := parse(text) // it has been
			at, _ := d.find(path)
			text, err = d.insert(at, i, setting.Entry{Value: wanted[i]})
		}
	}
	return text, err
}

// Delete removes an entry or an item, if it is there. The comments on other lines stay.
func Delete(text string, path []string) (string, error) {
	d, err := parse(text)
	if err != nil {
		return "", err
	}
	at, rest := d.find(path)
	if len(rest) > 0 && (at.node.Kind == yaml.AliasNode || place(at.node, mergeKey) >= 0) {
		return "", ErrLayout
	} else if len(rest) > 0 {
		return text, nil
	}
	parent, count := at.parent, children(at.parent.node)
	remaining := valueOf(parent.node)
	if parent.node.Kind == yaml.MappingNode {
		remaining.Entries = slices.Delete(remaining.Entries, at.index, at.index+1)
	} else {
		remaining.Items = slices.Delete(remaining.Items, at.index, at.index+1)
	}
	from, to := d.entryStart(at), d.end(at)
	switch {
	case parent.isFlow() && at.index > 0:
		from = d.end(parent.child(at.index - 1))
	case at.index+1 < count && (parent.isFlow() || !d.startsLine(from)):
		to = d.entryStart(parent.child(at.index + 1))
	case count == 1 && (parent.isFlow() || !d.startsLine(from) || parent.parent == nil):
		return d.replace(parent, remaining)
	default:
		from, to = d.lineStart(from), min(d.lineEnd(to)+1, len(text))
		if strings.HasSuffix(text[:from], "\n\n") && (to == len(text) || text[to] == '\n') {
			from--
		} else if at.index == 0 && count > 1 && strings.HasSuffix(text[:from], ":\n") && strings.HasPrefix(text[to:], "\n") {
			to++
		}
		if count == 1 {
			remaining = &setting.Node{}
		}
	}
	return d.try(parent, remaining, from, to, "")
}

// Rename changes the last key of a path.
func Rename(text string, path []string, key string) (string, error) {
	d, err := parse(text)
	if err != nil {
		return "", err
	}
	at, rest := d.find(path)
	if len(rest) > 0 || at.key == nil {
		return "", ErrLayout
	}
	renamed := valueOf(at.parent.node)
	renamed.Entries[at.index].Key = Scalar(key)
	return d.try(at.parent, renamed, d.start(at.key), d.scalarEnd(at.key), spellScalar(Scalar(key), true))
}

// setApart matches the text before an entry that has a blank line above it and its comments.
var setApart = regexp.MustCompile(`\n\n( *#.*\n)*\z`)

// insert puts an entry, or with no key an item, into a collection that has others.
func (d *document) insert(into *cursor, index int, added setting.Entry) (string, error) {
	grown, lead := valueOf(into.node), "-"
	if added.Key != nil {
		grown.Entries, lead = slices.Insert(grown.Entries, index, added), spellScalar(added.Key, true)+":"
	} else {
		grown.Items = slices.Insert(grown.Items, index, added.Value)
	}
	neighbour := into.child(max(index-1, 0))
	if into.isFlow() {
		return d.try(into, grown, d.end(neighbour), d.end(neighbour), ", "+lead+" "+Flow(added.Value))
	}
	start := d.entryStart(neighbour)
	indent, gap := d.indentAt(start), "\n"
	if setApart.MatchString(d.text[:d.lineStart(start)]) {
		gap = "\n\n"
	}
	var texts []string
	for _, spelt := range spellings(added.Value, indent, into.depth()+1, neighbour.node) {
		if index == 0 {
			texts = append(texts, lead+spelt+"\n"+indent)
		} else {
			texts = append(texts, gap+indent+lead+spelt)
		}
	}
	if index > 0 {
		start = d.lineEnd(d.end(neighbour))
	}
	return d.try(into, grown, start, start, texts...)
}

func (d *document) replace(at *cursor, value *setting.Node) (string, error) {
	if at.parent == nil {
		return d.replaceRoot(at, value)
	}
	if at.node.Kind == yaml.ScalarNode && at.node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 && value.Shape == setting.Scalar {
		value = &setting.Node{Shape: setting.Scalar, Text: value.Text, Quoted: !strings.Contains(value.Text, "\n")}
	}
	from, to := d.afterLead(at), d.end(at)
	texts := []string{" " + Flow(value)}
	if at.parent.isFlow() && at.key == nil {
		texts[0] = Flow(value)
	} else if !at.parent.isFlow() {
		texts = spellings(value, d.indentAt(d.entryStart(at)), at.depth(), at.node)
	}
	if at.node.Style&yaml.SingleQuotedStyle != 0 && value.Quoted && !strings.ContainsFunc(value.Text, unicode.IsControl) {
		texts[0] = texts[0][:strings.IndexAny(texts[0], `'"`)] + "'" + strings.ReplaceAll(value.Text, "'", "''") + "'"
	}
	if start := d.start(at.node); from < start && start < to && strings.TrimLeft(d.text[from:start], " ") == "" && strings.HasPrefix(texts[0], " ") {
		from = start - 1 // values may be lined up
	}
	if at.node.Anchor != "" {
		for i := range texts {
			texts[i] = " &" + at.node.Anchor + texts[i]
		}
	}
	return d.try(at, value, from, to, texts...)
}

func (d *document) replaceRoot(root *cursor, value *setting.Node) (string, error) {
	block := strings.TrimPrefix(spellBlock(value, "", 0), "\n")
	if isEmpty(root.node) {
		return d.try(root, value, len(d.text), len(d.text), "\n"[:min(len(d.text)-d.lineStart(len(d.text)), 1)]+block+"\n")
	}
	return d.try(root, value, d.start(root.node), d.end(root), block, Flow(value))
}

// try returns the text with the first replacement of some bytes that gives one node a value, and changes no other.
func (d *document) try(at *cursor, value *setting.Node, from, to int, replacements ...string) (string, error) {
	for ; at.parent != nil; at = at.parent {
		outer := valueOf(at.parent.node)
		if at.key != nil {
			outer.Entries[at.index].Value = value
		} else {
			outer.Items[at.index] = value
		}
		value = outer
	}
	for _, replacement := range replacements {
		text := d.text[:min(from, to)] + replacement + d.text[to:]
		if edited, err := parse(text); err == nil && isEqual(valueOf(edited.root), value) {
			return text, nil
		}
	}
	return "", ErrLayout
}

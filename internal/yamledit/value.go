package yamledit

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"github.com/weirstream/weir/setting"
)

// Scalar returns a text as a value.
func Scalar(text string) *setting.Node { return &setting.Node{Shape: setting.Scalar, Text: text} }

// List returns a list of some values.
func List(items ...*setting.Node) *setting.Node {
	return &setting.Node{Shape: setting.List, Items: items}
}

// Mapping returns a mapping of some entries.
func Mapping(entries ...setting.Entry) *setting.Node {
	return &setting.Node{Shape: setting.Mapping, Entries: entries}
}

// Entry returns one of a mapping.
func Entry(key string, value *setting.Node) setting.Entry {
	return setting.Entry{Key: Scalar(key), Value: value}
}

// Parse returns the value of a text. An alias is a scalar that no text can spell.
func Parse(text string) (*setting.Node, error) {
	d, err := parse(text)
	if err != nil {
		return nil, err
	}
	return valueOf(d.root), nil
}

func valueOf(node *yaml.Node) *setting.Node {
	value := &setting.Node{}
	switch {
	case node.Kind == yaml.AliasNode:
		return Scalar("\xff" + node.Value)
	case node.Kind == yaml.SequenceNode:
		value.Shape = setting.List
		for _, item := range node.Content {
			value.Items = append(value.Items, valueOf(item))
		}
	case node.Kind == yaml.MappingNode:
		value.Shape = setting.Mapping
		for pair := range slices.Chunk(node.Content, 2) {
			value.Entries = append(value.Entries, Entry(pair[0].Value, valueOf(pair[1])))
		}
	case node.Kind == yaml.ScalarNode && node.ShortTag() != "!!null":
		value.Shape, value.Text, value.Quoted = setting.Scalar, node.Value, node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
	}
	return value
}

func isEqual(a, b *setting.Node) bool {
	return a.Shape == b.Shape && (a.Shape == setting.Null || a.Text == b.Text) && slices.EqualFunc(a.Items, b.Items, isEqual) &&
		slices.EqualFunc(a.Entries, b.Entries, func(a, b setting.Entry) bool { return a.Key.Text == b.Key.Text && isEqual(a.Value, b.Value) })
}

// Flow spells a value on one line, as it may stand inside brackets or braces.
func Flow(value *setting.Node) string {
	var parts []string
	for _, item := range value.Items {
		parts = append(parts, Flow(item))
	}
	for _, entry := range value.Entries {
		parts = append(parts, spellScalar(entry.Key, true)+": "+Flow(entry.Value))
	}
	switch value.Shape {
	case setting.List:
		return "[" + strings.Join(parts, ", ") + "]"
	case setting.Mapping:
		return "{" + strings.Join(parts, ", ") + "}"
	default:
		return spellScalar(value, true)
	}
}

func spellScalar(value *setting.Node, inFlow bool) string {
	switch text := value.Text; {
	case value.Shape == setting.Null:
		return "null"
	case !value.Quoted && mayBeBare(text, inFlow):
		return text
	case strings.ContainsAny(text, `"\`) && !strings.ContainsFunc(text, func(r rune) bool { return r == '\'' || !unicode.IsPrint(r) }):
		return "'" + text + "'"
	default:
		return strconv.Quote(text)
	}
}

func mayBeBare(text string, inFlow bool) bool {
	const indicators = "?:,[]{}#&*!|>'\"%@`<~ "
	switch {
	case text == "" || strings.EqualFold(text, "null") || strings.ContainsAny(text[:1], indicators) || strings.ContainsAny(text[len(text)-1:], ": "):
		return false
	case text == "-" || strings.HasPrefix(text, "- ") || strings.HasPrefix(text, "---") || strings.HasPrefix(text, "..."):
		return false
	case inFlow && strings.ContainsAny(text, ",[]{}?"):
		return false
	default:
		return !strings.Contains(text, ": ") && !strings.Contains(text, " #") && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
	}
}

const (
	// longestFlow is the most characters of a list or mapping that stays on its line.
	longestFlow = 80
	// blockDepth is the deepest at which a mapping always has a line for each key, unless its neighbour does not.
	blockDepth = 2
)

// spellings returns what may follow the colon or dash of a line with some indent, the best first. The value takes after a neighbour, unless that is nil.
func spellings(value *setting.Node, indent string, depth int, neighbour *yaml.Node) []string {
	flow, isBlock := " "+Flow(value), value.Shape == setting.Mapping && depth <= blockDepth
	if neighbour != nil && len(neighbour.Content) > 0 && valueOf(neighbour).Shape == value.Shape {
		isBlock = neighbour.Style&yaml.FlowStyle == 0
	} else {
		isBlock = isBlock || len(flow) > longestFlow
	}
	switch lines, ends := strings.CutSuffix(value.Text, "\n"); {
	case strings.Contains(lines, "\n"):
		header := map[bool]string{true: " |", false: " |-"}[ends]
		for line := range strings.SplitSeq(lines, "\n") {
			header += "\n" + (indent + "  ")[:min(len(line), 1)*(len(indent)+2)] + line
		}
		return []string{header, flow}
	case len(value.Items)+len(value.Entries) > 0 && isBlock:
		return []string{spellBlock(value, indent+"  ", depth), flow}
	case value.Shape == setting.Scalar:
		return []string{" " + spellScalar(value, false)}
	default:
		return []string{flow}
	}
}

// spellBlock starts each entry or item on a new line. An item stays on its line unless it holds a list.
func spellBlock(value *setting.Node, indent string, depth int) string {
	var text strings.Builder
	for _, entry := range value.Entries {
		text.WriteString("\n" + indent + spellScalar(entry.Key, true) + ":" + spellings(entry.Value, indent, depth+1, nil)[0])
	}
	for _, item := range value.Items {
		spelt := " " + Flow(item)
		if item.Shape == setting.Scalar {
			spelt = " " + spellScalar(item, false)
		} else if slices.ContainsFunc(item.Entries, func(e setting.Entry) bool { return e.Value.Shape == setting.List }) {
			spelt = spellBlock(item, indent+"  ", depth+1)[len(indent)+2:]
		}
		text.WriteString("\n" + indent + "-" + spelt)
	}
	return text.String()
}

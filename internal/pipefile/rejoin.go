package pipefile

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/weirstream/weir/setting"
)

// rejoin returns the content of a list or mapping. Where flow style cut a value at
// its commas, as in {x: round(f, 2)}, it reports that and puts the value together
// again, so that the pieces cause no further messages.
func (t *tree) rejoin(node *setting.Node, collection *yaml.Node) []*yaml.Node {
	// Among parameters, a key with no value is one that must be given.
	if collection.Style&yaml.FlowStyle == 0 || slices.Equal(t.sites[node].path(), []string{"params"}) {
		return collection.Content
	}
	inList, stride := collection.Kind == yaml.SequenceNode, 2
	if inList {
		stride = 1
	}
	var content []*yaml.Node
	for rest := collection.Content; len(rest) > 0; {
		content, rest = append(content, rest[:stride]...), rest[stride:]
		value := content[len(content)-1]
		if len(rest) == 0 || !mayBeCut(value, rest, inList) {
			continue
		}
		line, start := t.at(t.positionOf(value))
		end, balanced := valueEnd(line, start, inList)
		if !balanced || end <= start+len(value.Value) || !strings.HasPrefix(line[start:], value.Value) {
			continue
		}
		for past := t.position(value.Line, end); len(rest) > 0 && rest[0].Line == past.Line && rest[0].Column < past.Column; {
			rest = rest[stride:]
		}
		whole := *value
		whole.Value, whole.Tag = line[start:end], "!!str"
		content[len(content)-1] = &whole

		piece := &setting.Node{Position: t.positionOf(value)}
		t.sites[piece] = t.sites[node]
		t.report(piece, fmt.Errorf("YAML splits this value at its comma; write: %s", mendedLine(line, start, end, whole.Value)))
	}
	return content
}

// mayBeCut reports whether value is bare, and leaves something open or is followed
// by a key that has no value.
func mayBeCut(value *yaml.Node, rest []*yaml.Node, inList bool) bool {
	if value.Kind != yaml.ScalarNode || value.Style != 0 || value.Value == "" {
		return false
	}
	text := value.Value
	return strings.Count(text, "(") > strings.Count(text, ")") ||
		strings.Count(text, "'")%2 == 1 || strings.Count(text, `"`)%2 == 1 ||
		!inList && rest[1].Value == "" && rest[1].ShortTag() == nullTag
}

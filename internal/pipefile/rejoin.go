package pipefile

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/weirstream/weir/setting"
)

// rejoin returns the content of a list or mapping. Where flow style cut a value at
// its commas, as in {x: round(f, 2)}, it notes that and puts the value together
// again, so that the pieces cause no further messages.
func (t *tree) rejoin(node *setting.Node, collection *yaml.Node) []*yaml.Node {
	// Among parameters, a key with no value is one that must be given.
	if collection.Style&yaml.FlowStyle == 0 || isParams(t.sites[node].path()) {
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
		t.cuts[value.Line] = append(t.cuts[value.Line], cut{piece, start, end})
	}
	return content
}

func isParams(path []string) bool {
	return len(path) == 1 && path[0] == "params" || len(path) == 3 && path[0] == "composites" && path[2] == "params"
}

// cut is a value that YAML split, by its bytes in a line.
type cut struct {
	node       *setting.Node
	start, end int
}

// reportCuts shows each line that has cuts once, with all of them mended.
func (t *tree) reportCuts() {
	for number, cuts := range t.cuts {
		slices.SortStableFunc(cuts, func(a, b cut) int { return a.start - b.start })
		line, mended, done := t.lines[number-1], "", 0
		for _, c := range cuts {
			if c.start >= done { // an alias repeats its anchor's cuts
				mended, done = mended+line[done:c.start]+quote(line[c.start:c.end]), c.end
			}
		}
		t.report(cuts[0].node, fmt.Errorf("YAML splits this value at its comma; write: %s", strings.TrimSpace(mended+line[done:])))
	}
}

// mayBeCut reports whether value is bare, and leaves something open or is followed
// by a key that has no value.
func mayBeCut(value *yaml.Node, rest []*yaml.Node, inList bool) bool {
	if value.Kind != yaml.ScalarNode || value.Style != 0 || value.Value == "" || value.Column > longestMend {
		return false
	}
	text := value.Value
	return strings.Count(text, "(") > strings.Count(text, ")") ||
		strings.Count(text, "'")%2 == 1 || strings.Count(text, `"`)%2 == 1 ||
		!inList && rest[1].Value == "" && rest[1].ShortTag() == nullTag
}

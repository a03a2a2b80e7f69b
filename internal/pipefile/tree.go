package pipefile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/weirstream/weir/setting"
)

// Limits on the tree once its aliases are expanded.
const (
	maxDepth = 64
	maxNodes = 200_000
	maxText  = 4 * MaxFileSize
)

const (
	nullTag  = "!!null"
	mergeTag = "!!merge"
)

// site is where a node stands in the tree, and how it was written.
type site struct {
	parent  *site // nil at the root
	name    string
	depth   int
	written *yaml.Node
}

func (s *site) child(name string) site { return site{parent: s, name: name, depth: s.depth + 1} }

func (s *site) path() []string {
	if s.parent == nil {
		return nil
	}
	return append(s.parent.path(), s.name)
}

// tree is a file's YAML as setting nodes, with aliases and merge keys expanded.
type tree struct {
	*source
	root     *setting.Node
	sites    map[*setting.Node]*site
	mistakes []*setting.Error

	cuts     map[int][]cut // by line
	textSize int
	tooLarge error
}

// parseTree fails for the mistakes that it cannot read past, and notes the others in the tree.
func parseTree(path, text string, kind fileKind) (*tree, error) {
	s, err := newSource(path, text)
	if err != nil {
		return nil, err
	}
	document, err := s.parse(kind)
	if err != nil {
		return nil, err
	}
	t := &tree{source: s, sites: map[*setting.Node]*site{}, cuts: map[int][]cut{}}
	t.root = t.convert(document, site{})
	t.reportCuts()
	return t, t.tooLarge
}

func (t *tree) report(node *setting.Node, err error) {
	t.mistakes = append(t.mistakes, &setting.Error{Node: node, Err: err})
}

func (t *tree) convert(written *yaml.Node, at site) *setting.Node {
	if written.Kind == yaml.AliasNode {
		written = written.Alias
	}
	at.written = written
	node := &setting.Node{Position: t.positionOf(written)}
	t.sites[node] = &at
	if !t.admit(&at) {
		return node
	}
	if written.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(written.Tag, "!!") {
		t.report(node, fmt.Errorf("YAML reads %s as a tag; put the value in quotes", written.Tag))
		node.Shape, node.Text = setting.Scalar, written.Tag
		return node
	}
	switch written.Kind {
	case yaml.SequenceNode:
		node.Shape = setting.List
		for i, item := range t.rejoin(node, written) {
			node.Items = append(node.Items, t.convert(item, at.child(strconv.Itoa(i))))
		}
	case yaml.MappingNode:
		node.Shape, node.Entries = setting.Mapping, t.entries(t.rejoin(node, written), &at)
	default:
		node.Text = written.Value
		node.Quoted = written.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
		if written.ShortTag() != nullTag {
			node.Shape = setting.Scalar
		}
	}
	return node
}

// admit counts a node against the limits, which also end an alias that contains itself.
func (t *tree) admit(at *site) bool {
	t.textSize += len(at.written.Value)
	switch {
	case t.tooLarge != nil:
	case at.depth > maxDepth:
		t.tooLarge = problemAt(t.positionOf(at.written),
			fmt.Errorf("values are nested more than %d deep, or an alias contains itself", maxDepth))
	case len(t.sites) > maxNodes || t.textSize > maxText:
		t.tooLarge = problemAt(t.positionOf(at.written),
			fmt.Errorf("with its aliases expanded, the file is past the limit of %d values or %d MiB", maxNodes, maxText>>20))
	}
	return t.tooLarge == nil
}

// entries converts a mapping's keys and values. Merged entries stand where the
// merge key does, and yield to the mapping's own and to those merged before.
func (t *tree) entries(content []*yaml.Node, at *site) []setting.Entry {
	var entries []setting.Entry
	own := map[string]*setting.Node{}
	for pair := range slices.Chunk(content, 2) {
		if pair[0].ShortTag() == mergeTag {
			entries = append(entries, t.merged(pair[1], at)...)
			continue
		}
		key := t.convert(pair[0], site{parent: at.parent, name: at.name, depth: at.depth + 1})
		first, twice := own[key.Text]
		switch {
		case key.Shape == setting.List || key.Shape == setting.Mapping:
			t.report(key, errors.New("YAML reads this as a list or mapping, which cannot be a key; put it in quotes"))
		case twice:
			t.report(key, fmt.Errorf("%q is given twice; the first is on line %d", key.Text, first.Position.Line))
		default:
			own[key.Text] = key
			entries = append(entries, setting.Entry{Key: key, Value: t.convert(pair[1], at.child(key.Text))})
		}
	}
	return slices.DeleteFunc(entries, func(entry setting.Entry) bool {
		if own[entry.Key.Text] == nil {
			own[entry.Key.Text] = entry.Key
		}
		return own[entry.Key.Text] != entry.Key
	})
}

func (t *tree) merged(value *yaml.Node, at *site) []setting.Entry {
	mappings := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		mappings = value.Content
	}
	var entries []setting.Entry
	for _, mapping := range mappings {
		node := t.convert(mapping, site{parent: at.parent, name: at.name, depth: at.depth + 1})
		if node.Shape != setting.Mapping {
			t.report(node, errors.New("only mappings can be merged with <<"))
		}
		entries = append(entries, node.Entries...)
	}
	return entries
}

// entryOf returns a mapping's entry for key, or the zero Entry.
func entryOf(mapping *setting.Node, key string) setting.Entry {
	for _, entry := range mapping.Entries {
		if entry.Key.Text == key {
			return entry
		}
	}
	return setting.Entry{}
}

package pipefile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/prototype"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/tuple/suggest"
)

// wiring is the settings that place an operator in the graph.
type wiring struct {
	Type string `weir:"type,required" doc:"The operator's type."`
	From links  `weir:"from" doc:"The streams that feed the operator."`
}

// CommonSettings describes the settings that every operator has.
func CommonSettings() []setting.Description {
	return slices.Concat(setting.Describe(wiring{}), setting.Describe(operator.Options{}))
}

func (b *body) node(entry setting.Entry) operator.Node {
	node := operator.Node{Name: entry.Key.Text}
	settings := entry.Value
	if settings.Shape != setting.Mapping {
		b.report(settings, errors.New("expected the operator's settings, such as type and from, as a mapping"))
		return node
	}
	original := b.prototype(settings)
	if original == nil {
		if from := entryOf(settings, "from").Value; from != nil && !b.decode(from, (*links)(&node.From)) {
			node.From = nil
		}
		return node
	}

	if used, ok := original.(composite); ok {
		arguments := used.newArguments()
		b.decodeSettings(&node, settings, arguments.Interface())
		node.Operator = b.use(used.definition, entry, b.bind(used.definition, arguments))
	} else {
		node.Operator = prototype.Copy(original, func(config ...any) { b.decodeSettings(&node, settings, config...) })
	}
	b.defined[node.Name] = operator.DefinitionOf(original)
	if node.Operator != nil {
		b.defined[node.Name] = operator.DefinitionOf(node.Operator)
	}
	if b.scope.usesFailed(settings) {
		node.Operator = nil
	}
	return node
}

// decodeSettings fills the node's links and options, and what config points to.
func (b *body) decodeSettings(node *operator.Node, settings *setting.Node, config ...any) {
	var wired wiring
	for _, mistake := range setting.DecodeShared(settings, b.scope.text, append([]any{&wired, &node.Options}, config...)...) {
		if b.tree.sites[mistake.Node] == nil { // a custom type made the node up
			mistake.Node = settings
		}
		b.mistakes = append(b.mistakes, mistake)
	}
	node.From = wired.From
}

// prototype returns the registry's value for the type that settings names, or nil.
func (b *body) prototype(settings *setting.Node) operator.Operator {
	typeNode := entryOf(settings, "type").Value
	if typeNode == nil {
		for _, entry := range settings.Entries {
			if _, near := suggest.Nearest(entry.Key.Text, []string{"type"}); near && entry.Value.Shape == setting.Scalar {
				if _, err := b.registry.Lookup(entry.Value.Text); err == nil {
					b.report(entry.Key, suggest.Unknown("setting", entry.Key.Text, []string{"type"}))
					return nil
				}
			}
		}
		b.report(settings, fmt.Errorf(`the setting "type" is required (one of %s)`, strings.Join(b.registry.Types(), ", ")))
		return nil
	}
	var typeName string
	if !b.decode(typeNode, &typeName) {
		return nil
	}
	original, err := b.registry.Lookup(typeName)
	if err != nil && b.incomplete {
		b.report(typeNode, errReported) // it may be in the file that could not be included
	} else if err != nil {
		b.report(typeNode, err)
	}
	return original
}

// links is the from setting.
type links []operator.Link

func (l *links) DecodeSetting(node *setting.Node, decode func(*setting.Node, any) error) error {
	if node.Shape != setting.Mapping {
		return l.add("", node, decode)
	}
	var errs []error
	for _, entry := range node.Entries {
		errs = append(errs, l.add(entry.Key.Text, entry.Value, decode))
	}
	return errors.Join(errs...)
}

func (*links) SettingForm() string {
	return "NAME, NAME.PORT, a list of these, or a mapping of input ports to any of those"
}

func (*links) SettingShapes() []any { return []any{[]string{}, map[string][]string{}} }

func (l *links) add(input string, node *setting.Node, decode func(*setting.Node, any) error) error {
	var streams []string
	if err := decode(node, &streams); err != nil {
		return err
	}
	for _, stream := range streams {
		*l = append(*l, operator.Link{Port: input, From: operator.Ref(stream)})
	}
	return nil
}

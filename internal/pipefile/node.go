package pipefile

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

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
	prototype := b.prototype(settings)
	if prototype == nil {
		if from := entryOf(settings, "from").Value; from != nil && !b.decode(from, (*links)(&node.From)) {
			node.From = nil
		}
		return node
	}

	if used, ok := prototype.(composite); ok {
		arguments := used.newArguments()
		b.decodeSettings(&node, settings, arguments)
		node.Operator = b.use(used.definition, entry, b.bind(used.definition, arguments))
	} else {
		config, result := copyOf(prototype)
		b.decodeSettings(&node, settings, config)
		node.Operator = result.Interface().(operator.Operator)
	}
	if b.scope.usesFailed(settings) {
		node.Operator = nil
	}
	return node
}

// decodeSettings fills the node's links and options, and what config points to.
func (b *body) decodeSettings(node *operator.Node, settings *setting.Node, config reflect.Value) {
	var wired wiring
	targets := []any{&wired, &node.Options}
	if config.Elem().Kind() == reflect.Struct {
		targets = append(targets, config.Interface())
	}
	for _, mistake := range setting.DecodeShared(settings, b.scope.text, targets...) {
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
	prototype, err := b.registry.Lookup(typeName)
	if err != nil && b.incomplete {
		b.report(typeNode, errReported) // it may be in the file that could not be included
	} else if err != nil {
		b.report(typeNode, err)
	}
	return prototype
}

// copyOf returns a pointer to a copy of prototype, and that copy in the form that
// prototype has: a value or a pointer.
func copyOf(prototype operator.Operator) (pointer, result reflect.Value) {
	original := reflect.ValueOf(prototype)
	pointer = reflect.New(reflect.Indirect(original).Type())
	pointer.Elem().Set(reflect.Indirect(original))
	if original.Kind() == reflect.Pointer {
		return pointer, pointer
	}
	return pointer, pointer.Elem()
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

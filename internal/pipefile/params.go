package pipefile

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/suggest"
)

var (
	paramName = regexp.MustCompile(`^[\pL_][\pL\pN_-]*$`)
	// A number with a leading zero is text, as it is in a data file.
	intDefault   = regexp.MustCompile(`^[-+]?(0|[1-9][0-9_]*)$`)
	floatDefault = regexp.MustCompile(`^[-+]?((0|[1-9][0-9_]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?$`)
)

// errReported is the error of using a parameter or a type whose own mistake was reported.
var errReported = errors.New("it depends on something that has a mistake")

// param is a value both as a setting takes it and as an expression does.
type param struct {
	text  string
	value *tuple.Vector // nil after a mistake
}

func textParam(text string) param {
	value := tuple.NewVector(tuple.String)
	value.AppendString(text)
	return param{text, value}
}

// scope is everything that ${…} can name.
type scope struct {
	capture *Capture
	dir     string
	params  map[string]param
}

func (s *scope) lookup(name string) (param, error) {
	if p, declared := s.params[name]; declared {
		if p.value == nil {
			return p, errReported
		}
		return p, nil
	}
	if name == "here" {
		return textParam(s.dir), nil
	}
	if variable, ok := strings.CutPrefix(name, "env:"); ok {
		text, err := s.capture.variable(variable)
		if err != nil {
			return param{}, err
		}
		return textParam(text), nil
	}
	return param{}, suggest.Unknown("parameter", name, append(slices.Sorted(maps.Keys(s.params)), "here"))
}

func (s *scope) text(name string) (string, error) {
	p, err := s.lookup(name)
	return p.text, err
}

func (s *scope) value(name string) (*tuple.Vector, bool) {
	p, err := s.lookup(name)
	return p.value, err == nil
}

// usesFailed reports whether anything under node names a parameter that has a mistake.
func (s *scope) usesFailed(node *setting.Node) bool {
	_, err := setting.Variables(func(name string) (string, error) {
		if p, declared := s.params[name]; declared && p.value == nil {
			return "", errReported
		}
		return "", nil // a secret's variable must not be read
	}).Fill(node.Text)
	return errors.Is(err, errReported) || slices.ContainsFunc(node.Items, s.usesFailed) ||
		slices.ContainsFunc(node.Entries, func(entry setting.Entry) bool { return s.usesFailed(entry.Value) })
}

// declareParams reads the pipeline's params section, and overrides its defaults with given.
func (b *body) declareParams(section *setting.Node, given map[string]string) {
	params := map[string]param{}
	for _, entry := range b.wellNamed(section) {
		p, err := b.newParam(entry, given)
		if params[entry.Key.Text] = p; err != nil {
			b.report(entry.Value, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if entryOf(section, name).Key == nil {
			b.report(section, fmt.Errorf("-p: %w", suggest.Unknown("parameter", name, slices.Sorted(maps.Keys(params)))))
		}
	}
	b.scope.params = params
}

// wellNamed returns the entries of a params section whose names will do, and reports the others.
func (b *body) wellNamed(section *setting.Node) (entries []setting.Entry) {
	for _, entry := range section.Entries {
		if name := entry.Key.Text; name == "here" || !paramName.MatchString(name) {
			b.report(entry.Key, fmt.Errorf("%q cannot name a parameter: use letters, digits, _ and -, and not here", name))
		} else {
			entries = append(entries, entry)
		}
	}
	return entries
}

var errManyValues = errors.New("a parameter's default is one value, not a list or mapping")

func isCollection(node *setting.Node) bool {
	return node.Shape == setting.List || node.Shape == setting.Mapping
}

func (b *body) newParam(entry setting.Entry, given map[string]string) (param, error) {
	name, standard := entry.Key.Text, entry.Value
	text, overridden := given[name]
	switch {
	case isCollection(standard):
		return param{}, errManyValues
	case overridden:
		p, err := typedParam(text, b.tree.typeOf(standard))
		if err != nil {
			err = fmt.Errorf("-p %s must have the type of the default, %s: %w", name, standard.Text, err)
		}
		return p, err
	case standard.Shape == setting.Null:
		return param{}, fmt.Errorf("this parameter has no default; give it with -p %s=VALUE", name)
	default:
		return b.defaultOf(standard)
	}
}

func (b *body) defaultOf(standard *setting.Node) (param, error) {
	text, err := setting.Variables(b.textInDefault).Fill(standard.Text)
	if err != nil {
		return param{}, errors.New(strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return typedParam(text, b.tree.typeOf(standard))
}

func (b *body) textInDefault(name string) (string, error) {
	if name != "here" && !strings.HasPrefix(name, "env:") {
		return "", fmt.Errorf("a default can use ${here} and ${env:NAME}, but not ${%s}", name)
	}
	return b.scope.text(name)
}

// typeOf is the type of a value as it is written.
func (t *tree) typeOf(value *setting.Node) tuple.Type {
	switch written := t.sites[value].written; {
	case written.Style != 0:
	case written.ShortTag() == "!!bool":
		return tuple.Bool
	case intDefault.MatchString(value.Text):
		return tuple.Int
	case floatDefault.MatchString(value.Text):
		return tuple.Float
	}
	return tuple.String
}

func typedParam(text string, t tuple.Type) (param, error) {
	value := tuple.NewVector(t)
	var target any
	switch t.Kind() {
	case tuple.KindBool:
		value.Bools = make([]bool, 1)
		target = &value.Bools[0]
	case tuple.KindInt:
		value.Ints = make([]int64, 1)
		target = &value.Ints[0]
	case tuple.KindFloat:
		value.Floats = make([]float64, 1)
		target = &value.Floats[0]
	default:
		return textParam(text), nil
	}
	// The text is parsed as a setting's would be, and through a variable so that it is not filled again.
	literal := func(string) (string, error) { return text, nil }
	if mistakes := setting.Decode(&setting.Node{Shape: setting.Scalar, Text: "${value}"}, literal, target); mistakes != nil {
		return param{}, mistakes[0].Err
	}
	return param{text, value}, nil
}

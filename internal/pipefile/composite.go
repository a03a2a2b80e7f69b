package pipefile

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/tuple"
)

// maxChildren ends composites that multiply.
const maxChildren = 10_000

// composite is one use of a definition. In a registry it has no graph yet.
type composite struct {
	*definition
	graph *operator.Graph
}

func (c composite) Define() operator.Definition { return c.Definition }

func (c composite) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	return operator.Plan{Composite: c.graph}, nil
}

// argument is the setting that gives a parameter its value.
type argument struct{ deferred }

func (*argument) SettingForm() string { return "one value" }

// newArguments returns a pointer to a config struct with an argument for each parameter,
// so that a use is decoded as any operator is.
func (d *definition) newArguments() reflect.Value {
	fields := make([]reflect.StructField, len(d.params))
	for i, entry := range d.params {
		tag := entry.Key.Text
		if entry.Value.Shape == setting.Null {
			tag += ",required"
		}
		fields[i] = reflect.StructField{Name: fmt.Sprint("P", i), Type: reflect.TypeFor[argument](), Tag: reflect.StructTag(`weir:"` + tag + `"`)}
	}
	return reflect.New(reflect.StructOf(fields))
}

// bind works out the arguments that a use gives, from the parameters of b.
func (b *body) bind(d *definition, arguments reflect.Value) map[string]param {
	given := map[string]param{}
	for i, entry := range d.params {
		node := arguments.Elem().Field(i).Interface().(argument).node
		if node == nil {
			continue
		}
		var text string
		if given[entry.Key.Text] = (param{}); !b.decode(node, &text) {
			continue
		}
		t := d.home.tree.typeOf(entry.Value)
		if entry.Value.Shape == setting.Null {
			t = b.typeOfArgument(node)
		}
		p, err := typedParam(text, t)
		if given[entry.Key.Text] = p; err != nil {
			b.report(node, err)
		}
	}
	return given
}

// typeOfArgument is the type of the parameter that it passes on, or else as it is written.
func (b *body) typeOfArgument(node *setting.Node) tuple.Type {
	name, opened := strings.CutPrefix(node.Text, "${")
	name, closed := strings.CutSuffix(name, "}")
	if value, known := b.scope.value(name); opened && closed && known {
		return value.Type
	}
	return b.tree.typeOf(node)
}

// use reads a definition's operators for the entry that uses it. It returns nil if it cannot.
func (b *body) use(d *definition, entry setting.Entry, given map[string]param) operator.Operator {
	at := entryOf(entry.Value, "type").Value
	if cycle := b.cycleTo(d); cycle != nil {
		b.report(at, fmt.Errorf("the composite contains itself: %s", strings.Join(cycle, " → ")))
		return nil
	}
	if b.unused && d.read {
		return composite{definition: d}
	}
	if !b.unused && !b.admit(d, at) {
		return nil
	}
	inner := d.newBody(b.qualified(entry.Key.Text), given)
	inner.outer, inner.unused, b.inner[entry.Key.Text] = b, b.unused, inner
	if graph := inner.compose(); !d.broken {
		return composite{d, graph}
	}
	return nil
}

// cycleTo returns the types from d back to d, if b is inside one of its uses.
func (b *body) cycleTo(d *definition) []string {
	cycle := []string{d.Type}
	for each := b; each != nil && each.definition != nil; each = each.outer {
		if cycle = append(cycle, each.definition.Type); each.definition == d {
			slices.Reverse(cycle)
			return cycle
		}
	}
	return nil
}

// admit counts a use's children against the limit, and reports the first use that is past it.
func (b *body) admit(d *definition, at *setting.Node) bool {
	if b.children > maxChildren {
		return false
	}
	if b.children += len(d.operators.Entries); b.children > maxChildren {
		b.report(at, fmt.Errorf("the pipeline's composites hold more than %d operators", maxChildren))
	}
	return b.children <= maxChildren
}

// newBody binds the parameters. A required one that is not given has no usable value.
func (d *definition) newBody(name string, given map[string]param) *body {
	b := &body{
		document: d.home.document, root: d.entry.Value, operators: d.operators, scope: scope{capture: d.home.capture, dir: d.home.scope.dir},
		mistakes: slices.Clone(d.yamlMistakes), name: name, definition: d,
	}
	params := map[string]param{}
	for _, entry := range d.params {
		var p param
		if _, isGiven := given[entry.Key.Text]; !isGiven && entry.Value.Shape == setting.Scalar {
			var err error
			if p, err = b.defaultOf(entry.Value); err != nil {
				b.report(entry.Value, err)
			}
		}
		params[entry.Key.Text] = p
	}
	maps.Copy(params, given)
	b.scope.params = params
	return b
}

// compose reads a composite's graph. It checks the links at the first use, since the
// planner never reaches a composite that is unused or whose input has a mistake.
func (b *body) compose() *operator.Graph {
	d := b.definition
	first := !d.read
	d.read = true
	graph := b.graph()
	graph.Outputs = d.outputs
	if !first || d.broken {
		return &graph
	}
	for _, problem := range plan.CheckWiring(b.name, d.Definition, graph) {
		if child, isChild := strings.CutPrefix(problem.Operator, b.name+"/"); isChild {
			b.locateSetting(problem, child)
		} else {
			b.locateOutputs(problem)
		}
		b.problems = append(b.problems, problem)
	}
	return &graph
}

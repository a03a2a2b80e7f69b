package expr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/sql/syntax"

	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/suggest"
)

// Compile checks an expression against scope. Its error is one or more [*Error].
func Compile(sql SQL, scope Scope) (*Program, error) { return CompileAs(sql, tuple.Type{}, scope) }

// CompileAs is [Compile] for a result of type want. It applies only the casts
// that a function's argument would get, such as date to timestamp and int to float.
func CompileAs(sql SQL, want tuple.Type, scope Scope) (*Program, error) {
	return Item{SQL: sql}.CompileAs(want, scope)
}

// CompileAs is [CompileAs] for an item that is one expression, in either of its forms.
func (item Item) CompileAs(want tuple.Type, scope Scope) (*Program, error) {
	b := newBinder(scope)
	tree, err := b.parse(item)
	if err != nil {
		b.add(err.Offset, err.Err)
		return nil, b.err()
	}
	return b.program(tree, want), b.err()
}

func (b *binder) parse(item Item) (*syntax.Expr, *syntax.Error) {
	if item.Program != nil {
		return b.leaf(item.Program.root), nil
	}
	return syntax.ParseExpr(string(b.scope.requote(item.SQL)))
}

// CompileTree is [CompileAs] for Weir's own SQL planner, which has parsed the expression and resolved its columns.
// The result may be an interval of months, and may fail for every row. A column of no type stands for a mistake
// that is known already; a tree that has one gives no program, and perhaps no error.
func CompileTree(tree *syntax.Expr, want tuple.Type, scope Scope) (*Program, error) {
	b := newBinder(scope)
	root := b.bind(tree)
	if root == nil {
		return nil, b.err()
	}
	if want.Kind() != 0 {
		var err error
		if root, err = coerce(root, want); err != nil {
			return nil, &Error{Offset: tree.Offset, Err: err}
		}
	}
	return newProgram(root), nil
}

// Named is a compiled item of a [List].
type Named struct {
	Name    string
	Program *Program
	Setting string // if set, a reject names this and not Name
}

// Field returns the column that the item makes.
func (n Named) Field() tuple.Field { return tuple.Field{Name: n.Name, Type: n.Program.Type()} }

// CompileList compiles every item of list and expands its stars. An item with
// no name is called after its column or field, or else after its text.
func CompileList(list List, scope Scope) ([]Named, error) { return newBinder(scope).list(list) }

// program binds a whole expression. It returns nil after a mistake.
func (b *binder) program(tree *syntax.Expr, want tuple.Type) *Program {
	root := b.bind(tree)
	if root == nil {
		return nil
	}
	var err error
	if want.Kind() != 0 {
		root, err = coerce(root, want)
	}
	if err == nil {
		err = root.certainFailure()
	}
	if err == nil && holdsMonths(root.typ) {
		err = errors.New("an interval of months or years has no fixed length, so it is no duration; add it to a timestamp")
	}
	if err != nil {
		b.add(0, err)
		return nil
	}
	return newProgram(root)
}

func (b *binder) list(list List) ([]Named, error) {
	var outputs []Named
	taken := map[string]bool{}
	for i, item := range list {
		if b.item = item.Name; item.Name == "" {
			b.item = strconv.Itoa(i)
		}
		selections, err := b.parseItem(item)
		if err != nil {
			b.add(err.Offset, err.Err)
			continue
		}
		for _, selected := range selections {
			for _, output := range b.selection(selected) {
				if taken[output.Name] {
					b.add(selected.Value.Offset, fmt.Errorf("two columns are named %q; rename one with as", output.Name))
				}
				taken[output.Name] = true
				outputs = append(outputs, output)
			}
		}
	}
	if err := b.err(); err != nil {
		return nil, err
	}
	return outputs, nil
}

func (b *binder) parseItem(item Item) ([]syntax.Item, *syntax.Error) {
	if item.Name == "" && item.Program == nil {
		return syntax.ParseList(string(b.scope.requote(item.SQL)))
	}
	tree, err := b.parse(item)
	return []syntax.Item{{Value: tree, Alias: item.Name}}, err
}

func (b *binder) selection(selected syntax.Item) []Named {
	if selected.Value.Kind == syntax.Star && selected.Alias == "" {
		outputs, err := b.star(selected.Value)
		if err != nil {
			b.add(selected.Value.Offset, err)
		}
		return outputs
	}
	program := b.program(selected.Value, tuple.Type{})
	if program == nil {
		return nil
	}
	name := selected.Text
	if selected.Alias != "" {
		name = selected.Alias
	} else if kind := selected.Value.Kind; kind == syntax.Name || kind == syntax.Field {
		name = program.root.name
	}
	return []Named{{Name: name, Program: program}}
}

// star expands *, a side's columns or a struct's fields.
func (b *binder) star(star *syntax.Expr) ([]Named, error) {
	if b.grouping != nil {
		return nil, errors.New("* cannot be selected from groups; list aggregates such as count(*) or first(x)")
	}
	values, err := b.scope.expand(star.Text)
	if err != nil {
		return nil, err
	}
	changes := cmp.Or(star.Changes, &syntax.StarChanges{})
	if changes.Replace != nil || changes.Rename != nil {
		return nil, errors.New("replace and rename are for an sql operator; in a map, use set and drop")
	}
	for _, excluded := range changes.Exclude {
		names := make([]string, len(values))
		for i, value := range values {
			names[i] = value.name
		}
		i, err := suggest.Find("column", excluded.Text, names)
		if err != nil {
			return nil, err
		}
		values = slices.DeleteFunc(values, func(value *node) bool { return value.name == names[i] })
	}
	outputs := make([]Named, len(values))
	for i, value := range values {
		outputs[i] = Named{Name: value.name, Program: newProgram(value)}
	}
	return outputs, nil
}

func joinTexts(nodes []*node) string {
	texts := make([]string, len(nodes))
	for i, n := range nodes {
		texts[i] = n.text
	}
	return strings.Join(texts, ", ")
}

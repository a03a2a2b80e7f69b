package expr

import (
	"errors"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/sql/syntax"

	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/tuple"
)

// OrderBy is the keys of a SQL ORDER BY in a config, such as "n desc nulls first, id".
type OrderBy string

// DecodeSetting implements [setting.Custom]. It takes one SQL list, or a list of keys.
func (o *OrderBy) DecodeSetting(node *setting.Node, decode func(*setting.Node, any) error) error {
	items := []*setting.Node{node}
	if node.Shape == setting.List {
		items = node.Items
	}
	keys := make([]string, len(items))
	for i, item := range items {
		if item.Shape == setting.Mapping {
			return &setting.Error{Node: item, Err: errors.New("expected keys such as `n desc, id`, but YAML reads this as a mapping")}
		}
		var key SQL
		if err := key.DecodeSetting(item, decode); err != nil {
			return err
		}
		keys[i] = string(key)
	}
	*o = OrderBy(strings.Join(keys, ", "))
	return nil
}

// SettingForm implements [setting.Custom].
func (*OrderBy) SettingForm() string {
	return "expressions, each with asc or desc and nulls first or last"
}

// SettingShapes implements [setting.Shaped].
func (*OrderBy) SettingShapes() []any { return []any{[]SQL{}} }

// Ordering is a compiled [OrderBy], the most significant key first.
type Ordering []OrderKey

// OrderKey is one key of an [Ordering]. Nulls come last in either direction, unless NullsFirst.
type OrderKey struct {
	Program                *Program
	Descending, NullsFirst bool
}

// CompileOrder checks the keys against scope. Its error is one or more [*Error].
func CompileOrder(order OrderBy, scope Scope) (Ordering, error) {
	b := newBinder(scope)
	keys, err := syntax.ParseOrder(string(scope.requote(SQL(order))))
	if err != nil {
		return nil, &Error{Offset: err.Offset, Err: err.Err}
	}
	ordering := b.ordering(keys)
	for i, key := range ordering {
		if key.Program != nil && key.Program.root.value != nil {
			b.add(keys[i].Value.Offset, errors.New("this key is the same for every row; name a column"))
		}
	}
	if err := b.err(); err != nil {
		return nil, err
	}
	return ordering, nil
}

func (b *binder) ordering(keys []syntax.OrderKey) (ordering Ordering) {
	for _, key := range keys {
		ordering = append(ordering, OrderKey{b.program(key.Value, tuple.Type{}), key.Descending, key.NullsFirst})
	}
	return ordering
}

// Reads returns the input columns that the keys read, in ascending order.
func (o Ordering) Reads() (columns []int) {
	for _, key := range o {
		columns = append(columns, key.Program.reads...)
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

// String returns a canonical text, which is equal for equal orderings.
func (o Ordering) String() string {
	keys := make([]string, len(o))
	for i, key := range o {
		if keys[i] = key.Program.String(); key.Descending {
			keys[i] += " desc"
		}
		if key.NullsFirst {
			keys[i] += " nulls first"
		}
	}
	return strings.Join(keys, ", ")
}

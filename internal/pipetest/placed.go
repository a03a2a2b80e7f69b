package pipetest

import (
	"errors"
	"maps"
	"slices"

	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/tuple/suggest"
)

// decoder is the func that a [setting.Custom] is given.
type decoder = func(node *setting.Node, target any) error

// placed is a value with where it was written. Its node is nil if it was not.
type placed[T any] struct {
	node  *setting.Node
	value T
}

func (p *placed[T]) DecodeSetting(node *setting.Node, decode decoder) error {
	p.node = node
	if raw, isRaw := any(&p.value).(**setting.Node); isRaw {
		*raw = node
		return nil
	}
	return decode(node, &p.value)
}

func (*placed[T]) SettingForm() string { return "a value" }

// named is a mapping whose values are placed at their keys.
type named[T any] map[string]placed[T]

func (n *named[T]) DecodeSetting(node *setting.Node, decode decoder) error {
	if node.Shape != setting.Mapping {
		return errors.New("expected a mapping by name")
	}
	*n = named[T]{}
	var errs []error
	for _, entry := range node.Entries {
		var each placed[T]
		errs = append(errs, each.DecodeSetting(entry.Value, decode))
		(*n)[entry.Key.Text] = placed[T]{entry.Key, each.value}
	}
	return errors.Join(errs...)
}

func (*named[T]) SettingForm() string { return "a mapping by name" }

func (n named[T]) inOrder() []string {
	return slices.SortedFunc(maps.Keys(n), func(a, b string) int { return comparePositions(n[a].node.Position, n[b].node.Position) })
}

func (n named[T]) over(shared named[T]) named[T] {
	all := named[T]{}
	maps.Copy(all, shared)
	maps.Copy(all, n)
	return all
}

func (n named[T]) values() map[string]T {
	values := map[string]T{}
	for name, each := range n {
		values[name] = each.value
	}
	return values
}

// checkNames reports the keys that are not among valid.
func (n named[T]) checkNames(what string, valid []string, found *mistakes) {
	for name, each := range n {
		if !slices.Contains(valid, name) {
			found.add(each.node, suggest.Unknown(what, name, valid))
		}
	}
}

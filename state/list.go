package state

import (
	"errors"
	"fmt"
	"iter"
	"reflect"

	"github.com/weirstream/weir/tuple"
)

// ListSpec declares a [List]. Its Spec goes into the operator's plan.
type ListSpec[V any] struct {
	Spec
	codec *tuple.Codec[savedItem[V]]
}

type savedItem[V any] struct{ Value V }

// DeclareList declares [Unkeyed] or [Broadcast] state that is a list of V, which
// is any type that a [tuple.Codec] takes as a field.
func DeclareList[V any](name string, scope Scope) (ListSpec[V], error) {
	if scope == Keyed {
		return ListSpec[V]{}, fmt.Errorf("state %q: keyed state is declared with DeclareMap", name)
	}
	codec, err := tuple.NewExactCodec[savedItem[V]]()
	if err != nil {
		return ListSpec[V]{}, fmt.Errorf("state %q: %w", name, err)
	}
	return ListSpec[V]{Spec{Name: name, Scope: scope, Schema: codec.Schema()}.byFieldName(), codec}, nil
}

// Open returns the list of one instance, with what was saved in it.
func (s ListSpec[V]) Open(store *Store) *List[V] {
	list := &List[V]{spec: s}
	store.Bind(s.Name, list)
	return list
}

// List is state that is a slice. When partitions are merged, their items are joined.
type List[V any] struct {
	Items []V
	spec  ListSpec[V]
}

// Save implements [Holder].
func (l *List[V]) Save() iter.Seq2[*tuple.Batch, error] {
	return func(yield func(*tuple.Batch, error) bool) {
		rows := tuple.NewBatch(l.spec.Schema)
		for _, item := range l.Items {
			if err := l.spec.codec.Append(rows, &savedItem[V]{item}); err != nil {
				yield(nil, err)
				return
			}
		}
		yield(rows, nil)
	}
}

// Load implements [Holder].
func (l *List[V]) Load(rows *tuple.Batch) error {
	for i := range rows.Len {
		var item savedItem[V]
		if err := l.spec.codec.Decode(rows.Row(i), &item); err != nil {
			return err
		}
		l.Items = append(l.Items, item.Value)
	}
	return nil
}

// Size implements [Holder].
func (l *List[V]) Size() int { return referredSize(reflect.ValueOf(l.Items)) }

// ValueSpec declares state that is a single V. Its Spec goes into the operator's plan.
type ValueSpec[V any] struct {
	Spec
	list ListSpec[V]
}

// DeclareValue declares one V. As [Unkeyed] state it suits an operator of one
// partition, since two partitions' values cannot be merged.
func DeclareValue[V any](name string, scope Scope) (ValueSpec[V], error) {
	list, err := DeclareList[V](name, scope)
	return ValueSpec[V]{list.Spec, list}, err
}

// Open returns the value of one instance: the one that was saved, or else zero.
func (s ValueSpec[V]) Open(store *Store) *V {
	holder := &single[V]{List[V]{spec: s.list}}
	store.Bind(s.Name, holder)
	if len(holder.Items) == 0 {
		holder.Items = make([]V, 1)
	}
	return &holder.Items[0]
}

type single[V any] struct{ List[V] }

func (s *single[V]) Load(rows *tuple.Batch) error {
	if len(s.Items)+rows.Len > 1 {
		return errors.New("the values of several partitions cannot be merged; run at the earlier parallelism")
	}
	return s.List.Load(rows)
}

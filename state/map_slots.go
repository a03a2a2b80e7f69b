package state

import (
	"reflect"
	"unsafe"

	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/tuple"
)

// slots is the column of a [Map]'s values. Each stays where it is, so that entries last.
type slots[V any] struct {
	statestore.Values[*slot[V]]
	codec *tuple.Codec[savedValue[V]]

	refers     bool // values may refer to other memory
	bytes      int
	unmeasured []*slot[V]
}

type slot[V any] struct {
	value      V
	referred   int
	unmeasured bool
	overruns   uint8 // timers that were set after the end of input, and lie past it
}

// at returns a slot that the caller may change.
func (c *slots[V]) at(id int32) *slot[V] {
	if c.Of[id] == nil {
		c.Of[id], c.bytes = new(slot[V]), c.bytes+int(unsafe.Sizeof(slot[V]{}))
	}
	s := c.Of[id]
	if c.refers && !s.unmeasured {
		s.unmeasured, c.unmeasured = true, append(c.unmeasured, s)
	}
	return s
}

func (c *slots[V]) free(id int32) {
	s := c.Of[id]
	c.Of[id], c.bytes, s.unmeasured = nil, c.bytes-int(unsafe.Sizeof(*s))-s.referred, false
}

func (c *slots[V]) Retain(ids []int32) error {
	for id, kept := 0, 0; id < len(c.Of); id++ {
		if kept < len(ids) && int(ids[kept]) == id {
			kept++
		} else if c.Of[id] != nil {
			c.free(int32(id))
		}
	}
	return c.Values.Retain(ids)
}

func (c *slots[V]) Size() int {
	for _, s := range c.unmeasured {
		if s.unmeasured {
			referred := referredSize(reflect.ValueOf(&s.value).Elem())
			c.bytes, s.referred, s.unmeasured = c.bytes+referred-s.referred, referred, false
		}
	}
	clear(c.unmeasured)
	c.unmeasured = c.unmeasured[:0]
	return c.Values.Size() + c.bytes
}

func (*slots[V]) Width() int { return 1 }

func (c *slots[V]) Save(ids []int32, to []*tuple.Vector) error {
	rows, saved := &tuple.Batch{Columns: to, Len: to[0].Len()}, new(savedValue[V])
	for _, id := range ids {
		saved.Value = c.Of[id].value
		if err := c.codec.Append(rows, saved); err != nil {
			return err
		}
	}
	return nil
}

func (c *slots[V]) Load(ids, rows []int32, from []*tuple.Vector) error {
	values := &tuple.Batch{Columns: from}
	for i, row := range rows {
		var saved savedValue[V]
		if err := c.codec.Decode(values.Row(int(row)), &saved); err != nil {
			return err
		}
		c.at(ids[i]).value = saved.Value
	}
	return nil
}

package jsonvalue

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/internal/names"
	"github.com/weirstream/weir/internal/format/internal/scalar"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/suggest"
)

// Keys holds the declared names against the keys of some objects. An object may leave a key
// out, so a mistake in a name shows only across many.
type Keys struct {
	rows    *RowDecoder
	batch   *tuple.Batch
	options format.DecodeOptions
	stream  error // the first mistake in a stream that has ended
}

// NewKeys takes declared columns with distinct names. They are the options' Schema, or their Fixed.
func NewKeys(declared []tuple.Field, options format.DecodeOptions) (*Keys, error) {
	schema, err := tuple.NewSchema(withAnyValues(declared)...)
	if err != nil {
		return nil, err
	}
	return &Keys{rows: NewRowDecoder(format.DecodeOptions{Schema: schema}, scalar.Calendar{}), batch: tuple.NewBatch(schema), options: options}, nil
}

// withAnyValues keeps the names in fields, so that no value stops an object from being read to its end.
func withAnyValues(fields []tuple.Field) []tuple.Field {
	fields = slices.Clone(fields)
	for i, field := range fields {
		switch t := field.Type; t.Kind() {
		case tuple.KindStruct:
			fields[i].Type, _ = tuple.StructOf(withAnyValues(t.Fields())...) // the names are those of a valid struct
		case tuple.KindList:
			if fields[i].Type = t.WithElement(withAnyValues([]tuple.Field{{Type: t.Element()}})[0].Type); t.IsMap() {
				fields[i].Type = tuple.MapOf(tuple.String, fields[i].Type.Value())
			}
		default:
			fields[i].Type = tuple.JSON
		}
	}
	return fields
}

// Add takes in an object.
func (k *Keys) Add(data []byte) {
	k.batch.Reset()
	k.rows.Append(k.batch, data)
}

// EndStream lets the next objects spell their keys in another letter case.
func (k *Keys) EndStream() {
	k.rows.object.each(func(o *object) {
		if k.stream == nil && !k.options.Inferred { // which gives each spelling a column
			k.stream = o.checkCase()
		}
		for _, key := range o.keys {
			key.inStream, key.stoodIn, key.gap = false, false, gap{}
		}
		o.start.gap = gap{}
	})
}

// Check returns the mistakes that the objects so far show.
func (k *Keys) Check() error {
	mistakes := []error{k.stream}
	k.rows.object.each(func(o *object) {
		if mistakes = append(mistakes, o.checkSpelling(k.options.Optional)); k.stream == nil && !k.options.Inferred {
			mistakes = append(mistakes, o.checkCase())
		}
	})
	return errors.Join(mistakes...)
}

// each visits o and the objects inside it.
func (o *object) each(visit func(*object)) {
	visit(o)
	for _, n := range o.fields {
		for n.element != nil {
			n = n.element
		}
		if n.object != nil {
			n.object.each(visit)
		}
	}
}

func (o *object) checkCase() error {
	for _, name := range slices.Sorted(maps.Keys(o.keys)) {
		if key := o.keys[name]; key.stoodIn && o.keys[o.fields[key.field].field.Name].inStream {
			return fmt.Errorf("the keys %q and %q differ only in case, and some objects have only the second; declare both, so that neither stands in for the other",
				o.fields[key.field].field.Name, name)
		}
	}
	return nil
}

func (o *object) checkSpelling(optional []string) error {
	met := make([]bool, len(o.fields))
	var others []string
	for name, key := range o.keys {
		if key.field < 0 {
			others = append(others, name)
		} else if key.met {
			met[key.field] = true
		}
	}
	slices.Sort(others)
	for i, n := range o.fields {
		if met[i] || n.parent.parent == nil && names.Has(optional, n.field.Name) {
			continue
		}
		if nearest, ok := suggest.Nearest(n.field.Name, others); ok {
			_, path := n.place()
			return fmt.Errorf("no object has the declared key %q; did you mean %q? If not, declare that one too", path, nearest)
		}
	}
	return nil
}

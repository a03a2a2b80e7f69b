package tuple

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"
	"unicode/utf8"
)

// conversion moves values of one Go type into and out of vectors.
type conversion struct {
	columnType Type
	nullable   bool // the Go type's zero value stands for null
	encode     func(v *Vector, value reflect.Value) error
	load       func(v *Vector, i int, value reflect.Value) error // row i is not null
}

var errNull = errors.New("is null; make the Go field a pointer to accept that")

func (c conversion) decode(v *Vector, i int, value reflect.Value) error {
	if !v.IsNull(i) {
		return c.load(v, i, value)
	}
	if !c.nullable {
		return errNull
	}
	value.SetZero()
	return nil
}

// nesting is where a Go type stands in the struct that a codec converts.
type nesting struct {
	levels int
	exact  bool // the codec is for state
}

func (n nesting) deeper() nesting { return nesting{n.levels + 1, n.exact} }

func conversionOf(goType reflect.Type, depth nesting) (conversion, error) {
	c, err := conversionByKind(goType, depth)
	c.nullable = c.nullable || depth.exact // in state, a null is a field that was added since
	return c, err
}

func conversionByKind(goType reflect.Type, depth nesting) (conversion, error) {
	if depth.levels > MaxDepth {
		return conversion{}, fmt.Errorf("%v contains itself, or is nested more than %d deep", goType, MaxDepth)
	}
	if exact, ok := exactConversion(goType); ok && depth.exact {
		return exact, nil
	}
	switch goType {
	case reflect.TypeFor[time.Time]():
		return conversion{Timestamp, false, encodeTime, loadAs[time.Time]}, nil
	case reflect.TypeFor[time.Duration]():
		return conversion{Duration, false, encodeAs[time.Duration], loadAs[time.Duration]}, nil
	case reflect.TypeFor[json.RawMessage]():
		return conversion{JSON, true, encodeJSON, loadBytes}, nil
	}
	switch zero := reflect.Zero(goType); {
	case goType.Kind() == reflect.Bool:
		return conversion{Bool, false, encodeBool, loadBool}, nil
	case zero.CanInt():
		return conversion{Int, false, encodeInt, loadInt}, nil
	case zero.CanUint():
		return conversion{Int, false, encodeUint, loadUint}, nil
	case zero.CanFloat():
		return conversion{Float, false, encodeFloat, loadFloat}, nil
	case goType.Kind() == reflect.String:
		return conversion{String, false, encodeString, loadString}, nil
	case goType.Kind() == reflect.Slice && goType.Elem().Kind() == reflect.Uint8:
		return conversion{Bytes, true, encodeBytes, loadBytes}, nil
	case goType.Kind() == reflect.Slice:
		return sliceConversion(goType, depth)
	case goType.Kind() == reflect.Map:
		return mapConversion(goType, depth)
	case goType.Kind() == reflect.Pointer:
		return pointerConversion(goType, depth)
	case goType.Kind() == reflect.Struct:
		return structConversion(goType, depth)
	default:
		return conversion{}, fmt.Errorf("no column type holds a Go %v", goType)
	}
}

func pointerConversion(goType reflect.Type, depth nesting) (conversion, error) {
	target, err := conversionOf(goType.Elem(), depth.deeper())
	encode := func(v *Vector, value reflect.Value) error {
		if value.IsNil() {
			v.AppendNull()
			return nil
		}
		return target.encode(v, value.Elem())
	}
	load := func(v *Vector, i int, value reflect.Value) error {
		value.Set(reflect.New(goType.Elem()))
		return target.load(v, i, value.Elem())
	}
	return conversion{target.columnType, true, encode, load}, err
}

func sliceConversion(goType reflect.Type, depth nesting) (conversion, error) {
	element, err := conversionOf(goType.Elem(), depth.deeper())
	encode := func(v *Vector, value reflect.Value) error {
		if depth.exact && value.IsNil() {
			v.AppendNull()
			return nil
		}
		for i := range value.Len() {
			if err := element.encode(v.Children[0], value.Index(i)); err != nil {
				return err
			}
		}
		v.EndList()
		return nil
	}
	load := func(v *Vector, i int, value reflect.Value) error {
		n := v.Offsets[i+1] - v.Offsets[i]
		value.Set(reflect.MakeSlice(goType, n, n))
		for k := range n {
			if err := element.decode(v.Children[0], v.Offsets[i]+k, value.Index(k)); err != nil {
				return err
			}
		}
		return nil
	}
	return conversion{ListOf(element.columnType), true, encode, load}, err
}

func mapConversion(goType reflect.Type, depth nesting) (conversion, error) {
	key, err := conversionOf(goType.Key(), depth.deeper())
	if err != nil {
		return conversion{}, err
	}
	element, err := conversionOf(goType.Elem(), depth.deeper())
	encode := func(v *Vector, value reflect.Value) error {
		if depth.exact && value.IsNil() {
			v.AppendNull()
			return nil
		}
		unsorted := NewVector(v.Type)
		for k, e := range value.Seq2() {
			if err := cmp.Or(key.encode(unsorted.Keys(), k), element.encode(unsorted.Values(), e)); err != nil {
				return err
			}
		}
		v.Children[0].AppendRows(unsorted.Children[0], unsorted.Keys().AppendSortedRows(nil, 0, value.Len()))
		return v.EndMap()
	}
	load := func(v *Vector, i int, value reflect.Value) error {
		value.Set(reflect.MakeMapWithSize(goType, v.Offsets[i+1]-v.Offsets[i]))
		for at := v.Offsets[i]; at < v.Offsets[i+1]; at++ {
			k, e := reflect.New(goType.Key()).Elem(), reflect.New(goType.Elem()).Elem()
			if err := cmp.Or(key.decode(v.Keys(), at, k), element.decode(v.Values(), at, e)); err != nil {
				return err
			}
			value.SetMapIndex(k, e)
		}
		return nil
	}
	return conversion{MapOf(key.columnType, element.columnType), true, encode, load}, err
}

func structConversion(goType reflect.Type, depth nesting) (conversion, error) {
	members, err := membersOf(goType, depth)
	if err != nil {
		return conversion{}, err
	}
	encode := func(v *Vector, value reflect.Value) error {
		for k, m := range members {
			if err := m.encode(v.Children[k], value.Field(m.index)); err != nil {
				return fmt.Errorf("field %q: %w", m.field.Name, err)
			}
		}
		return nil
	}
	load := func(v *Vector, i int, value reflect.Value) error {
		for _, m := range members {
			if err := m.decode(v.Children[v.Type.fieldIndex(m.field.Name)], i, value.Field(m.index)); err != nil {
				return fmt.Errorf("field %q: %w", m.field.Name, err)
			}
		}
		return nil
	}
	columnType, err := StructOf(fieldsOf(members)...)
	return conversion{columnType, false, encode, load}, err
}

func accessOf[T Scalar](v *Vector) access[T] {
	fitting, _ := accessByKind[v.Type.kind].(access[T])
	return fitting
}

func encodeAs[T Scalar](v *Vector, value reflect.Value) error {
	typed, _ := reflect.TypeAssert[T](value)
	accessOf[T](v).append(v, typed)
	return nil
}

func loadAs[T Scalar](v *Vector, i int, value reflect.Value) error {
	target, _ := reflect.TypeAssert[*T](value.Addr())
	*target = accessOf[T](v).get(v, i)
	return nil
}

func encodeTime(v *Vector, value reflect.Value) error {
	if t, _ := reflect.TypeAssert[time.Time](value); t.UTC().Year() < 1 || t.UTC().Year() > 9999 {
		return fmt.Errorf("%v is outside the years 1 to 9999", t)
	}
	return encodeAs[time.Time](v, value)
}

func encodeBool(v *Vector, value reflect.Value) error {
	v.Bools = append(v.Bools, value.Bool())
	return nil
}

func loadBool(v *Vector, i int, value reflect.Value) error {
	value.SetBool(v.Bools[i])
	return nil
}

func encodeInt(v *Vector, value reflect.Value) error {
	v.Ints = append(v.Ints, value.Int())
	return nil
}

func loadInt(v *Vector, i int, value reflect.Value) error {
	if value.OverflowInt(v.Ints[i]) {
		return fmt.Errorf("%d does not fit a Go %v", v.Ints[i], value.Type())
	}
	value.SetInt(v.Ints[i])
	return nil
}

func encodeUint(v *Vector, value reflect.Value) error {
	if value.Uint() > math.MaxInt64 {
		return fmt.Errorf("%d does not fit an int", value.Uint())
	}
	v.Ints = append(v.Ints, int64(value.Uint()))
	return nil
}

func loadUint(v *Vector, i int, value reflect.Value) error {
	if v.Ints[i] < 0 || value.OverflowUint(uint64(v.Ints[i])) {
		return fmt.Errorf("%d does not fit a Go %v", v.Ints[i], value.Type())
	}
	value.SetUint(uint64(v.Ints[i]))
	return nil
}

func encodeFloat(v *Vector, value reflect.Value) error {
	v.Floats = append(v.Floats, value.Float())
	return nil
}

func loadFloat(v *Vector, i int, value reflect.Value) error {
	value.SetFloat(v.FloatAt(i))
	return nil
}

func encodeString(v *Vector, value reflect.Value) error {
	if !utf8.ValidString(value.String()) {
		return errors.New("is not valid UTF-8; use a []byte field for other bytes")
	}
	v.AppendString(value.String())
	return nil
}

func loadString(v *Vector, i int, value reflect.Value) error {
	value.SetString(string(v.BytesAt(i)))
	return nil
}

func encodeBytes(v *Vector, value reflect.Value) error {
	v.AppendBytes(value.Bytes())
	return nil
}

func loadBytes(v *Vector, i int, value reflect.Value) error {
	value.SetBytes(bytes.Clone(v.BytesAt(i)))
	return nil
}

func encodeJSON(v *Vector, value reflect.Value) error {
	if value.Len() == 0 {
		v.AppendNull()
		return nil
	}
	compact := bytes.NewBuffer(v.Data)
	if err := json.Compact(compact, value.Bytes()); err != nil {
		return err
	}
	v.Data = compact.Bytes()
	v.EndJSON()
	return nil
}

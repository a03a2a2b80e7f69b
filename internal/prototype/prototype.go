// Package prototype makes an operator with settings of its own from a registry's value.
package prototype

import (
	"reflect"

	"github.com/weirstream/weir/operator"
)

// Copy returns a copy of an operator whose settings fill has set. Fill is given a pointer to
// the config struct, or nothing if the operator is no struct.
func Copy(original operator.Operator, fill func(config ...any)) operator.Operator {
	value := reflect.ValueOf(original)
	pointer := reflect.New(reflect.Indirect(value).Type())
	if pointer.Elem().Set(reflect.Indirect(value)); pointer.Elem().Kind() == reflect.Struct {
		fill(pointer.Interface())
	} else {
		fill()
	}
	if value.Kind() != reflect.Pointer {
		pointer = pointer.Elem()
	}
	return pointer.Interface().(operator.Operator)
}

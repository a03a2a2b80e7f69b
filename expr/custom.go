package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// Func is a user's own scalar function, made by [Func1], [Func2] or [Func3]. Its
// arguments and result may have the types of a field of a [tuple.Codec].
//
// A null argument gives null with no call, and so does a nil pointer as the result.
// An error rejects the row, and a panic fails the run. Partitions call it concurrently.
type Func struct {
	name      string
	types     []tuple.Type // of the result, and then of the arguments
	err       error        // about those types
	pure      bool
	newCaller func(*signature) rowFunc
}

// Func1 returns the function of one argument that expressions call by name.
func Func1[A, R any](name string, f func(A) (R, error)) Func {
	return newFunc(name, func(s *signature) rowFunc {
		out, a := newCursor[R](s), newCursor[A](s)
		return func(r *row) error {
			if err := a.read(r, 0); err != nil {
				return err
			}
			return out.into(r).put(f(a.Value))
		}
	})
}

// Func2 is [Func1] for two arguments.
func Func2[A, B, R any](name string, f func(A, B) (R, error)) Func {
	return newFunc(name, func(s *signature) rowFunc {
		out, a, b := newCursor[R](s), newCursor[A](s), newCursor[B](s)
		return func(r *row) error {
			if err := errors.Join(a.read(r, 0), b.read(r, 1)); err != nil {
				return err
			}
			return out.into(r).put(f(a.Value, b.Value))
		}
	})
}

// Func3 is [Func1] for three arguments. More can travel in a struct.
func Func3[A, B, C, R any](name string, f func(A, B, C) (R, error)) Func {
	return newFunc(name, func(s *signature) rowFunc {
		out, a, b, c := newCursor[R](s), newCursor[A](s), newCursor[B](s), newCursor[C](s)
		return func(r *row) error {
			if err := errors.Join(a.read(r, 0), b.read(r, 1), c.read(r, 2)); err != nil {
				return err
			}
			return out.into(r).put(f(a.Value, b.Value, c.Value))
		}
	})
}

// Pure returns the function with the promise that its result depends on its arguments
// alone. A call with constant arguments is then made once, by the check.
func (f Func) Pure() Func {
	f.pure = true
	return f
}

// FunctionName implements [operator.Function].
func (f Func) FunctionName() string { return f.name }

func (f Func) apply(args []*node) (*node, error) {
	if f.err != nil {
		return nil, fmt.Errorf("function %s: %w", f.name, f.err)
	}
	var params []param
	for _, t := range f.types[1:] {
		params = append(params, typed(t))
	}
	return define(f.name, "A user's function.", takes(params...).binds(typeName(f.types[0]), f.bind)).apply(args)
}

func (f Func) bind(name string, args []*node) (*node, error) {
	n := &node{typ: f.types[0], text: callText(name, args), args: args, impure: !f.pure}
	n.start = n.kernelStart(nullGivesNull, func() kernel {
		run := eachRow(f.newCaller(&signature{}))()
		return func(c *call) {
			defer func() {
				if cause := recover(); cause != nil {
					panic(fmt.Sprintf("%v, in the function %s", cause, name))
				}
			}()
			run(c)
		}
	})
	return fold(n), nil
}

// function returns the user's function of that name, scalar or not, or nil.
func (s Scope) function(name string) operator.Function {
	i := slices.IndexFunc(s.Functions, func(f operator.Function) bool { return f.FunctionName() == name })
	if i < 0 {
		return nil
	}
	return s.Functions[i]
}

// signature gathers the types of a Go func.
type signature struct {
	types []tuple.Type
	err   error
}

// newFunc makes a first caller only to learn its types. Each evaluator makes its own.
func newFunc(name string, newCaller func(*signature) rowFunc) Func {
	var s signature
	newCaller(&s)
	return Func{name: strings.ToLower(name), types: s.types, err: s.err, newCaller: newCaller}
}

// boxed lets a codec, which takes structs, convert a lone value.
type boxed[T any] struct{ Value T }

// goCursor converts the values of one argument, or of the result.
type goCursor[T any] struct {
	boxed[T]
	codec  *tuple.Codec[boxed[T]]
	column tuple.Batch
}

// newCursor adds T to the signature, and returns nil if no column type holds it.
func newCursor[T any](s *signature) *goCursor[T] {
	codec, err := tuple.NewCodec[boxed[T]]()
	if err != nil {
		s.err = err
		return nil
	}
	s.types = append(s.types, codec.Schema().Field(0).Type)
	return &goCursor[T]{codec: codec, column: tuple.Batch{Schema: codec.Schema(), Columns: make([]*tuple.Vector, 1)}}
}

// read sets Value to argument k.
func (c *goCursor[T]) read(r *row, k int) error {
	c.column.Columns[0], c.boxed = r.args[k], boxed[T]{}
	return c.codec.Decode(c.column.Row(r.i), &c.boxed)
}

// into aims the next put at the result of r.
func (c *goCursor[T]) into(r *row) *goCursor[T] {
	c.column.Columns[0], c.column.Len = r.out, r.i
	return c
}

func (c *goCursor[T]) put(value T, err error) error {
	if err != nil {
		return err
	}
	c.Value = value
	return c.codec.Append(&c.column, &c.boxed)
}

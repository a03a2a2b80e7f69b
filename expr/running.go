package expr

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/tuple"
)

// RunningCall is one use of a function over a key's earlier rows, such as lag.
type RunningCall struct {
	// Field is the column of its result, named after the call's text.
	Field tuple.Field
	// Args read the input's columns, and after them the results of earlier calls.
	Args []*Program
	// Saved is the type of one key's state.
	Saved tuple.Type
	New   func() Runner
}

// Arrivals says whose the rows of a batch are.
type Arrivals struct {
	IDs   []int32      // of each row's key
	First tuple.Bitmap // the rows at which their key starts afresh
}

// Runner is the state of one [RunningCall] for the keys with ids from 0 up.
type Runner interface {
	statestore.Column
	// Next takes in rows in order, and appends the result for each to out, which is empty.
	Next(rows Arrivals, args []*tuple.Vector, out *tuple.Vector, failed *Failures)
}

// CompileRunning is [CompileList] with the functions over earlier rows. Equal calls are
// shared. The outputs read the scope's columns, and after them one for each call.
func CompileRunning(list List, scope Scope) ([]Named, []RunningCall, error) {
	r := &running{input: scope.Schema, functions: maps.Clone(functionsByName())}
	for _, f := range r.definitions() {
		r.functions[f.names[0]] = f
	}
	b := newBinder(scope)
	b.running = r
	outputs, err := b.list(list)
	return outputs, r.calls, err
}

// running gathers the calls of a list. Where it is nil, they are mistakes.
type running struct {
	input     *tuple.Schema
	functions map[string]function // every built-in, with those that add to calls
	calls     []RunningCall
}

// runningBind is the [bindFunc] of a function over earlier rows.
type runningBind func(r *running, name string, args []*node) (*node, error)

func (r *running) definitions() []function {
	with := func(bind runningBind) bindFunc {
		return func(name string, args []*node) (*node, error) {
			if r == nil {
				return nil, fmt.Errorf("%s looks at a key's earlier rows, so it belongs in the select or set of a map; compute it in one first", name)
			}
			if slices.ContainsFunc(args, (*node).readsVariable) {
				return nil, fmt.Errorf("%s looks at earlier rows, so it cannot take a lambda's variable", name)
			}
			return bind(r, name, args)
		}
	}
	value := takes(anyValue)
	return []function{
		define("lag", "The value that many rows earlier (1 by default), or the default if there is no such row.",
			value.maybe(anInt, anyValue.named("default")).binds("value", with((*running).lag))),
		define("delta", "The value minus that of the row before.", value.binds("value", with((*running).delta))),
		define("changed", "Whether the row is the first, or its value is distinct from that of the row before.",
			value.binds("bool", with((*running).changed))),
		define("last_known", "The latest value that is not null.", value.binds("value", with(keeping(0)))),
		define("row_number", "The row's place among those of its key, from 1.", takes().binds("int", with((*running).count))),
		define("ewma", "The exponentially weighted mean: the first value, then alpha × value + (1 − alpha) × the mean so far.",
			takes(aFloat, aFloat.named("alpha")).binds("float", with((*running).ewma))),
		define("running_count", "How many values so far are neither null nor NaN.", value.binds("int", with((*running).count))),
		define("running_sum", "The sum so far. A row that would overflow it fails, and is left out.",
			takes(anInt).binds("int", with((*running).sum)), takes(aFloat).binds("float", with((*running).sum)),
			takes(aDecimal).binds("decimal", with((*running).sum)), takes(aDuration).binds("duration", with((*running).sum))),
		define("running_avg", "The mean so far.", takes(aFloat).binds("float", with((*running).average))),
		define("running_min", "The least value so far.", value.binds("value", with(keeping(-1)))),
		define("running_max", "The greatest value so far.", value.binds("value", with(keeping(1)))),
	}
}

// column returns the column of a call's result. The call is spelled with args, and
// evaluates inputs for each row.
func (r *running) column(name string, args, inputs []*node, result, saved tuple.Type, newRunner func() Runner) (*node, error) {
	text := callText(name, args)
	call := RunningCall{Field: tuple.Field{Name: text, Type: result}, Saved: saved, New: newRunner}
	for slices.Contains(r.input.Names(), call.Field.Name) {
		call.Field.Name += "_"
	}
	for _, input := range inputs {
		if err := input.certainFailure(); err != nil {
			return nil, err
		}
		call.Args = append(call.Args, newProgram(input))
	}
	i := slices.IndexFunc(r.calls, func(other RunningCall) bool { return other.Field.Equal(call.Field) })
	if i < 0 {
		i, r.calls = len(r.calls), append(r.calls, call)
	}
	column := columnNode(r.input.Len()+i, call.Field)
	column.text = text
	return column, nil
}

func (r *running) lag(name string, args []*node) (*node, error) {
	offset, inputs := int64(1), args[:1]
	if len(args) > 1 {
		constant := args[1].value
		if constant == nil || constant.IsNull(0) || constant.Ints[0] < 1 || constant.Ints[0] > MaxLag {
			return nil, fmt.Errorf("lag's second argument must be a constant from 1 to %d", MaxLag)
		}
		offset = constant.Ints[0]
	}
	if len(args) > 2 {
		var err error
		if inputs, err = unify([]*node{args[0], args[2]}); err != nil {
			return nil, err
		}
	}
	t := inputs[0].typ
	return r.column(name, args, inputs, t, tuple.ListOf(t), func() Runner { return &lagger{picker: newPicker(t, int(offset))} })
}

func (r *running) delta(_ string, args []*node) (*node, error) {
	before, err := r.lag("lag", args)
	if err != nil {
		return nil, err
	}
	return r.functions["-"].apply([]*node{args[0], before})
}

func (r *running) changed(_ string, args []*node) (*node, error) {
	before, lagErr := r.lag("lag", args)
	number, numberErr := r.count("row_number", nil)
	if err := errors.Join(lagErr, numberErr); err != nil {
		return nil, err
	}
	return rowNode("changed", tuple.Bool, []*node{args[0], before, number}, seesNulls, func(r *row) error {
		return r.putBool(r.int(2) == 1 || tuple.Compare(r.args[0], r.i, r.args[1], r.i) != 0)
	}), nil
}

// keeping binds a function that holds on to one value: the least, the latest or the
// greatest, for a sign of -1, 0 or 1.
func keeping(sign int) runningBind {
	return func(r *running, name string, args []*node) (*node, error) {
		t, inputs := args[0].typ, args
		if sign != 0 {
			inputs = without(math.IsNaN, args)
		}
		return r.column(name, args, inputs, t, t, func() Runner { return &keeper{newPicker(t, 1), sign} })
	}
}

func (r *running) count(name string, args []*node) (*node, error) {
	return r.column(name, args, without(math.IsNaN, args), tuple.Int, tuple.Int, func() Runner { return &counter{} })
}

func (r *running) ewma(name string, args []*node) (*node, error) {
	constant := args[1].value
	if constant == nil || constant.IsNull(0) || !(constant.Floats[0] > 0 && constant.Floats[0] <= 1) {
		return nil, errors.New("ewma's alpha must be a constant above 0 and at most 1")
	}
	alpha := constant.Floats[0]
	inputs := without(func(x float64) bool { return !isFinite(x) }, args)
	return r.column(name, args, inputs, tuple.Float, tuple.Float, folding(floatsOf, func(mean, x float64) (float64, error) {
		if !isFinite(mean) { // as checkpoint format 1 may have it
			return x, nil
		}
		return alpha*x + (1-alpha)*mean, nil
	}))
}

func (r *running) sum(name string, args []*node) (*node, error) {
	t := args[0].typ
	newRunner := folding(intsOf, addIntToTotal)
	switch t.Kind() {
	case tuple.KindFloat:
		newRunner = folding(floatsOf, func(total, x float64) (float64, error) { return total + x, nil })
	case tuple.KindDecimal:
		t, newRunner = decimalType(tuple.MaxPrecision, t.Scale()), folding(decimalsOf, addDecimalToTotal)
	}
	return r.column(name, args, without(math.IsNaN, args), t, t, newRunner)
}

func (r *running) average(_ string, args []*node) (*node, error) {
	total, err := r.sum("running_sum", args)
	if err != nil {
		return nil, err
	}
	count, err := r.count("running_count", args)
	if err != nil {
		return nil, err
	}
	return r.functions["/"].apply([]*node{total, count})
}

// without returns a call's first argument, with null for the floats that would spoil every later result.
func without(spoils func(float64) bool, args []*node) []*node {
	if len(args) == 0 || args[0].typ.Kind() != tuple.KindFloat {
		return args
	}
	return []*node{kernelNode(args[0].text, tuple.Float, args[:1], nullGivesNull, stateless(func(c *call) {
		c.out.Floats = append(c.out.Floats, c.args[0].Floats...)
		for i, x := range c.out.Floats {
			if !isFinite(x) && spoils(x) {
				c.nulls.Add(i)
			}
		}
	}))}
}

// readsVariable reports whether n has the variable of a lambda that lies around it.
func (n *node) readsVariable() bool { return n.readsVariableBesides(nil) }

func (n *node) readsVariableBesides(own []*node) bool {
	if n.isVariable {
		return !slices.Contains(own, n)
	}
	own = append(own, n.variables...)
	return slices.ContainsFunc(n.args, func(arg *node) bool { return arg.readsVariableBesides(own) })
}

package expr

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/sql/syntax"

	"github.com/weirstream/weir/tuple"
)

func lambdaDefinitions() []function {
	return []function{
		defineWithLambda("list_transform array_transform list_apply apply", "The expression's value for each element."),
		defineWithLambda("list_filter array_filter filter", "The elements for which the condition holds."),
	}
}

// defineWithLambda defines a function of a list and a lambda. A call that has both is bound by lambdaCall.
func defineWithLambda(names, doc string) function {
	return define(names, doc, takes(aList, param{name: "lambda x: expression"}).binds("list", nil))
}

// variable returns the innermost lambda's variable of that name, or nil.
func (b *binder) variable(name string) *node {
	for _, variable := range slices.Backward(b.variables) {
		if strings.EqualFold(variable.name, name) {
			return variable
		}
	}
	return nil
}

func (b *binder) lambdaCall(name string, s *syntax.Expr) (*node, error) {
	list, lambda, depth := b.bind(s.Args[0]), s.Args[1], len(b.variables)
	if list == nil {
		return nil, errReported
	}
	if list = asList(list); !isList(list) {
		return nil, fmt.Errorf("%s needs a list, but %s is %s", name, syntax.Abbreviate(list.text), list.typ)
	}
	variable := operation("#"+strconv.Itoa(depth+1), list.typ.Element(), nil, func([]step) step {
		return func(f *frame, _ tuple.Bitmap) *tuple.Vector { return f.variables[depth] }
	})
	variable.name, variable.isVariable = lambda.Text, true
	b.variables = append(b.variables, variable)
	body := b.bind(lambda.Args[0])
	b.variables = b.variables[:depth]
	if body == nil {
		return nil, errReported
	}
	result, filters := tuple.ListOf(body.typ), name == "list_filter"
	if filters {
		var err error
		if body, err = coerce(body, tuple.Bool); err != nil {
			return nil, err
		}
		result = list.typ
	}
	args, captured := []*node{list, body}, body.reads()
	return fold(&node{typ: result, text: callText(name, args), args: args, lazy: true, variable: variable, start: func(steps []step) step {
		l := &lambdaStep{filters: filters, list: steps[0], body: steps[1], captured: captured, out: tuple.NewVector(result)}
		return l.run
	}}), nil
}

// lambdaStep runs a lambda's body over a batch that has a row for each element.
type lambdaStep struct {
	filters    bool // the results choose elements, and do not replace them
	list, body step
	captured   []int // the columns that body reads
	out        *tuple.Vector

	inner    frame
	batch    tuple.Batch
	owners   []int32 // for each element, its list's row
	elements []int32
}

func (l *lambdaStep) run(f *frame, skip tuple.Bitmap) *tuple.Vector {
	lists := l.list(f, skip)
	l.owners, l.elements = l.owners[:0], l.elements[:0]
	for i := range f.batch.Len {
		for k := lists.Offsets[i]; k < lists.Offsets[i+1] && !skip.Has(i) && !lists.IsNull(i); k++ {
			l.owners, l.elements = append(l.owners, int32(i)), append(l.elements, int32(k))
		}
	}
	l.out.Reset()
	l.out.Nulls.Union(lists.Nulls)
	for done, most := 0, len(l.owners); done < len(l.owners); {
		to := done + l.fitting(f, l.owners[done:min(done+most, len(l.owners))])
		variable := l.spread(f, lists.Children[0], done, to)
		results := l.inner.attempt(l.body)
		if results == nil && to-done == 1 {
			panic(overflow{})
		} else if results == nil {
			most = (to - done + 3) / 4
			continue
		}
		l.collect(f, l.owners[done:to], variable, results)
		f.admit(l.out.Size())
		done = to
	}
	for l.out.Len() < f.batch.Len {
		l.out.EndList()
	}
	return l.out
}

// fitting returns for how many elements the values that the body captures can be copied at once.
func (l *lambdaStep) fitting(outer *frame, owners []int32) int {
	size, each := 0, 0
	for k, owner := range owners {
		if row := int(owner); k == 0 || owner != owners[k-1] {
			each = 0
			for _, column := range l.captured {
				each += outer.batch.Columns[column].RangeSize(row, row+1)
			}
			for _, variable := range outer.variables {
				each += variable.RangeSize(row, row+1)
			}
		}
		if size += each; size > stepBytes && k > 0 {
			return k
		}
	}
	return len(owners)
}

// collect adds the results for some elements to their lists, and ends the lists before those.
func (l *lambdaStep) collect(f *frame, owners []int32, variable, results *tuple.Vector) {
	for k, owner := range owners {
		for l.out.Len() < int(owner) {
			l.out.EndList()
		}
		if !l.filters {
			appendValue(l.out.Children[0], results, k)
		} else if results.Bools[k] && !results.IsNull(k) {
			appendValue(l.out.Children[0], variable, k)
		}
	}
	for k, err := range l.inner.failed.All() {
		f.failed.Add(int(owners[k]), err)
		l.out.Nulls.Add(int(owners[k]))
	}
}

// spread fills the inner frame with a range of the elements, and returns the lambda's own variable.
func (l *lambdaStep) spread(outer *frame, elements *tuple.Vector, from, to int) *tuple.Vector {
	if l.inner.batch == nil {
		l.inner.batch, l.inner.variables = &l.batch, make([]*tuple.Vector, len(outer.variables)+1)
		l.batch.Columns = make([]*tuple.Vector, len(outer.batch.Columns))
	}
	owners := l.owners[from:to]
	l.batch.Len, l.batch.Times = len(owners), l.batch.Times[:0]
	if len(outer.batch.Times) > 0 {
		tuple.Gather(&l.batch.Times, outer.batch.Times, owners)
	}
	for _, column := range l.captured {
		regather(&l.batch.Columns[column], outer.batch.Columns[column], owners)
	}
	for i, variable := range outer.variables {
		regather(&l.inner.variables[i], variable, owners)
	}
	return regather(&l.inner.variables[len(outer.variables)], elements, l.elements[from:to])
}

func regather(target **tuple.Vector, source *tuple.Vector, rows []int32) *tuple.Vector {
	if *target == nil {
		*target = tuple.NewVector(source.Type)
	}
	(*target).Reset()
	(*target).AppendRows(source, rows)
	return *target
}

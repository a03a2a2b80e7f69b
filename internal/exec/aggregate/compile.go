package aggregate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/window"
)

// compiled is an aggregate's expressions.
type compiled struct {
	library  agg.Library
	by       []expr.Named
	calls    []expr.AggregateCall
	grouped  *tuple.Schema // the window's bounds, the keys, then the result of each call
	selected []expr.Named  // over grouped
}

// compile reports its mistakes to tc.
func (a Aggregate) compile(tc *operator.Typecheck) compiled {
	scope := expr.ScopeOf(tc, tc.Inputs[0])
	var bounds []tuple.Field
	if a.Window != nil && !a.Window.IsPolicy() {
		bounds = []tuple.Field{{Name: "window_start", Type: tuple.Timestamp}, {Name: "window_end", Type: tuple.Timestamp}}
	}
	by, byErr := expr.CompileList(a.By, scope)
	for _, key := range by {
		if slices.ContainsFunc(bounds, func(bound tuple.Field) bool { return bound.Name == key.Name }) {
			by, byErr = nil, errors.Join(byErr, errTaken(key.Name))
		}
	}
	c := compiled{library: agg.LibraryOf(tc), by: by}
	selected, calls, grouped, err := expr.CompileGrouped(a.Select, by, bounds, c.library.Resolver(), scope)
	if tc.Report("by", byErr) {
		tc.Report("select", a.certainMistakes(err))
		return c
	}
	if tc.Report("select", err) {
		return c
	}
	c.calls, c.grouped = calls, grouped
	leading := grouped.Names()[:len(bounds)+len(by)]
	for _, item := range selected {
		// A key that select repeats, as SQL would have it, is in the output already.
		if at := slices.Index(leading, item.Name); at < 0 {
			c.selected = append(c.selected, item)
		} else if column, plain := item.Program.Column(); !plain || column != at {
			tc.Report("select", errTaken(item.Name))
		}
	}
	return c
}

func errTaken(name string) error {
	return &expr.Error{Item: name, Err: fmt.Errorf("the output already has a column %q; choose another name", name)}
}

// certainMistakes keeps those of select's mistakes that a broken by cannot have caused.
func (a Aggregate) certainMistakes(err error) error {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return nil
	}
	return errors.Join(slices.DeleteFunc(slices.Clone(joined.Unwrap()), func(err error) bool {
		mistake, ok := errors.AsType[*expr.Error](err)
		return !ok || mistake.UnknownColumn == "" || slices.ContainsFunc(a.By, func(key expr.Item) bool {
			return strings.Contains(strings.ToLower(key.Name+" "+string(key.SQL)), strings.ToLower(mistake.UnknownColumn))
		})
	})...)
}

// callNames returns the text of each call.
func (c compiled) callNames() []string { return c.grouped.Names()[c.grouped.Len()-len(c.calls):] }

// grouping says what saved groups are groups of.
func (c compiled) grouping(written *window.Spec, checked *window.Plan) string {
	parts := []string{"no window"}
	if checked != nil {
		parts[0] = "window " + checked.String()
	} else if written != nil {
		parts[0] = "window " + written.String()
	}
	for _, key := range c.by {
		parts = append(parts, "by "+key.Program.String())
	}
	return strings.Join(parts, "; ")
}

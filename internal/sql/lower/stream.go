package lower

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/facts"
	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/operator"
)

// stream is the output of a step, or an input of the query.
type stream struct {
	ref operator.Ref
	// names has the name of each logical column that it holds. Several may share one.
	names map[int]string
	// all has the names of all its columns, in lower case.
	all map[string]bool
	timing
}

// timing mirrors what the planner of operators will find, and adds how columns follow event time.
type timing struct {
	timed, watermarked, endless bool
	// hasNanos says that times may be finer than the event time's microseconds.
	hasNanos bool
	isSorted bool
	// changing says that rows may be deleted. Order is one that endless rows are not put in, but are to be shown or limited in.
	changing bool
	order    []syntax.OrderKey
	// lostAt names what has left endless rows without a watermark, if they had one.
	lostAt string

	times map[int]*facts.Time
	// exact has expressions whose time is not to be worked out from their columns'.
	exact []timedExpr
}

type timedExpr struct {
	value *logical.Expr
	time  *facts.Time
}

// untimed returns the timing of rows that have lost their event time.
func (t timing) untimed() timing {
	return timing{endless: t.endless, changing: t.changing, lostAt: t.lostAt}
}

// moved returns the timing once event times have changed.
func (t timing) moved(change func(*facts.Time) *facts.Time) timing {
	times := map[int]*facts.Time{}
	for id, time := range t.times {
		times[id] = change(time)
	}
	t.times, t.exact, t.isSorted, t.order = times, nil, false, nil
	return t
}

func (t timing) copied() timing {
	copied := t.moved(func(time *facts.Time) *facts.Time { return time })
	copied.exact, copied.isSorted, copied.order = t.exact, t.isSorted, t.order
	return copied
}

func newStream(t timing, reserved ...string) *stream {
	s := &stream{names: map[int]string{}, all: map[string]bool{}, timing: t}
	for _, name := range reserved {
		s.all[name] = true
	}
	return s
}

// then returns the stream that a step gives which passes on all columns.
func (s *stream) then(ref operator.Ref) *stream {
	return &stream{ref, maps.Clone(s.names), maps.Clone(s.all), s.copied()}
}

// add gives a column a name that is like the one wanted, and returns it.
func (s *stream) add(id int, wanted string) string {
	name := cmp.Or(wanted, "column")
	for n := 2; s.all[strings.ToLower(name)]; n++ {
		name = wanted + "_" + strconv.Itoa(n)
	}
	s.names[id], s.all[strings.ToLower(name)] = name, true
	return name
}

// held returns those of some columns that the stream has.
func (s *stream) held(columns logical.Set) []logical.Column {
	return slices.DeleteFunc(columns.Sorted(), func(c logical.Column) bool { return s.names[c.ID] == "" })
}

// sql spells an expression over the stream.
func (s *stream) sql(e *logical.Expr) string {
	return spell(e, s.all, func(id int) *logical.Expr { return syntax.New(syntax.Name, 0, s.names[id]) })
}

func (s *stream) spellOrder(keys []syntax.OrderKey) string {
	return syntax.PrintOrder(syntax.EachKey(keys, func(key *logical.Expr) *logical.Expr {
		return rename(key, s.all, func(id int) *logical.Expr { return syntax.New(syntax.Name, 0, s.names[id]) })
	}))
}

func spell(e *logical.Expr, taken map[string]bool, column func(id int) *logical.Expr) string {
	return rename(e, taken, column).String()
}

// rename replaces an expression's columns, and the variables of its lambdas whose names are taken.
func rename(e *logical.Expr, taken map[string]bool, column func(id int) *logical.Expr) *logical.Expr {
	free := func(variable string) string {
		for variable = strings.ToLower(variable); taken[variable]; {
			variable += "'"
		}
		return variable
	}
	var replace func(node *logical.Expr) *logical.Expr
	replace = func(node *logical.Expr) *logical.Expr {
		switch {
		case node.Kind == syntax.Column && node.Type.IsVacant() && node != e:
			return logical.Null // whatever type it has been given on the way
		case node.Kind == syntax.Column:
			return column(node.ID)
		case node.Kind == syntax.Name || node.Kind == syntax.Lambda:
			node = syntax.New(node.Kind, 0, free(node.Text), node.Args...)
		}
		return node.WithParts(replace)
	}
	return replace(e)
}

// as names an item of a list.
func as(sql, name string) string {
	if quoted := syntax.QuoteName(name); sql != quoted {
		return sql + " as " + quoted
	}
	return sql
}

// qualified is a column's name where those of several tables meet.
func qualified(c logical.Column) string { return strings.TrimPrefix(c.Table+"."+c.Name, ".") }

// atLeastOne gives a list of columns that nothing reads a column, as every stream needs.
func atLeastOne(items []any) []any {
	if len(items) == 0 {
		return []any{"true as present"}
	}
	return items
}

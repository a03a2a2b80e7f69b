package bind

import (
	"cmp"
	"math"
	"math/big"
	"slices"

	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/window"
)

// function binds a table function. One that is an operator has been made an input.
func (b *binder) function(f *syntax.Function, env environment) relation {
	if f.Ordinal && f.Name != "unnest" {
		b.failf(f.Offset, "WITH ORDINALITY goes with unnest; use row_number() OVER ()")
	}
	if f.IsOperator() {
		port := slices.IndexFunc(b.inputs, func(input Input) bool { return slices.Contains(input.Calls, f) })
		return b.scan(port, f.Table(), cmp.Or(f.Alias.Name, f.Table()))
	}
	if len(f.Settings) > 0 {
		b.failf(f.Settings[0].Offset, "%s takes no named arguments", f.Name)
	}
	if f.Name == "range" || f.Name == "generate_series" || f.Name == "unnest" {
		return b.elements(f, env)
	}
	return b.windows(f, env)
}

// elements binds a function that gives the elements of lists.
func (b *binder) elements(f *syntax.Function, env environment) relation {
	s := b.newScope(relation{node: logical.Unit()}, env)
	lists := syntax.Each(f.Args, func(arg *syntax.Expr) *logical.Expr { return s.plain(arg, f.Name) })
	if f.Name != "unnest" {
		if series, ok := b.series(f.Name, lists); ok {
			return series
		}
		lists = []*logical.Expr{b.check(syntax.New(syntax.Call, f.Offset, f.Name, lists...), tuple.Type{})}
	}
	if len(lists) == 0 {
		b.failf(f.Offset, "unnest takes a list")
		return broken()
	}
	unnest, result := &logical.Unnest{}, relation{}
	for _, list := range lists {
		s.node, list = s.compute(list)
		element := b.elementOf(list, f.Offset)
		unnest.Lists, result.fields = append(unnest.Lists, element), append(result.fields, field{table: f.Name, name: f.Name, value: element.Ref()})
	}
	if f.Ordinal {
		unnest.Position = []logical.Column{b.NewColumn("ordinality", tuple.Int)}
		result.fields = append(result.fields, field{table: f.Name, name: "ordinality", value: unnest.Position[0].Ref()})
	}
	unnest.Unary, result.node = logical.Reading(s.node, f.Offset), unnest
	result.fields = numberRepeats(result.fields)
	return result
}

// elementOf defines the column that has a list's elements.
func (b *binder) elementOf(list *logical.Expr, offset int) logical.Definition {
	t := b.TypeOf(list)
	if list.Kind == syntax.Null || t.IsVacant() {
		t = tuple.ListOf(tuple.Int)
		list = logical.Cast(list, t)
	}
	element := logical.Definition{Column: b.NewColumn(logical.NameOf("unnest("+list.String()+")"), tuple.Type{}), Value: list}
	if t.Kind() == tuple.KindList {
		element.Type = t.Element()
	} else if t.Kind() != 0 {
		b.failf(offset, "unnest takes a list, not %s", t)
	}
	return element
}

// series binds a range of constant ints or times, which may be longer than a list can be.
func (b *binder) series(name string, args []*logical.Expr) (relation, bool) {
	if len(args) == 1 {
		args = []*logical.Expr{logical.Int(0), args[0]}
	}
	if len(args) == 2 {
		args = append(args, logical.Int(1))
	}
	if len(args) != 3 {
		return relation{}, false
	}
	first, measures := args[0], args
	if _, micros, ok := b.Interval(args[2]); ok {
		first = logical.Cast(first, tuple.Timestamp)
		measures = []*logical.Expr{logical.Call("epoch_us", first), logical.Call("epoch_us", logical.Cast(args[1], tuple.Timestamp)), logical.Int(micros)}
	}
	start, hasStart := b.Int(measures[0])
	stop, hasStop := b.Int(measures[1])
	step, hasStep := b.Int(measures[2])
	if months, _, _ := b.Interval(args[2]); !hasStart || !hasStop || !hasStep || step == 0 || months != 0 {
		return relation{}, false
	}
	count, rest := new(big.Int).QuoRem(new(big.Int).Sub(big.NewInt(stop), big.NewInt(start)), big.NewInt(step), new(big.Int))
	series := &logical.Series{Number: b.NewColumn(name, tuple.Int)}
	if !count.IsInt64() || count.Int64() == math.MaxInt64 {
		return relation{}, false
	} else if stop == start || stop > start == (step > 0) {
		if series.Count = count.Int64(); name == "generate_series" || rest.Sign() != 0 {
			series.Count++
		}
	}
	value := series.Number.Ref()
	if start != 0 || step != 1 || first != args[0] {
		value = logical.Fill("${1} + ${2} * ${3}", first, args[2], value)
	}
	return b.project(series, []field{{table: name, name: name, value: value}}), true
}

var windowUsages = map[string]string{
	"tumble": "tumble(table, time, size)", "hop": "hop(table, time, slide, size)", "session": "session(table, time, gap, key)",
}

// windows binds a function that adds window_start and window_end to a table.
func (b *binder) windows(f *syntax.Function, env environment) relation {
	if fits := map[string]bool{"tumble": len(f.Args) == 2, "hop": len(f.Args) == 3, "session": len(f.Args) >= 2}; !fits[f.Name] {
		b.failf(f.Offset, "it is written %s", windowUsages[f.Name])
		return broken()
	}
	result := b.from(f.Inputs[0], env)
	s := b.newScope(result, env)
	args := syntax.Each(f.Args, func(arg *syntax.Expr) (value *logical.Expr) {
		s.node, value = s.compute(s.plain(arg, f.Name))
		return value
	})
	time := b.check(args[0], tuple.Timestamp)
	start, end := b.NewColumn("window_start", tuple.Timestamp), b.NewColumn("window_end", tuple.Timestamp)
	windowed := &logical.Windowed{Unary: logical.Reading(s.node, f.Offset), Time: time, Start: start, End: end}
	switch result.node = windowed; f.Name {
	case "tumble":
		size := b.length(args[1], true)
		floor := logical.Fill("time_bucket(${2}, ${1}, timestamp '1970-01-01')", time, size)
		result.node = logical.Extend(logical.Extend(s.node, logical.Definition{Column: start, Value: floor}),
			logical.Definition{Column: end, Value: logical.Call("+", start.Ref(), size)})
	case "hop":
		_, windowed.Slide, _ = b.Interval(b.length(args[1], false))
		if _, windowed.Size, _ = b.Interval(b.length(args[2], false)); windowed.Slide > 0 && windowed.Size/windowed.Slide >= window.MaxOverlap {
			b.failf(f.Offset, "a row would fall in %d windows or more; start them less often", window.MaxOverlap)
		}
	default:
		_, windowed.Size, _ = b.Interval(b.length(args[1], false))
		windowed.Keys = args[2:]
	}
	result.fields = slices.DeleteFunc(slices.Clone(result.fields), func(f field) bool { return f.name == start.Name || f.name == end.Name })
	var table string
	if len(result.fields) > 0 {
		table = result.fields[0].table
	}
	result.fields = append(result.fields, field{table: table, name: start.Name, value: start.Ref()}, field{table: table, name: end.Name, value: end.Ref()})
	return result
}

// length checks the size of a window, and returns it as an interval.
func (b *binder) length(e *logical.Expr, mayBeMonths bool) *logical.Expr {
	switch months, micros, ok := b.Interval(e); {
	case isMistaken(e):
		return mistaken
	case !ok || months < 0 || micros < 0 || (months > 0) == (micros > 0):
		return b.failf(e.Offset, "a window's length is a constant interval of more than zero, such as INTERVAL 1 MINUTE")
	case months > 0 && !mayBeMonths:
		return b.failf(e.Offset, "months have no fixed length; write it in days")
	case b.TypeOf(e).Kind() == tuple.KindString:
		return logical.Cast(e, tuple.Duration)
	default:
		return e
	}
}

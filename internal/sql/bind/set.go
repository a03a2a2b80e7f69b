package bind

import (
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/tuple"
)

func (b *binder) setOperation(op *syntax.SetOperation, env environment) relation {
	var inputs []relation
	for _, body := range op.Inputs {
		inputs = append(inputs, b.body(body, env))
	}
	if op.ByName {
		alignByName(inputs)
	}
	for _, input := range inputs {
		if input.isBroken {
			return broken()
		} else if len(input.fields) != len(inputs[0].fields) {
			b.failf(op.Offset, "the queries of %s need as many columns each, but have %d and %d", strings.ToUpper(op.Operator), len(inputs[0].fields), len(input.fields))
			return broken()
		}
	}
	if op.Operator == "union" {
		result, _ := b.union(inputs, op.Offset)
		if !op.All {
			result, _ = b.distinct(result, nil, op.Offset)
		}
		return result
	}
	result := inputs[0]
	for _, other := range inputs[1:] {
		result = b.compareSets(op, result, other)
	}
	return result
}

// alignByName gives every input the columns of all, with nulls for those that it lacks.
func alignByName(inputs []relation) {
	var all relation
	for _, input := range inputs {
		for _, f := range input.fields {
			if i, _ := all.find("", f.name); i < 0 {
				all.fields = append(all.fields, field{name: f.name, value: logical.Null})
			}
		}
	}
	for k, input := range inputs {
		inputs[k].fields = slices.Clone(all.fields)
		for _, f := range input.fields {
			i, _ := all.find("", f.name)
			inputs[k].fields[i].value = f.value
		}
	}
}

// union has the rows of all inputs. A column whose types do not mix is text.
func (b *binder) union(inputs []relation, offset int) (relation, *logical.Union) {
	union := &logical.Union{Offset: offset}
	result := relation{node: union}
	for _, input := range inputs {
		union.Branches = append(union.Branches, logical.Branch{Input: input.node})
	}
	for i, first := range inputs[0].fields {
		common := tuple.Vacant
		for _, input := range inputs {
			var mixes bool
			if value := input.fields[i].value; isMistaken(value) || common.Kind() == 0 {
				common = tuple.Type{}
			} else if value.Kind == syntax.Null {
				continue
			} else if common, mixes = expr.CommonType(common, value.Type); !mixes {
				common = tuple.String
			}
		}
		if common.IsVacant() {
			result.fields = append(result.fields, field{name: first.name, value: logical.Null})
			continue
		}
		column := b.NewColumn(first.name, common)
		union.Output, result.fields = append(union.Output, column), append(result.fields, field{name: first.name, value: column.Ref()})
		for k, input := range inputs {
			union.Branches[k].Values = append(union.Branches[k].Values, b.CastTo(input.fields[i].value, common))
		}
	}
	return result, union
}

// compareSets binds INTERSECT and EXCEPT, by counting how often each side has a row.
func (b *binder) compareSets(op *syntax.SetOperation, left, right relation) relation {
	both, union := b.union([]relation{left, right}, op.Offset)
	isLeft := b.NewColumn("is left", tuple.Bool)
	union.Output = append(union.Output, isLeft)
	for i, side := range []*logical.Expr{logical.True, logical.False} {
		union.Branches[i].Values = append(union.Branches[i].Values, side)
	}
	result, _ := b.distinct(both, nil, op.Offset)
	groups := result.node.(*logical.Aggregate)
	for _, count := range []string{"count(*) filter (where ${1})", "count(*) filter (where not ${1})"} {
		call := logical.Fill(count, isLeft.Ref())
		groups.Calls = append(groups.Calls, logical.Definition{Column: b.NewColumn(call.String(), tuple.Int), Value: call})
	}
	times := "least(${1}, ${2})"
	if op.Operator == "except" {
		times = map[bool]string{true: "${1} - ${2}", false: "case when ${2} = 0 then 1 end"}[op.All]
	}
	copies := logical.Fill(times, groups.Calls[0].Ref(), groups.Calls[1].Ref())
	if result.node = logical.Where(groups, logical.Call(">", copies, logical.Int(0))); op.All {
		result.node = b.repeat(result.node, copies, op.Offset)
	}
	return result
}

// repeat gives each row some number of times. It takes two steps, since the length of a list is limited.
func (b *binder) repeat(node logical.Node, times *logical.Expr, offset int) logical.Node {
	step := logical.Int(expr.MaxRange)
	first := b.elementOf(logical.Fill("range(0, ${1}, ${2})", times, step), offset)
	second := b.elementOf(logical.Fill("range(least(${1} - ${3}, ${2}))", times, step, first.Ref()), offset)
	for _, list := range []logical.Definition{first, second} {
		node = &logical.Unnest{Unary: logical.Reading(node, offset), Lists: []logical.Definition{list}}
	}
	return node
}

// values binds rows that are written out, as a list for each column.
func (b *binder) values(v *syntax.Values, env environment) relation {
	s := b.newScope(relation{node: logical.Unit()}, env)
	unnest, fields := &logical.Unnest{}, []field(nil)
	for i := range v.Rows[0] {
		var cells []*logical.Expr
		for _, row := range v.Rows {
			var cell *logical.Expr
			s.node, cell = s.compute(s.plain(row[i], "VALUES"))
			cells = append(cells, cell)
		}
		f := field{name: "col" + strconv.Itoa(i), value: cells[0]}
		if len(cells) > 1 && slices.ContainsFunc(cells, func(cell *logical.Expr) bool { return cell.Kind != syntax.Null }) {
			element := b.elementOf(b.check(logical.Call("list_value", cells...), tuple.Type{}), v.Offset)
			element.Name = f.name
			unnest.Lists, f.value = append(unnest.Lists, element), element.Ref()
		}
		fields = append(fields, f)
	}
	if len(v.Rows) == 1 {
		return b.project(s.node, fields)
	} else if unnest.Lists == nil {
		return relation{node: b.repeat(s.node, logical.Int(int64(len(v.Rows))), v.Offset), fields: fields}
	}
	unnest.Unary = logical.Reading(s.node, v.Offset)
	return relation{node: unnest, fields: fields}
}

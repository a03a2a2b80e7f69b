package expr

import (
	"github.com/weirstream/weir/internal/facts"
	"github.com/weirstream/weir/tuple"
)

// Ranges returns some that the columns of every row lie in for which a condition is true.
func (p *Program) Ranges() facts.Ranges {
	op, operands := p.Op(), p.Operands()
	if op.Kind != OpCall || !p.root.clock.IsUTC() {
		return nil
	}
	between := func(value, least, greatest *Program) facts.Ranges {
		column, plain := value.Column()
		r := facts.Range{Column: column, Least: boundFor(value, least), Greatest: boundFor(value, greatest)}
		if !plain || r.Least == nil && r.Greatest == nil {
			return nil
		}
		return facts.Ranges{r}
	}
	switch op.Name {
	case "and":
		return operands[0].Ranges().And(operands[1].Ranges())
	case "or":
		return operands[0].Ranges().Or(operands[1].Ranges())
	case "<", "<=":
		return between(operands[0], nil, operands[1]).And(between(operands[1], operands[0], nil))
	case ">", ">=":
		return between(operands[0], operands[1], nil).And(between(operands[1], nil, operands[0]))
	case "=":
		return between(operands[0], operands[1], operands[1]).And(between(operands[1], operands[0], operands[0]))
	case "between":
		return between(operands[0], operands[1], operands[2])
	case "in":
		var either facts.Ranges
		for i, value := range operands[1:] {
			if i == 0 {
				either = between(operands[0], value, value)
			}
			either = either.Or(between(operands[0], value, value))
		}
		return either
	default:
		return nil
	}
}

// boundFor returns a constant in the type of a column, or nil. Such a cast keeps the order of values, so it loses no row.
func boundFor(column, bound *Program) *tuple.Vector {
	if bound == nil || !column.root.isColumn || column.root.isUntyped() || bound.root.value == nil {
		return nil
	}
	to, from := column.root.typ, bound.root.typ
	isNumber := func(t tuple.Type) bool { return t.Kind() == tuple.KindInt || t.Kind() == tuple.KindDecimal }
	isTime := func(t tuple.Type) bool { return t.Kind() == tuple.KindDate || t.Kind() == tuple.KindTimestamp }
	if !to.Equal(from) && (!isNumber(to) || !isNumber(from)) && (!isTime(to) || !isTime(from) && bound.root.literal != stringLiteral) {
		return nil
	}
	cast, err := castNode(bound.root, to, true)
	if err != nil || cast.value == nil || cast.value.IsNull(0) {
		return nil
	}
	return cast.value
}

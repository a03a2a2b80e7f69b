package logical

import (
	"cmp"
	"fmt"
	"hash/crc32"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/tuple"
)

// Context gives out the columns of one plan, and checks its expressions.
type Context struct {
	// Scope has the parameters and the user's functions.
	Scope   expr.Scope
	columns int
}

// NewColumn returns a column with an ID of its own.
func (c *Context) NewColumn(name string, t tuple.Type) Column {
	c.columns++
	return Column{ID: c.columns, Name: name, Type: t}
}

// Renew returns a column that differs from another only in its ID.
func (c *Context) Renew(column Column) Column {
	column.ID = c.NewColumn("", column.Type).ID
	return column
}

// Compile returns an expression's program, or nil if it has a mistake. The binder has reported those.
func (c *Context) Compile(e *Expr) *expr.Program {
	program, _ := expr.CompileTree(e, tuple.Type{}, c.Scope)
	return program
}

// TypeOf returns the zero type for an expression that has a mistake.
func (c *Context) TypeOf(e *Expr) tuple.Type {
	if program := c.Compile(e); program != nil {
		return program.Type()
	}
	return tuple.Type{}
}

// Define returns a new column that has an expression's values, and is named after it.
func (c *Context) Define(value *Expr) Definition {
	if value.Kind == syntax.Column {
		return Definition{c.Renew(ColumnOf(value)), value}
	}
	return Definition{c.NewColumn(NameOf(value.String()), c.TypeOf(value)), value}
}

// NameOf returns a name of bounded length for the column that some text defines.
func NameOf(text string) string {
	if short := syntax.Abbreviate(text); short != text {
		return fmt.Sprintf("%s%08x", short, crc32.ChecksumIEEE([]byte(text)))
	}
	return text
}

// Constant returns the value of an expression that is the same for every row, or nil.
func (c *Context) Constant(e *Expr) *tuple.Vector {
	if program := c.Compile(e); program != nil {
		value, _ := program.Constant()
		return value
	}
	return nil
}

// Int returns the value of a constant int that is not null.
func (c *Context) Int(e *Expr) (n int64, ok bool) {
	if value := c.Constant(e); value != nil && value.Type.Kind() == tuple.KindInt && !value.IsNull(0) {
		return value.Ints[0], true
	}
	return 0, false
}

// Interval returns the value of a constant interval, which may be written as text.
func (c *Context) Interval(e *Expr) (months, micros int64, ok bool) {
	if c.TypeOf(e).Kind() == tuple.KindString {
		e = Cast(e, tuple.Duration)
	}
	if program := c.Compile(e); program != nil {
		return program.Interval()
	}
	return 0, 0, false
}

// IsVolatile reports whether an expression may give another result each time.
func (c *Context) IsVolatile(e *Expr) bool {
	program := c.Compile(e)
	return program != nil && program.IsVolatile()
}

// CastTo returns an expression as a type that it may have already.
func (c *Context) CastTo(e *Expr, t tuple.Type) *Expr {
	if from := c.TypeOf(e); from.Equal(t) && from.IsVacant() == t.IsVacant() && e.Kind != syntax.Null || t.Kind() == 0 {
		return e
	}
	return Cast(e, t)
}

// NumberRows returns a node that adds each row's place in its partition, and that column.
func (c *Context) NumberRows(input Unary, partitionBy []*Expr, orderBy []syntax.OrderKey) (*Over, Column) {
	number := Definition{c.NewColumn("row_number()", tuple.Int), Call("row_number")}
	return &Over{input, partitionBy, orderBy, []Definition{number}}, number.Column
}

// FillEmpty is for an aggregate whose rows an outer join may lack. It gives new columns to the calls
// that are not null for no rows, and returns what defines their old ones after that join.
func (c *Context) FillEmpty(groups *Aggregate) (filled []Definition) {
	for i, call := range groups.Calls {
		if empty := groups.Empty[call.ID]; empty != nil {
			groups.Calls[i].Column = c.Renew(call.Column)
			filled = append(filled, Definition{call.Column, Call("coalesce", groups.Calls[i].Ref(), empty)})
		}
	}
	return filled
}

// LooksAhead reports whether the frame of a call of an [Over] ends some rows after the current one.
func (c *Context) LooksAhead(call Definition) bool {
	if call.Value.Over == nil {
		return false
	}
	f := call.Value.Over.Frame
	rows, _ := c.Int(cmp.Or(f.End.Distance, Null))
	return f.Unit == "rows" && f.End.Side == syntax.Following && rows > 0
}

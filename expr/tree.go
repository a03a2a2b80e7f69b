package expr

import (
	"errors"
	"slices"

	"github.com/weirstream/weir/internal/sql/syntax"

	"github.com/weirstream/weir/tuple"
)

// A [Program] is a tree. Its leaves are columns and constants, and every other program is an
// [Op] over operands. A planner looks at it with [Program.Op] and [Program.Operands], builds
// one with a [Builder], and gives it to an operator as [Item.Program].

// OpKind is the kind of a program's root.
type OpKind uint8

// The kinds.
const (
	OpColumn   OpKind = iota // see [Program.Column]
	OpConstant               // see [Program.Constant]
	OpCall                   // a function, an operator such as + or and, or a form such as case
	OpCast                   // to the program's type; the name is cast or try_cast
	OpField                  // of a struct, or a member of a json value
	OpStruct                 // with the fields of the program's type
)

// Op is what the root of a program does.
type Op struct {
	Kind OpKind
	Name string
}

var opKinds = map[syntax.Kind]OpKind{syntax.Call: OpCall, syntax.Cast: OpCast, syntax.Field: OpField, syntax.Struct: OpStruct}

// origin is the syntax that a node was bound from, and what the parts of that were bound to.
type origin struct {
	syntax *syntax.Expr
	bound  map[*syntax.Expr]*node
}

// Op returns the root's operation. The casts that an argument gets by itself are not shown.
func (p *Program) Op() Op {
	switch n := p.root; {
	case n.isColumn:
		return Op{OpColumn, n.name}
	case n.origin.syntax == nil:
		return Op{Kind: OpConstant}
	default:
		return Op{opKinds[n.origin.syntax.Kind], n.origin.syntax.Text}
	}
}

// Operands returns what the root works on. Those of a lambda are its largest parts that do not use its variable.
func (p *Program) Operands() (operands []*Program) {
	p.root.origin.replace(func(operand *node) *syntax.Expr {
		operands = append(operands, newProgram(operand))
		return &syntax.Expr{}
	})
	return operands
}

// replace returns the syntax with other operands.
func (o origin) replace(operand func(*node) *syntax.Expr) *syntax.Expr {
	if o.syntax == nil {
		return nil
	}
	args := slices.Clone(o.syntax.Args)
	for i, arg := range args {
		if n := o.bound[arg]; n != nil && !n.readsVariable() {
			args[i] = operand(n)
		} else {
			args[i] = origin{arg, o.bound}.replace(operand)
		}
	}
	return o.syntax.With(args...)
}

// Builder makes programs of others, and checks them as it would their SQL. After a mistake it
// returns nil, which it takes as an operand too, so that only [Builder.Err] need be looked at.
type Builder struct {
	scope Scope
	err   error
}

// NewBuilder returns a builder of programs over a scope's columns.
func NewBuilder(scope Scope) *Builder { return &Builder{scope: scope} }

// Err returns the mistakes so far.
func (b *Builder) Err() error { return b.err }

// Column returns column i of the scope.
func (b *Builder) Column(i int) *Program {
	column := i
	for side := range b.scope.Sides {
		if width := b.scope.Sides[side].Schema.Len(); column >= width {
			column -= width
		} else {
			return newProgram(b.scope.sideColumn(side, column))
		}
	}
	return newProgram(columnNode(i, b.scope.Schema.Field(i)))
}

// Parse returns the program of some fixed SQL, such as a literal.
func (b *Builder) Parse(sql SQL) *Program {
	program, err := Compile(sql, b.scope)
	b.err = errors.Join(b.err, err)
	return program
}

// Constant returns the program that gives the one value of a vector.
func (b *Builder) Constant(value *tuple.Vector) *Program { return newProgram(constantNode(value)) }

// Call applies a function or an operator. The operands of case are its conditions and results in turn, and then what else gives.
func (b *Builder) Call(name string, operands ...*Program) *Program {
	return b.apply(&syntax.Expr{Kind: syntax.Call, Text: name}, operands...)
}

// Cast returns a value as another type. With lenient it gives null where that fails.
func (b *Builder) Cast(value *Program, to tuple.Type, lenient bool) *Program {
	cast := &syntax.Expr{Kind: syntax.Cast, Text: "cast", Type: to}
	if lenient {
		cast.Text = "try_cast"
	}
	return b.apply(cast, value)
}

func (b *Builder) apply(s *syntax.Expr, operands ...*Program) *Program {
	if slices.Contains(operands, nil) {
		return nil
	}
	binder := newBinder(b.scope)
	for _, operand := range operands {
		s.Args = append(s.Args, binder.leaf(operand.root))
	}
	return b.bind(binder, s)
}

func (b *Builder) bind(binder *binder, s *syntax.Expr) *Program {
	root := binder.bind(s)
	if b.err = errors.Join(b.err, binder.err()); root == nil {
		return nil
	}
	return newProgram(root)
}

// Rewrite builds a program anew from its leaves up. Rule is given each part once its operands
// have been rewritten, and returns that part or what is to take its place.
func (b *Builder) Rewrite(p *Program, rule func(*Program) *Program) *Program {
	binder, failed := newBinder(b.scope), false
	rebuilt := p.root.origin.replace(func(operand *node) *syntax.Expr {
		if rewritten := b.Rewrite(newProgram(operand), rule); rewritten != nil {
			return binder.leaf(rewritten.root)
		}
		failed = true
		return binder.leaf(operand)
	})
	if rebuilt != nil && !failed {
		p = b.bind(binder, rebuilt)
	}
	if failed || p == nil {
		return nil
	}
	return rule(p)
}

package syntax

import (
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// String returns SQL that is parsed to the same tree, with a name for each [Column].
// A subquery is only hinted at.
func (e *Expr) String() string {
	var p printer
	p.expr(e, 0)
	return p.String()
}

// reservedWords are those that an expression takes for something other than a name.
var reservedWords = wordSet(`null true false not case and or when then else end as from select in is distinct interval array exists
	current_timestamp current_date at isnull notnull between like ilike similar escape with values lambda order filter over`)

// Keywords returns the words of queries and statements, for completion.
func Keywords() []string {
	return slices.Concat(slices.Collect(maps.Keys(reservedWords)), slices.Collect(maps.Keys(notAliases)),
		strings.Fields("create view replace drop copy insert describe explain partition exclude preceding following unbounded"))
}

// QuoteName returns a name as an expression has to spell it.
func QuoteName(name string) string {
	if first, _ := utf8.DecodeRuneInString(name); leadingWord(name) == name && (first == '_' || unicode.IsLetter(first)) && !reservedWords[strings.ToLower(name)] {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// PrintOrder returns the keys as they follow ORDER BY.
func PrintOrder(keys []OrderKey) string {
	var p printer
	p.order(keys)
	return p.String()
}

type printer struct{ strings.Builder }

func (p *printer) put(parts ...string) {
	for _, part := range parts {
		p.WriteString(part)
	}
}

func (p *printer) list(items []*Expr) {
	for i, item := range items {
		if i > 0 {
			p.put(", ")
		}
		p.expr(item, 0)
	}
}

// powerOf says how tightly an expression's own operator binds.
func powerOf(e *Expr) int {
	switch {
	case e.Kind == Number && e.Text[0] == '-', e.IsCall("-", "+", "~") && len(e.Args) == 1:
		return powerSign
	case e.Kind == Cast && e.Text == "literal", e.Kind == Number:
		return powerPostfix - 1
	case e.IsCall("not"):
		return powerNot
	case e.IsCall("is null", "is distinct from"):
		return powerIs
	case e.Kind == Call && infixPowers[e.Text] > 0:
		return infixPowers[e.Text]
	default:
		return powerPostfix
	}
}

// expr puts parentheses around what binds less tightly than least.
func (p *printer) expr(e *Expr, least int) {
	if powerOf(e) < least {
		p.put("(")
		defer p.put(")")
	}
	switch e.Kind {
	case Name, Column:
		for _, table := range e.Names {
			p.put(QuoteName(table), ".")
		}
		p.put(QuoteName(e.Text))
	case Number, Bool:
		p.put(e.Text)
	case String:
		p.put(Quote(e.Text))
	case Null:
		p.put("null")
	case Param:
		p.put("${", e.Text, "}")
	case Call:
		p.call(e)
	case Cast:
		p.cast(e)
	case Field:
		p.expr(e.Args[0], powerPostfix)
		p.put(".", QuoteName(e.Text))
	case Struct:
		p.structure(e)
	case Lambda:
		p.put("lambda ", QuoteName(e.Text))
		for ; e.Args[0].Kind == Lambda; e = e.Args[0] {
			p.put(", ", QuoteName(e.Args[0].Text))
		}
		p.put(": ")
		p.expr(e.Args[0], 0)
	case Star:
		if e.Text != "" {
			p.put(QuoteName(e.Text), ".")
		}
		p.put("*")
	default:
		p.put("(subquery)")
	}
}

func (p *printer) cast(e *Expr) {
	if e.Text == "literal" {
		if p.put(e.Names[0], " "); e.Args[0].Kind == String {
			p.expr(e.Args[0], 0)
		} else {
			p.expr(e.Args[0], powerPostfix+1)
		}
		return
	}
	p.put(e.Text, "(")
	p.expr(e.Args[0], 0)
	p.put(" as ", e.Type.String(), ")")
}

func (p *printer) structure(e *Expr) {
	p.put("{")
	for i, value := range e.Args {
		if i > 0 {
			p.put(", ")
		}
		p.put(QuoteName(e.Names[i]), ": ")
		p.expr(value, 0)
	}
	p.put("}")
}

func (p *printer) call(e *Expr) {
	power, args := powerOf(e), e.Args
	switch {
	case e.Text == "case":
		p.caseArms(args)
	case power == powerPostfix:
		p.function(e)
	case e.Text == "is null":
		p.expr(args[0], power+1)
		p.put(" is null")
	case e.Text == "in":
		p.expr(args[0], power+1)
		p.put(" in (")
		p.list(args[1:])
		p.put(")")
	case len(args) == 1:
		p.put(e.Text, " ")
		p.expr(args[0], power)
	default:
		if power == powerCompare || power == powerMatch || power == powerIs {
			p.expr(args[0], powerOther)
		} else {
			p.expr(args[0], power)
		}
		p.put(" ", e.Text, " ")
		if p.expr(args[1], power+1); len(args) == 3 {
			p.put(map[bool]string{true: " and ", false: " escape "}[e.Text == "between"])
			p.expr(args[2], power+1)
		}
	}
}

func (p *printer) caseArms(args []*Expr) {
	for p.put("case"); len(args) > 1; args = args[2:] {
		p.put(" when ")
		p.expr(args[0], 0)
		p.put(" then ")
		p.expr(args[1], 0)
	}
	if args[0].Kind != Null {
		p.put(" else ")
		p.expr(args[0], 0)
	}
	p.put(" end")
}

func (p *printer) function(e *Expr) {
	if p.put(e.Text, "("); e.Distinct {
		p.put("distinct ")
	}
	if p.list(e.Args); e.OrderBy != nil {
		p.put(" order by ")
		p.order(e.OrderBy)
	}
	if e.IgnoreNulls {
		p.put(" ignore nulls")
	}
	if p.put(")"); e.Filter != nil {
		p.put(" filter (where ")
		p.expr(e.Filter, 0)
		p.put(")")
	}
	if e.Over != nil {
		p.window(e.Over)
	}
}

func (p *printer) order(keys []OrderKey) {
	for i, key := range keys {
		if i > 0 {
			p.put(", ")
		}
		if p.expr(key.Value, 0); key.Descending {
			p.put(" desc")
		}
		if key.NullsFirst {
			p.put(" nulls first")
		}
	}
}

func (p *printer) window(w *Window) {
	var parts []string
	if w.Base != "" {
		parts = append(parts, QuoteName(w.Base))
	}
	if w.PartitionBy != nil {
		var keys printer
		keys.list(w.PartitionBy)
		parts = append(parts, "partition by "+keys.String())
	}
	if w.OrderBy != nil {
		parts = append(parts, "order by "+PrintOrder(w.OrderBy))
	}
	if f := w.Frame; f != nil {
		if parts = append(parts, f.Unit, "between", f.Start.String(), "and", f.End.String()); f.Exclude != "" {
			parts = append(parts, "exclude", f.Exclude)
		}
	}
	p.put(" over (", strings.Join(parts, " "), ")")
}

func (b FrameBound) String() string {
	var p printer
	switch {
	case b.Side == CurrentRow:
		return "current row"
	case b.Distance == nil:
		p.put("unbounded")
	default:
		p.expr(b.Distance, powerOther)
	}
	return p.String() + map[Side]string{Preceding: " preceding", Following: " following"}[b.Side]
}

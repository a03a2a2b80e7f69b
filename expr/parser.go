package expr

import (
	"strconv"
	"strings"
)

// Binding powers, loosest first, as in PostgreSQL and DuckDB.
const (
	powerOr = iota + 1
	powerAnd
	powerNot
	powerIs
	powerCompare
	powerMatch
	powerOther
	powerAdd
	powerMultiply
	powerExponent
	powerZone
	powerSign
	powerPostfix
)

var infixPowers = map[string]int{
	"or": powerOr, "and": powerAnd, "is": powerIs, "isnull": powerIs, "notnull": powerIs,
	"=": powerCompare, "==": powerCompare, "<>": powerCompare, "!=": powerCompare,
	"<": powerCompare, "<=": powerCompare, ">": powerCompare, ">=": powerCompare,
	"not": powerMatch, "in": powerMatch, "between": powerMatch, "like": powerMatch, "ilike": powerMatch, "similar": powerMatch,
	"||": powerOther, "->": powerOther, "->>": powerOther, "&": powerOther, "|": powerOther, "<<": powerOther, ">>": powerOther,
	"~": powerOther, "!~": powerOther, "~~": powerOther, "!~~": powerOther, "~~*": powerOther, "!~~*": powerOther,
	"^@": powerOther, "&&": powerOther,
	"+": powerAdd, "-": powerAdd, "*": powerMultiply, "/": powerMultiply, "//": powerMultiply, "%": powerMultiply,
	"^": powerExponent, "**": powerExponent, "at": powerZone,
	"::": powerPostfix, "[": powerPostfix, ".": powerPostfix,
}

// operatorFunctions gives the function behind each operator that is only another spelling.
var operatorFunctions = map[string]string{
	"==": "=", "!=": "<>", "^": "pow", "**": "pow", "->": "json_extract", "->>": "json_extract_string",
	"~": "regexp_full_match", "~~": "like", "~~*": "ilike", "^@": "starts_with", "&&": "list_has_any",
}

// parser is a Pratt parser. After its first error it sees only the end of the
// text, so that its methods unwind without checking.
type parser struct {
	sql    string
	tokens []token
	next   int
	depth  int
	err    *Error
}

func newParser(sql SQL) *parser {
	tokens, err := tokenize(string(sql))
	return &parser{sql: string(sql), tokens: tokens, err: err}
}

func parseExpression(sql SQL) (*syntax, *Error) {
	p := newParser(sql)
	tree := p.expression(0)
	if p.peek().kind != tokenEnd {
		p.expected("an operator or the end of the expression")
	}
	return tree, p.err
}

func parseSelections(sql SQL) ([]selection, *Error) {
	p := newParser(sql)
	var items []selection
	for {
		start := p.peek().offset
		item := selection{value: p.expression(0)}
		if p.err != nil {
			return nil, p.err
		}
		item.text = p.sql[start:p.tokens[p.next-1].end]
		if item.value.kind != syntaxStar && p.take("as") {
			item.alias = p.name()
		}
		items = append(items, item)
		if more := p.take(","); p.peek().kind == tokenEnd {
			return items, p.err
		} else if !more {
			p.expected(`an operator, "as" or a comma`)
		}
	}
}

func (p *parser) peek() token { return p.ahead(0) }

func (p *parser) ahead(n int) token {
	if p.err != nil {
		return token{}
	}
	return p.tokens[min(p.next+n, len(p.tokens)-1)]
}

func (p *parser) advance() token {
	t := p.peek()
	if t.kind != tokenEnd {
		p.next++
	}
	return t
}

// keyword returns a word in lower case or a symbol, and "" for any other token.
func (t token) keyword() string {
	if t.kind == tokenWord || t.kind == tokenSymbol {
		return strings.ToLower(t.text)
	}
	return ""
}

func (t token) isName() bool { return t.kind == tokenWord || t.kind == tokenQuotedName }

// take moves past the given keywords if they all come next.
func (p *parser) take(keywords ...string) bool {
	for i, keyword := range keywords {
		if p.ahead(i).keyword() != keyword {
			return false
		}
	}
	p.next += len(keywords)
	return true
}

func (p *parser) require(keywords ...string) {
	if !p.take(keywords...) {
		p.expected(strconv.Quote(strings.Join(keywords, " ")))
	}
}

func (p *parser) name() string {
	if !p.peek().isName() {
		p.expected("a name")
	}
	return p.advance().text
}

func (p *parser) expected(what string) {
	if t := p.peek(); t.kind == tokenEnd {
		p.failf(t.offset, "expected %s, but the expression ends", what)
	} else {
		p.failf(t.offset, "expected %s, but found %q", what, abbreviate(p.sql[t.offset:t.end]))
	}
}

func (p *parser) failf(offset int, format string, args ...any) {
	if p.err == nil {
		p.err = syntaxErrorf(offset, format, args...)
	}
}

func (p *parser) checkNesting(depth, offset int) {
	if depth > MaxNesting {
		p.failf(offset, "the expression is nested more than %d deep", MaxNesting)
	}
}

func (p *parser) build(kind syntaxKind, offset int, text string, args ...*syntax) *syntax {
	s := &syntax{kind: kind, offset: offset, text: text, args: args}
	for _, arg := range args {
		s.height = max(s.height, arg.height+1)
	}
	p.checkNesting(s.height, offset)
	return s
}

func (p *parser) call(offset int, name string, args ...*syntax) *syntax {
	return p.build(syntaxCall, offset, name, args...)
}

func (p *parser) negateIf(negated bool, s *syntax) *syntax {
	if negated {
		return p.call(s.offset, "not", s)
	}
	return s
}

// expression reads operators that bind more tightly than power.
func (p *parser) expression(power int) *syntax {
	p.depth++
	p.checkNesting(p.depth, p.peek().offset)
	left := p.operand()
	for infixPowers[p.peek().keyword()] > power {
		left = p.infix(left)
	}
	p.depth--
	return left
}

// separated calls item for each of a comma-separated list, up to and past closer.
func (p *parser) separated(closer string, item func()) {
	for p.err == nil && !p.take(closer) {
		item()
		if !p.take(",") && p.peek().keyword() != closer {
			p.expected("a comma or " + strconv.Quote(closer))
		}
	}
}

func (p *parser) expressions(closer string) (list []*syntax) {
	p.separated(closer, func() { list = append(list, p.expression(0)) })
	return list
}

func (p *parser) infix(left *syntax) *syntax {
	operator, offset := p.peek().keyword(), p.peek().offset
	power := infixPowers[operator]
	if power == powerMatch {
		negated := p.take("not")
		return p.negateIf(negated, p.match(left))
	}
	p.advance()
	switch operator {
	case "is":
		return p.is(offset, left)
	case "isnull", "notnull":
		return p.negateIf(operator == "notnull", p.call(offset, "is null", left))
	case "at":
		p.require("time", "zone")
		return p.call(offset, "timezone", p.expression(power), left)
	case "::":
		return p.cast(offset, "cast", left, p.typeName())
	case "[":
		return p.subscript(offset, left)
	case ".":
		return p.member(left)
	}
	negated := strings.HasPrefix(operator, "!~")
	if negated {
		operator = operator[1:]
	}
	if name, ok := operatorFunctions[operator]; ok {
		operator = name
	}
	result := p.negateIf(negated, p.call(offset, operator, left, p.expression(power)))
	if power == powerCompare && infixPowers[p.peek().keyword()] == powerCompare {
		p.failf(p.peek().offset, "comparisons cannot be chained; write a < b and b < c")
	}
	return result
}

func (p *parser) is(offset int, left *syntax) *syntax {
	negated := p.take("not")
	switch word := p.peek().keyword(); {
	case p.take("null"), p.take("unknown"):
		return p.negateIf(negated, p.call(offset, "is null", left))
	case p.take("true"), p.take("false"):
		return p.negateIf(!negated, p.call(offset, "is distinct from", left, p.build(syntaxBool, offset, word)))
	case p.take("distinct", "from"):
		return p.negateIf(negated, p.call(offset, "is distinct from", left, p.expression(powerIs)))
	}
	p.expected("null, true, false or distinct from")
	return left
}

func (p *parser) match(left *syntax) *syntax {
	switch word, offset := p.peek().keyword(), p.peek().offset; {
	case p.take("between"):
		low := p.expression(powerMatch)
		p.require("and")
		return p.call(offset, "between", left, low, p.expression(powerMatch))
	case p.take("in", "("):
		return p.call(offset, "in", append([]*syntax{left}, p.expressions(")")...)...)
	case p.take("in"):
		return p.call(offset, "contains", p.expression(powerMatch), left)
	case p.take("like"), p.take("ilike"):
		args := []*syntax{left, p.expression(powerMatch)}
		if p.take("escape") {
			args = append(args, p.expression(powerMatch))
		}
		return p.call(offset, word, args...)
	case p.take("similar", "to"):
		return p.call(offset, "regexp_full_match", left, p.expression(powerMatch))
	case p.take("null"):
		return p.call(offset, "is null", left)
	}
	p.expected("in, between, like, ilike or similar to")
	return left
}

func (p *parser) subscript(offset int, left *syntax) *syntax {
	from, to := p.build(syntaxNumber, offset, "1"), p.build(syntaxNumber, offset, "-1")
	if !p.take(":") {
		if from = p.expression(0); !p.take(":") {
			p.require("]")
			return p.call(offset, "list_extract", left, from)
		}
	}
	if !p.take("]") {
		to = p.expression(0)
		p.require("]")
	}
	return p.call(offset, "list_slice", left, from, to)
}

// member reads what follows a dot: a field, a star, or a call with left as its first argument.
func (p *parser) member(left *syntax) *syntax {
	offset := p.peek().offset
	if left.kind == syntaxName && p.take("*") {
		return p.star(left.offset, left.text)
	}
	name := p.name()
	if p.take("(") {
		return p.arguments(offset, strings.ToLower(name), left)
	}
	return p.build(syntaxField, offset, name, left)
}

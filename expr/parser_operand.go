package expr

import (
	"strings"

	"github.com/weirstream/weir/tuple"
)

// leafKinds has the tokens that are an operand by themselves.
var leafKinds = map[tokenKind]syntaxKind{tokenNumber: syntaxNumber, tokenString: syntaxString, tokenParam: syntaxParam, tokenQuotedName: syntaxName}

func (p *parser) operand() *syntax {
	t := p.peek()
	if kind, ok := leafKinds[t.kind]; ok {
		return p.build(kind, t.offset, p.advance().text)
	}
	switch {
	case t.kind == tokenWord:
		return p.word()
	case p.take("("):
		return p.closed(p.expression(0))
	case p.take("["):
		return p.call(t.offset, "list_value", p.expressions("]")...)
	case p.take("{"):
		return p.structFields(t.offset, ":", "}")
	case p.take("*"):
		return p.star(t.offset, "")
	case p.take("-"), p.take("+"), p.take("~"):
		operand := p.expression(powerSign)
		// The sign is part of a number, so that the least int can be written.
		if t.text == "-" && operand.kind == syntaxNumber && operand.text[0] != '-' {
			return p.build(syntaxNumber, t.offset, "-"+operand.text)
		}
		return p.call(t.offset, t.text, operand)
	}
	p.expected("a value")
	return p.build(syntaxNull, t.offset, "")
}

// word reads an operand that starts with a word. Few words are reserved, since
// columns are named by whoever made the data.
func (p *parser) word() *syntax {
	t, following := p.peek(), p.ahead(1)
	word := t.keyword()
	if _, isType := typeNames[word]; isType && word != "interval" && following.kind == tokenString {
		target := p.typeName()
		return p.cast(t.offset, "literal", p.operand(), target)
	}
	p.advance()
	switch word {
	case "null":
		return p.build(syntaxNull, t.offset, "")
	case "true", "false":
		return p.build(syntaxBool, t.offset, word)
	case "not":
		return p.call(t.offset, "not", p.expression(powerNot))
	case "case":
		return p.caseArms(t.offset)
	case "and", "or", "when", "then", "else", "as", "from", "select", "in", "is", "distinct":
		p.failf(t.offset, `expected a value, but found the keyword %s; a column of that name is written "%[1]s"`, t.text)
	case "interval":
		if following.kind == tokenString || following.kind == tokenNumber || following.kind == tokenParam || following.keyword() == "(" {
			return p.interval(t.offset)
		}
	case "array":
		if p.take("[") {
			return p.call(t.offset, "list_value", p.expressions("]")...)
		}
	case "current_timestamp", "current_date":
		if following.keyword() != "(" {
			return p.call(t.offset, word)
		}
	}
	if p.take("(") {
		return p.function(t.offset, word)
	}
	return p.build(syntaxName, t.offset, t.text)
}

func (p *parser) star(offset int, qualifier string) *syntax {
	star := p.build(syntaxStar, offset, qualifier)
	exclude := func() { star.names = append(star.names, p.name()) }
	if p.take("exclude", "(") {
		p.separated(")", exclude)
	} else if p.take("exclude") {
		exclude()
	}
	return star
}

// caseArms gives case(condition, value, …, otherwise).
func (p *parser) caseArms(offset int) *syntax {
	var subject *syntax
	if p.peek().keyword() != "when" {
		subject = p.expression(0)
	}
	var args []*syntax
	p.require("when")
	for more := true; more; more = p.take("when") {
		condition := p.expression(0)
		if subject != nil {
			condition = p.call(condition.offset, "=", subject, condition)
		}
		p.require("then")
		args = append(args, condition, p.expression(0))
	}
	otherwise := p.build(syntaxNull, offset, "")
	if p.take("else") {
		otherwise = p.expression(0)
	}
	p.require("end")
	return p.call(offset, "case", append(args, otherwise)...)
}

func (p *parser) interval(offset int) *syntax {
	amount := p.operand()
	if unit, ok := intervalUnits[p.peek().keyword()]; ok {
		p.advance()
		return p.call(offset, "to_"+unit.plural, amount)
	}
	if amount.kind == syntaxNumber {
		p.expected("a unit such as second, minute or day")
	}
	return p.cast(offset, "literal", amount, tuple.Duration)
}

func (p *parser) structFields(offset int, separator, closer string) *syntax {
	var names []string
	var values []*syntax
	p.separated(closer, func() {
		if p.peek().kind == tokenString {
			names = append(names, p.advance().text)
		} else {
			names = append(names, p.name())
		}
		p.require(separator)
		values = append(values, p.expression(0))
	})
	s := p.build(syntaxStruct, offset, "", values...)
	s.names = names
	return s
}

func (p *parser) cast(offset int, how string, value *syntax, target tuple.Type) *syntax {
	s := p.build(syntaxCast, offset, how, value)
	s.target = target
	return s
}

// function reads a call after its opening parenthesis.
func (p *parser) function(offset int, name string) *syntax {
	switch name {
	case "cast", "try_cast":
		value := p.expression(0)
		p.require("as")
		return p.closed(p.cast(offset, name, value, p.typeName()))
	case "struct_pack":
		return p.structFields(offset, ":=", ")")
	case "extract":
		part := p.advance()
		p.require("from")
		return p.closed(p.call(offset, "date_part", p.build(syntaxString, part.offset, part.text), p.expression(0)))
	case "position":
		needle := p.expression(powerMatch)
		p.require("in")
		return p.closed(p.call(offset, "strpos", p.expression(0), needle))
	case "substring":
		return p.substring(offset)
	case "trim":
		return p.trim(offset)
	}
	return p.arguments(offset, name)
}

func (p *parser) closed(s *syntax) *syntax {
	p.require(")")
	return s
}

func (p *parser) substring(offset int) *syntax {
	args := []*syntax{p.expression(0), p.build(syntaxNumber, offset, "1")}
	if p.take(",") {
		return p.arguments(offset, "substring", args[0])
	}
	if p.peek().keyword() != "for" {
		p.require("from")
		args[1] = p.expression(0)
	}
	if p.take("for") {
		args = append(args, p.expression(0))
	}
	return p.closed(p.call(offset, "substring", args...))
}

func (p *parser) trim(offset int) *syntax {
	name := "trim"
	if side, ok := map[string]string{"both": "trim", "leading": "ltrim", "trailing": "rtrim"}[p.peek().keyword()]; ok {
		p.advance()
		name = side
	}
	p.take("from")
	args := []*syntax{p.expression(0)}
	if p.take("from") {
		args = []*syntax{p.expression(0), args[0]}
	} else if p.take(",") {
		args = append(args, p.expression(0))
	}
	return p.closed(p.call(offset, name, args...))
}

// arguments reads the rest of a call's arguments, and an aggregate's filter.
func (p *parser) arguments(offset int, name string, args ...*syntax) *syntax {
	distinct := p.take("distinct")
	p.separated(")", func() {
		if functionsByName()[name].takesLambda && len(args) == 1 {
			args = append(args, p.lambda())
		} else {
			args = append(args, p.expression(0))
		}
		if p.peek().keyword() == "order" {
			p.failf(p.peek().offset, "a call cannot have order by; an aggregate follows its window's order")
		}
	})
	call := p.call(offset, name, args...)
	call.distinct = distinct
	if p.take("filter", "(") {
		p.take("where")
		call.filter = p.closed(p.expression(0))
	}
	if p.peek().keyword() == "over" {
		p.failf(p.peek().offset, "there is no over clause; use an aggregate operator with a window, or a map with by")
	}
	return call
}

// lambda reads "lambda x: body" or "x -> body".
func (p *parser) lambda() *syntax {
	offset, arrow := p.peek().offset, "->"
	if p.ahead(1).isName() && p.take("lambda") {
		arrow = ":"
	}
	name := p.name()
	p.require(arrow)
	return p.build(syntaxLambda, offset, strings.ToLower(name), p.expression(0))
}

package syntax

import (
	"slices"
	"strings"
)

// mostGroupingSets is as many as a CUBE of eight keys has.
const mostGroupingSets = 256

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	// clauseWords cannot name a column in a query without quotes.
	clauseWords = wordSet("from where group having order limit qualify window union intersect except on using join into")
	// notAliases cannot follow a value or a table as its name, unless as comes between.
	notAliases = wordSet(`from where group having order limit offset fetch qualify window union intersect except on using join into
		inner left right full cross natural semi anti asof positional lateral select as to with tablesample pivot unpivot
		match_recognize collate returning for when then else end and or not asc desc`)
)

// ParseQuery reads one query, which a semicolon may follow.
func ParseQuery(sql string) (*Query, *Error) {
	p := newParser(sql)
	p.queryDepth++
	q := p.query()
	if p.take(";"); p.peek().kind != tokenEnd {
		p.expected("the end of the query")
	}
	return q, p.err
}

func (p *parser) startsQuery() bool { return p.startsQueryAt(0) }

// startsQueryAt reports whether the token so far ahead opens the parentheses of a query. In
// "((select 1) + 2)" only the second one does, and in "((select 1) union select 2)" both.
func (p *parser) startsQueryAt(at int) bool {
	opened := 0
	for p.ahead(at+opened).keyword() == "(" && opened <= MaxQueryNesting {
		opened++
	}
	switch word, following := p.ahead(at+opened).keyword(), p.ahead(at+opened+1); {
	case opened == 0:
		return false
	case word == "select", word == "from", word == "with" && following.isName() && !IsOperator(following.keyword()):
	case word != "values" || following.keyword() != "(":
		return false
	}
	// Each inner pair must be followed by more of a query, or by the end of the pair around it.
	for depth, i := opened, at+opened; opened > 1 && p.ahead(i).kind != tokenEnd; i++ {
		if p.ahead(i).kind != tokenSymbol {
			continue
		}
		if p.ahead(i).text == "(" {
			depth++
		} else if p.ahead(i).text == ")" {
			if depth--; depth < opened {
				if opened--; !slices.Contains([]string{")", "union", "intersect", "except", "order", "limit", "offset"}, p.ahead(i+1).keyword()) {
					return false
				}
			}
		}
	}
	return true
}

func (p *parser) query() *Query {
	q := &Query{Offset: p.peek().offset}
	p.queryDepth++
	defer func() { p.queryDepth-- }()
	if p.queryDepth > MaxQueryNesting {
		p.failf(q.Offset, "queries are nested more than %d deep", MaxQueryNesting)
		return q
	}
	p.refuse("", "with", "recursive")
	for more := p.take("with"); more; more = p.take(",") {
		cte := CTE{Alias: p.namedColumns()}
		p.require("as")
		_ = p.take("materialized") || p.take("not", "materialized")
		p.require("(")
		cte.Query = p.query()
		p.require(")")
		q.With = append(q.With, cte)
	}
	q.Body = p.setOperations([]string{"union", "except"}, func() Body { return p.setOperations([]string{"intersect"}, p.simpleQuery) })
	if offset := p.ahead(2).offset; p.take("order", "by", "all") {
		q.OrderBy = []OrderKey{p.direction(p.build(Star, offset, ""))}
	} else if p.take("order", "by") {
		q.OrderBy = p.orderKeys()
	}
	p.refuse("; compare with lower() to ignore case", "collate")
	p.limits(q)
	q.End = q.Offset + len(p.textFrom(q.Offset))
	return q
}

func (p *parser) limits(q *Query) {
	for range 2 {
		switch {
		case p.take("limit", "all"):
		case q.Limit == nil && p.take("limit"):
			if p.ahead(1).keyword() == "%" || p.ahead(1).keyword() == "percent" {
				p.failf(p.peek().offset, "a LIMIT in percent is not supported")
			}
			q.Limit = p.expression(0)
		case q.Skip == nil && p.take("offset"):
			q.Skip = p.expression(0)
			_ = p.take("rows") || p.take("row")
		case q.Limit == nil && (p.take("fetch", "first") || p.take("fetch", "next")):
			if q.Limit = p.build(Number, p.peek().offset, "1"); !p.take("row") && !p.take("rows") {
				q.Limit = p.expression(0)
				_ = p.take("rows") || p.take("row")
			}
			p.refuse("; use QUALIFY with rank()", "with", "ties")
			p.require("only")
		}
	}
}

// setOperations reads operands between operators of one precedence. A run of the same one is one node.
func (p *parser) setOperations(operators []string, operand func() Body) Body {
	left := operand()
	var last *SetOperation
	for changes := 0; slices.Contains(operators, p.peek().keyword()); {
		op := &SetOperation{Offset: p.peek().offset, Operator: p.advance().keyword()}
		op.All = !p.take("distinct") && p.take("all")
		if op.ByName = p.take("by", "name"); op.ByName && op.Operator != "union" {
			p.failf(op.Offset, "BY NAME goes with UNION")
		}
		if last == nil || last.Operator != op.Operator || last.All != op.All || last.ByName != op.ByName {
			op.Inputs, left, last = []Body{left}, op, op
			changes++
			p.checkNesting(changes, op.Offset)
		}
		last.Inputs = append(last.Inputs, operand())
	}
	return left
}

func (p *parser) simpleQuery() Body {
	offset := p.peek().offset
	for _, word := range []string{"pivot", "unpivot", "summarize"} {
		p.refuse("", word)
	}
	switch {
	case p.take("("):
		q := p.query()
		p.require(")")
		return q
	case p.take("values"):
		return p.values(offset)
	case p.take("table"):
		return &Select{Offset: offset, Items: p.everything(offset), From: p.table()}
	case p.peek().keyword() != "select" && p.peek().keyword() != "from":
		p.expected("SELECT, FROM or VALUES")
	}
	return p.selectClauses()
}

func (p *parser) everything(offset int) []Item { return []Item{{Value: p.build(Star, offset, "")}} }

func (p *parser) values(offset int) *Values {
	v := &Values{Offset: offset}
	for more := true; more; more = p.take(",") && p.peek().keyword() == "(" {
		start := p.peek().offset
		p.require("(")
		if v.Rows = append(v.Rows, p.expressions(")")); len(v.Rows[len(v.Rows)-1]) != max(len(v.Rows[0]), 1) {
			p.failf(start, "every row of VALUES needs the same number of values, and at least one")
		}
	}
	return v
}

func (p *parser) selectClauses() *Select {
	s := &Select{Offset: p.peek().offset}
	if p.take("from") {
		s.From, s.Items = p.tables(), p.everything(s.Offset)
	}
	if p.take("select") {
		if s.Distinct = !p.take("all") && p.take("distinct"); s.Distinct && p.take("on", "(") {
			s.Distinct, s.DistinctOn = false, p.expressions(")")
		}
		s.Items = p.selectItems()
	}
	if p.refuse("; use CREATE VIEW or COPY", "into"); s.From == nil && p.take("from") {
		s.From = p.tables()
	}
	if p.refuse("; filter on hash(x) % 100", "using", "sample"); p.take("where") {
		s.Where = p.expression(0)
	}
	if s.GroupAll = p.take("group", "by", "all") || p.take("group", "by", "*"); p.take("group", "by") {
		s.GroupBy = p.groupBy()
	}
	if p.take("having") {
		s.Having = p.expression(0)
	}
	if p.windows(s); p.take("qualify") {
		s.Qualify = p.expression(0)
	}
	p.windows(s)
	p.refuse("; filter on hash(x) % 100", "using", "sample")
	return s
}

func (p *parser) windows(s *Select) {
	for more := p.take("window"); more; more = p.take(",") {
		offset, name := p.peek().offset, strings.ToLower(p.name())
		if s.Windows == nil {
			s.Windows = map[string]*Window{}
		} else if s.Windows[name] != nil {
			p.failf(offset, "there are two windows named %q", name)
		}
		p.require("as")
		s.Windows[name] = p.over()
	}
}

// listGoesOn takes a comma, which may also end a list.
func (p *parser) listGoesOn() bool {
	if !p.take(",") {
		return false
	}
	next := p.peek()
	return next.kind != tokenEnd && !clauseWords[next.keyword()] && next.keyword() != ")" && next.keyword() != ";"
}

func (p *parser) selectItems() (items []Item) {
	for more := true; more; more = p.listGoesOn() {
		var prefix string
		if p.peek().isName() && p.ahead(1).keyword() == ":" {
			prefix, _ = p.name(), p.advance()
		}
		item := p.item()
		p.refuse("; compare with lower() to ignore case", "collate")
		switch item.Alias = prefix; {
		case prefix != "" || item.Value.Kind == Star:
		case p.take("as"):
			if p.peek().kind == tokenString {
				item.Alias = p.advance().text
			} else {
				item.Alias = p.name()
			}
		case p.isAlias():
			item.Alias = p.name()
		}
		items = append(items, item)
	}
	return items
}

func (p *parser) isAlias() bool { return p.peek().isName() && !notAliases[p.peek().keyword()] }

// groupBy returns the grouping sets that a list stands for, which are the products of its elements'.
func (p *parser) groupBy() [][]*Expr {
	sets := [][]*Expr{nil}
	for more := true; more; more = p.listGoesOn() {
		offset := p.peek().offset
		sets = p.product(offset, sets, p.groupingElement(0))
	}
	return sets
}

func (p *parser) product(offset int, a, b [][]*Expr) (sets [][]*Expr) {
	if len(a)*len(b) > mostGroupingSets {
		p.failf(offset, "there are more than %d grouping sets", mostGroupingSets)
		return a
	}
	for _, first := range a {
		for _, second := range b {
			sets = append(sets, slices.Concat(first, second))
		}
	}
	return sets
}

func (p *parser) groupingElement(depth int) (sets [][]*Expr) {
	offset := p.peek().offset
	switch p.checkNesting(depth, offset); {
	case p.take("rollup", "("):
		sets = [][]*Expr{nil}
		p.separated(")", func() {
			sets = p.product(offset, [][]*Expr{nil}, slices.Insert(sets, 0, slices.Concat(sets[0], p.groupingKeys())))
		})
	case p.take("cube", "("):
		sets = [][]*Expr{nil}
		p.separated(")", func() { sets = p.product(offset, sets, [][]*Expr{p.groupingKeys(), nil}) })
	case p.take("grouping", "sets", "("):
		p.separated(")", func() { sets = append(sets, p.groupingElement(depth+1)...) })
	default:
		sets = [][]*Expr{p.groupingKeys()}
	}
	return sets
}

// groupingKeys reads one key, or any number in parentheses.
func (p *parser) groupingKeys() []*Expr {
	if p.take("(", ")") {
		return nil
	}
	key := p.expression(0)
	if key.Kind == Struct && key.Text == "row" {
		return key.Args
	}
	return []*Expr{key}
}

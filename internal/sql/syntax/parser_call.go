package syntax

import "slices"

// TakesLambda reports whether a function's second argument is one.
func TakesLambda(name string) bool {
	return slices.Contains([]string{"list_transform", "array_transform", "list_apply", "apply", "list_filter", "array_filter", "filter"}, name)
}

// arguments reads the rest of a call's arguments, and its clauses.
func (p *parser) arguments(offset int, name string, args ...*Expr) *Expr {
	var clauses Clauses
	if clauses.Distinct = p.take("distinct"); p.queryDepth > 0 && p.ahead(1).keyword() != ")" {
		p.take("all")
	}
	p.separated(")", func() {
		if len(args) == 1 && (TakesLambda(name) || p.startsLambdaOfSeveral()) {
			args = append(args, p.lambda())
		} else {
			args = append(args, p.expression(0))
		}
		if p.peek().keyword() == ":=" {
			p.failf(p.peek().offset, "%s takes no named arguments", name)
		}
		if p.take("order", "by") {
			clauses.OrderBy = p.orderKeys()
		}
		clauses.IgnoreNulls = clauses.IgnoreNulls || p.ignoresNulls()
	})
	if p.take("within", "group", "(", "order", "by") {
		clauses.OrderBy = p.orderKeys()
		p.require(")")
		name, args, clauses.OrderBy = p.withinGroup(offset, name, args, clauses.OrderBy)
	}
	if p.take("filter", "(") {
		p.take("where")
		clauses.Filter = p.closed(p.expression(0))
	}
	if clauses.IgnoreNulls = clauses.IgnoreNulls || p.ignoresNulls(); p.take("over") {
		clauses.Over = p.over()
	}
	call := p.call(offset, name, args...)
	call.Clauses = clauses
	return call
}

func (p *parser) ignoresNulls() bool { return !p.take("respect", "nulls") && p.take("ignore", "nulls") }

// withinGroup gives the standard's ordered-set aggregates as ordinary ones.
func (p *parser) withinGroup(offset int, name string, args []*Expr, order []OrderKey) (string, []*Expr, []OrderKey) {
	plain, isOrderedSet := map[string]string{"percentile_cont": "quantile_cont", "percentile_disc": "quantile_disc", "mode": "mode"}[name]
	if !isOrderedSet {
		return name, args, order
	}
	if len(order) > 1 || order[0].Descending {
		p.failf(offset, "%s takes one ascending key in WITHIN GROUP", name)
	}
	return plain, append([]*Expr{order[0].Value}, args...), nil
}

func (p *parser) over() *Window {
	w := &Window{Offset: p.peek().offset}
	if !p.take("(") {
		w.Base = p.name()
		return w
	}
	if p.peek().isName() && !slices.Contains([]string{"partition", "order", "rows", "range", "groups"}, p.peek().keyword()) {
		w.Base = p.name()
	}
	for more := p.take("partition", "by"); more; more = p.take(",") {
		w.PartitionBy = append(w.PartitionBy, p.expression(0))
	}
	if p.take("order", "by") {
		w.OrderBy = p.orderKeys()
	}
	if unit := p.peek().keyword(); p.take("rows") || p.take("range") || p.take("groups") {
		w.Frame = p.frame(unit)
	}
	p.require(")")
	return w
}

func (p *parser) frame(unit string) *Frame {
	f, offset, between := &Frame{Unit: unit}, p.peek().offset, p.take("between")
	if f.Start = p.frameBound(); between {
		p.require("and")
		f.End = p.frameBound()
	}
	if f.Start.Side > f.End.Side || f.Start == (FrameBound{Side: Following}) || f.End == (FrameBound{Side: Preceding}) {
		p.failf(offset, "this frame ends before it starts")
	}
	switch word := p.ahead(1).keyword(); {
	case p.take("exclude", "current", "row"):
		f.Exclude = "current row"
	case p.take("exclude", "group"), p.take("exclude", "ties"):
		f.Exclude = word
	default:
		p.take("exclude", "no", "others")
	}
	return f
}

func (p *parser) frameBound() (bound FrameBound) {
	if p.take("current", "row") {
		return bound
	}
	if !p.take("unbounded") {
		bound.Distance = p.expression(powerNot)
	}
	if bound.Side = Following; p.take("preceding") {
		bound.Side = Preceding
	} else if !p.take("following") {
		p.expected(`"preceding" or "following"`)
	}
	return bound
}

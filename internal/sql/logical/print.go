package logical

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/internal/terminal"
	"github.com/weirstream/weir/tuple/text"
)

// String lays the plan out with a line for each node, above its inputs.
func (p *Plan) String() string {
	var lines strings.Builder
	var write func(node Node, depth int)
	write = func(node Node, depth int) {
		fmt.Fprintf(&lines, "%*s%s\n", 2*depth, "", terminal.Line(node.String()))
		for _, input := range node.Inputs() {
			write(*input, depth+1)
		}
	}
	fmt.Fprintf(&lines, "select %s\n", terminal.Line(listDefinitions(p.Output)))
	write(p.Root, 1)
	for _, shared := range p.Shared() {
		fmt.Fprintf(&lines, "with %s\n", terminal.Line(shared.Name))
		write(shared.Input, 1)
	}
	return lines.String()
}

func list(exprs []*Expr, separator string) string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = e.String()
	}
	return strings.Join(texts, separator)
}

func listDefinitions(definitions []Definition) string {
	texts := make([]string, len(definitions))
	for i, d := range definitions {
		isSame := d.Value.Kind == syntax.Column && d.Value.Text == d.Name
		if texts[i] = d.Value.String(); !isSame && d.Name != NameOf(texts[i]) {
			texts[i] += " as " + syntax.QuoteName(d.Name)
		}
	}
	return strings.Join(texts, ", ")
}

// clause returns nothing for an empty text.
func clause(keyword, text string) string {
	if text == "" {
		return ""
	}
	return " " + strings.TrimLeft(keyword+" "+text, " ")
}

func conjunction(conditions []*Expr) string {
	if len(conditions) == 0 {
		return ""
	}
	all := conditions[0]
	for _, condition := range conditions[1:] {
		all = Call("and", all, condition)
	}
	return all.String()
}

func partitioning(by []*Expr, order []syntax.OrderKey) string {
	return clause("partition by", list(by, ", ")) + clause("order by", syntax.PrintOrder(order))
}

func (n *Scan) String() string   { return "scan " + n.Name }
func (n *Series) String() string { return "series of " + strconv.FormatInt(n.Count, 10) }
func (n *Ref) String() string    { return "read " + n.Shared.Name }
func (n *Filter) String() string { return "filter " + conjunction(n.Conditions) }
func (n *Map) String() string    { return "map " + listDefinitions(n.Definitions) }
func (n *Unnest) String() string { return "unnest " + listDefinitions(n.Lists) }
func (n *Sort) String() string   { return "sort " + syntax.PrintOrder(n.Keys) }
func (n *Union) String() string  { return "union all" }
func (n *Top) String() string {
	return fmt.Sprint("top ", n.Count, partitioning(n.PartitionBy, n.OrderBy))
}

func (n *Over) String() string {
	return "window " + listDefinitions(n.Calls) + partitioning(n.PartitionBy, n.OrderBy)
}

func (n *Aggregate) String() string {
	return "aggregate" + clause("", listDefinitions(n.Calls)) + clause("by", listDefinitions(n.Keys))
}

func (n *Limit) String() string {
	line := "limit all"
	if n.Count != All {
		line = fmt.Sprint("limit ", n.Count)
	}
	if n.Skip > 0 {
		line += fmt.Sprint(" offset ", n.Skip)
	}
	return line
}

func (n *Join) String() string {
	line := string(n.Kind) + " join" + clause("on", conjunction(n.On))
	if n.AsOf != nil {
		line += " as of " + n.AsOf.String()
	}
	if n.BuildsLeft {
		line += ", keeping the left side"
	}
	return line
}

func (n *Windowed) String() string {
	if n.Slide == 0 {
		return fmt.Sprintf("sessions of %s with a gap of %s%s", n.Time.String(), text.AppendDuration(nil, n.Size), clause("by", list(n.Keys, ", ")))
	}
	return fmt.Sprintf("windows of %s, %s long, every %s", n.Time.String(), text.AppendDuration(nil, n.Size), text.AppendDuration(nil, n.Slide))
}

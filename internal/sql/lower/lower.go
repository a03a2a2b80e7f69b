// Package lower turns a logical plan into the operators that pipeline files name.
//
// It also picks the streaming forms. On the way up from the inputs it works out how each column
// follows event time. Where the rows have a watermark, a key that is a bucket of that time becomes
// a window, and a condition on two times becomes a join's range. What has no such form is planned
// as for a batch, or as changing rows if its input is endless.
package lower

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/facts"
	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/operator"
)

type lowerer struct {
	*logical.Context
	Program
	counts map[string]int // of the steps, by type
	shared map[*logical.Shared]*stream
	reads  map[*logical.Shared]logical.Set
	err    *syntax.Error // the first refusal
}

// Plan returns the operators of a decorrelated plan, or why there can be none.
func Plan(plan *logical.Plan, c *logical.Context) (Program, *syntax.Error) {
	l := &lowerer{Context: c, counts: map[string]int{}, shared: map[*logical.Shared]*stream{}, reads: map[*logical.Shared]logical.Set{}}
	for node := range plan.Nodes {
		if ref, ok := node.(*logical.Ref); ok {
			l.reads[ref.Shared] = l.reads[ref.Shared].With(logical.Values(ref.Output)...)
		}
	}
	root, output, offset := plan.Root, slices.Clone(plan.Output), 0
	if last, ok := root.(*logical.Map); ok && !slices.ContainsFunc(logical.Values(last.Definitions), c.IsVolatile) {
		root, offset = last.Input, last.Offset
		for i := range output {
			output[i].Value = logical.Inlining(last.Definitions).In(output[i].Value)
		}
	}
	in := l.settled(l.lower(root, logical.Reads(logical.Values(output)...)))
	if l.showInOrder(in, logical.Values(output)); in.order != nil && !in.changing {
		in = l.asChanges(in)
	}
	var items []any
	for i, d := range output {
		items = append(items, as(in.sql(d.Value), d.Name))
		if time := l.timeOf(in, d.Value); time != nil && in.timed {
			l.Facts.SetTime(i, time)
		}
	}
	switch l.step("map", offset, Settings{"select": items}, in); {
	case in.changing:
		l.Notes = append([]string{"its output is changing rows"}, l.Notes...)
	case in.endless:
		l.Notes = append([]string{"its output is plain rows, each sent once"}, l.Notes...)
	default:
		l.Notes = nil
	}
	return l.Program, l.err
}

// step adds an operator, which is named after its type.
func (l *lowerer) step(kind string, offset int, settings Settings, from ...*stream) operator.Ref {
	step := Step{Name: kind, Type: kind, Settings: settings, Offset: offset}
	if l.counts[kind]++; l.counts[kind] > 1 {
		step.Name += strconv.Itoa(l.counts[kind])
	}
	maps.DeleteFunc(settings, func(_ string, value any) bool {
		list, isList := value.([]any)
		return isList && len(list) == 0 || value == ""
	})
	for _, s := range from {
		step.From = append(step.From, s.ref)
	}
	l.Steps = append(l.Steps, step)
	return operator.Ref(step.Name)
}

func (l *lowerer) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(l.Notes, note) {
		l.Notes = append(l.Notes, note)
	}
}

// lowered is a part of a plan that has its operators already.
type lowered struct {
	logical.Node
	*stream
}

// lower returns a stream that has those of a node's columns that are needed.
func (l *lowerer) lower(node logical.Node, needed logical.Set) *stream {
	switch n := node.(type) {
	case lowered:
		return n.stream
	case *logical.Scan:
		return l.scan(n, needed)
	case *logical.Series:
		s := newStream(timing{})
		s.add(n.Number.ID, "n")
		s.ref = l.step("generate", 0, Settings{"count": strconv.FormatInt(n.Count, 10)})
		return s
	case *logical.Ref:
		if l.shared[n.Shared] == nil {
			l.shared[n.Shared] = l.lower(n.Shared.Input, l.reads[n.Shared])
		}
		return l.aliased(l.shared[n.Shared], n.Output)
	case *logical.Join:
		return l.join(n, needed)
	case *logical.Union:
		return l.union(n, needed)
	case *logical.Aggregate:
		return l.aggregate(n)
	case *logical.Limit:
		return l.limit(n, needed)
	}
	in := l.lower(*node.Inputs()[0], needed.With(logical.ExprsOf(node)...))
	switch n := node.(type) {
	case *logical.Filter:
		return in.then(l.step("filter", n.Offset, Settings{"where": in.sql(logical.And(n.Conditions...))}, in))
	case *logical.Map:
		return l.extend(in, needed, n.Offset, n.Definitions...)
	case *logical.Unnest:
		return l.unnest(n, in, needed)
	case *logical.Sort:
		return l.sort(l.settled(in), n.Keys, n.Offset)
	case *logical.Top:
		return l.top(n, l.settled(in), needed)
	case *logical.Over:
		return l.over(n, l.settled(in))
	default:
		return l.windowed(n.(*logical.Windowed), in, needed)
	}
}

func (l *lowerer) scan(n *logical.Scan, needed logical.Set) *stream {
	in := n.Stream
	if in.Mode != operator.AppendOnly {
		in.Timed, in.Watermarked = false, false
	}
	s := newStream(timing{changing: in.Mode != operator.AppendOnly, timed: in.Timed, watermarked: in.Watermarked, endless: in.Endless, hasNanos: in.Nanos != nil, times: map[int]*facts.Time{}})
	s.ref = operator.InputRef(n.Port)
	for i, name := range in.Schema.Names() {
		s.names[n.Output[i].ID], s.all[strings.ToLower(name)], s.times[n.Output[i].ID] = name, true, in.Facts.Columns[i].Time
	}
	if in.Timed && needed.Has(n.Output[in.Schema.Len()].ID) {
		return l.extend(s, needed, 0, logical.Definition{Column: n.Output[in.Schema.Len()], Value: logical.Call("event_time")})
	}
	return s
}

// aliased returns the same stream with only some columns, which are other names for its own.
func (l *lowerer) aliased(in *stream, definitions []logical.Definition) *stream {
	out := in.then(in.ref)
	out.names, out.times, out.exact = map[int]string{}, map[int]*facts.Time{}, nil
	for _, d := range definitions {
		out.names[d.ID], out.times[d.ID] = in.names[d.Value.ID], in.times[d.Value.ID]
	}
	return out
}

// extend adds columns, with a step only if some have to be computed.
func (l *lowerer) extend(in *stream, needed logical.Set, offset int, definitions ...logical.Definition) *stream {
	if slices.ContainsFunc(definitions, func(d logical.Definition) bool { return d.Value.Kind != syntax.Column }) {
		return l.project(in, needed, offset, definitions)
	}
	out := in.then(in.ref)
	for _, d := range definitions {
		out.names[d.ID], out.times[d.ID] = in.names[d.Value.ID], in.times[d.Value.ID]
	}
	return out
}

// project adds a step that gives the needed columns and the defined ones, and no others. None gets a reserved name.
func (l *lowerer) project(in *stream, needed logical.Set, offset int, definitions []logical.Definition, reserved ...string) *stream {
	out := newStream(in.copied(), reserved...)
	var items []any
	for _, column := range in.held(needed) {
		items = append(items, as(in.sql(column.Ref()), out.add(column.ID, in.names[column.ID])))
	}
	for _, d := range definitions {
		items, out.times[d.ID] = append(items, as(in.sql(d.Value), out.add(d.ID, d.Name))), l.timeOf(in, d.Value)
	}
	out.ref = l.step("map", offset, Settings{"select": atLeastOne(items)}, in)
	return out
}

func (l *lowerer) unnest(n *logical.Unnest, in *stream, needed logical.Set) *stream {
	in = l.project(in, needed, n.Offset, n.Lists)
	out := in.then("")
	lists := listOf(n.Lists, func(d logical.Definition) string { return Literally(in.names[d.ID]) })
	settings := Settings{"column": lists[0], "beside": lists[1:]}
	for _, position := range n.Position {
		settings["position"] = Literally(out.add(position.ID, position.Name))
	}
	if n.KeepEmpty {
		settings["keep_empty"] = "true"
	}
	out.ref = l.step("unnest", n.Offset, settings, in)
	return out
}

func (l *lowerer) union(n *logical.Union, needed logical.Set) *stream {
	var branches []*stream
	for _, branch := range n.Branches {
		var definitions []logical.Definition
		for i, column := range n.Output {
			if needed.Has(column.ID) {
				definitions = append(definitions, logical.Definition{Column: column, Value: branch.Values[i]})
			}
		}
		in := l.settled(l.lower(branch.Input, logical.Reads(logical.Values(definitions)...)))
		branches = append(branches, l.project(in, nil, n.Offset, definitions))
	}
	out := branches[0].then(l.step("union", n.Offset, Settings{}, branches...))
	stalls := false
	for _, in := range branches {
		out.timing = out.moved(func(time *facts.Time) *facts.Time { return time })
		for id, time := range out.times {
			out.times[id] = time.Union(in.times[id])
		}
		out.timed, out.endless, out.hasNanos = out.timed && in.timed, out.endless || in.endless, out.hasNanos || in.hasNanos
		out.changing = out.changing || in.changing
		out.watermarked, stalls = out.watermarked || in.watermarked, stalls || in.endless && !in.watermarked
	}
	if out.watermarked = out.watermarked && !stalls; !out.timed {
		if out.timing = out.untimed(); slices.ContainsFunc(branches, func(in *stream) bool { return in.watermarked }) {
			out.lostAt = "a union with rows that have no event time"
		}
	}
	return out
}

package plan

import (
	"slices"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// prune works from the sinks back to the sources, and finds which columns are read
// and which ports have a use for window marks.
func (p *Plan) prune() {
	for _, step := range slices.Backward(p.Steps()) {
		passesMarks := false
		for _, out := range step.Ports() {
			out.Used = make([]bool, out.Schema.Len())
			for _, edge := range out.Edges {
				include(out.Used, edge.To.Used)
			}
			passesMarks = passesMarks || out != step.Errors && out.UsesMarks()
		}
		if step.Late != nil {
			include(step.Out[0].Used, step.Late.Used)
		}
		for _, in := range step.In {
			in.Used, in.UsesMarks = in.columnsRead(step.Out), in.Needs.Marks || passesMarks && in.Schema != pulseSchema
		}
	}
}

func include(set, more []bool) {
	for i, used := range more {
		set[i] = set[i] || used
	}
}

func (in *InPort) columnsRead(outputs []*OutPort) []bool {
	used := slices.Repeat([]bool{!in.Needs.Prune}, in.Schema.Len())
	add := func(columns []int) {
		for _, column := range columns {
			used[column] = true
		}
	}
	add(in.Needs.Reads)
	add(in.Needs.Keys)
	for _, key := range in.Needs.Sorted {
		if key.Column != operator.EventTime {
			used[key.Column] = true
		}
	}
	for _, out := range outputs {
		for column, origin := range out.Promise.Origins {
			if out.Used[column] && origin.Port == in.Index {
				add(origin.Columns)
			}
		}
	}
	return used
}

// UsedColumns names, for each input, the columns that arrive.
func (s *Step) UsedColumns() [][]string {
	names := make([][]string, len(s.In))
	for port, in := range s.In {
		names[port], _ = splitNames(in.Schema, in.Used)
	}
	return names
}

func splitNames(schema *tuple.Schema, used []bool) (read, pruned []string) {
	for column, name := range schema.Names() {
		if used[column] {
			read = append(read, name)
		} else {
			pruned = append(pruned, name)
		}
	}
	return read, pruned
}

package plan

import "slices"

// Pace says which other sources a source waits for, so that an operator which must
// keep the rows of a side that is ahead does not keep without bound.
type Pace struct {
	// Peers share a stateful operator's event time with it. It waits while it is well ahead
	// of the slowest of them.
	Peers []*Operator
	// After are the inputs that must end before it begins.
	After []*InPort
}

// Paces returns the pace of each source that has one. A source that feeds an input which
// is to be read first has no peers, and none waits for an input that waits for it.
func (p *Plan) Paces() map[*Operator]*Pace {
	upstream := map[*Step][]*Operator{}
	sourcesOf := func(in *InPort) (sources []*Operator) {
		for _, edge := range in.Edges {
			sources = union(sources, upstream[edge.From.Step])
		}
		return sources
	}
	paces, waitsFor := map[*Operator]*Pace{}, map[*Operator][]*Operator{}
	var urgent []*Operator
	for _, step := range p.Steps() {
		if step.IsSource() {
			upstream[step], paces[step.Operator] = []*Operator{step.Operator}, new(Pace)
		}
		var timed []*Operator
		for _, in := range step.In {
			sources := sourcesOf(in)
			upstream[step] = union(upstream[step], sources)
			if in.Needs.First {
				urgent = union(urgent, sources)
			} else if in.Timed && len(step.Plan.State) > 0 {
				timed = union(timed, slices.DeleteFunc(sources, func(op *Operator) bool { return !op.Steps[0].Out[0].Timed }))
			}
		}
		for _, source := range timed {
			if len(timed) > 1 {
				paces[source].Peers = union(paces[source].Peers, timed)
			}
		}
		for _, in := range step.In {
			if !in.Needs.First {
				continue
			}
			awaited := sourcesOf(in)
			for i := 0; i < len(awaited); i++ {
				awaited = union(awaited, waitsFor[awaited[i]])
			}
			for _, source := range upstream[step] {
				if !slices.Contains(awaited, source) {
					paces[source].After, waitsFor[source] = append(paces[source].After, in), union(waitsFor[source], awaited)
				}
			}
		}
	}
	for _, source := range urgent {
		paces[source].Peers = nil
	}
	return paces
}

func union[T comparable](set, more []T) []T {
	for _, item := range more {
		if !slices.Contains(set, item) {
			set = append(slices.Clip(set), item)
		}
	}
	return set
}

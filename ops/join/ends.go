package join

import (
	"slices"

	"github.com/weirstream/weir/state"
)

// endsSpec declares the record of which sides have ended. It has to be state, since a
// restored instance is not told again of an end that every partition had seen.
//
// The first partition's list of ended sides reaches all instances, at any parallelism. One
// that was behind it lists the side as open, and is told of the end again.
type endsSpec struct{ ended, unended state.ListSpec[int64] }

func declareEnds() (spec endsSpec, err error) {
	if spec.ended, err = state.DeclareList[int64]("ended sides", state.Broadcast); err == nil {
		spec.unended, err = state.DeclareList[int64]("open sides", state.Unkeyed)
	}
	return spec, err
}

func (s endsSpec) specs() []state.Spec { return []state.Spec{s.ended.Spec, s.unended.Spec} }

func (s endsSpec) open(store *state.Store) ends {
	e := ends{s.ended.Open(store), s.unended.Open(store)}
	e.ended.Items = slices.DeleteFunc(e.ended.Items, func(side int64) bool { return slices.Contains(e.unended.Items, side) })
	e.listOpen()
	return e
}

// ends is which sides have ended.
type ends struct{ ended, unended *state.List[int64] }

func (e ends) has(side int) bool { return slices.Contains(e.ended.Items, int64(side)) }

func (e ends) add(side int) {
	if !e.has(side) {
		e.ended.Items = append(e.ended.Items, int64(side))
		e.listOpen()
	}
}

func (e ends) listOpen() {
	e.unended.Items = slices.DeleteFunc([]int64{left, right}, func(side int64) bool { return e.has(int(side)) })
}

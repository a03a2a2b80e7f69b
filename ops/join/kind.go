package join

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weirstream/weir/operator"
)

// Kind says which pairs and unmatched rows a join gives. The zero value means Inner.
type Kind string

// The kinds.
const (
	Inner     Kind = "inner"
	Left      Kind = "left"
	Right     Kind = "right"
	Full      Kind = "full"
	Semi      Kind = "semi"
	Anti      Kind = "anti"
	RightSemi Kind = "right_semi"
	RightAnti Kind = "right_anti"
	LeftAny   Kind = "left_any"
)

// Choices lists the kinds, for package setting.
func (Kind) Choices() []string {
	return []string{"inner", "left", "right", "full", "semi", "anti", "right_semi", "right_anti", "left_any"}
}

// shown is what a kind gives.
type shown struct {
	outer   [2]bool // whether the side's unmatched rows appear
	once    [2]bool // whether only the first match of the side's rows counts
	noPairs bool
}

var kinds = map[Kind]shown{
	"": {}, Inner: {},
	Left:      {outer: [2]bool{left: true}},
	Right:     {outer: [2]bool{right: true}},
	Full:      {outer: [2]bool{true, true}},
	Semi:      {once: [2]bool{left: true}},
	RightSemi: {once: [2]bool{right: true}},
	Anti:      {outer: [2]bool{left: true}, once: [2]bool{left: true}, noPairs: true},
	RightAnti: {outer: [2]bool{right: true}, once: [2]bool{right: true}, noPairs: true},
	LeftAny:   {outer: [2]bool{left: true}, once: [2]bool{left: true}},
}

// tracks reports whether it matters that a row of the side has had a match.
func (s shown) tracks(side int) bool { return s.outer[side] || s.once[side] }

// hides reports whether a side's columns are left out by default.
func (s shown) hides(side int) bool {
	return s.once[opposite(side)] && (s.noPairs || !s.outer[opposite(side)])
}

func (p *plan) checkKind(tc *operator.Typecheck, kind Kind) {
	var known bool
	if p.shown, known = kinds[kind]; !known {
		tc.Report("kind", errors.New("it must be one of "+strings.Join(kind.Choices(), ", ")))
	}
}

func (p *plan) checkUnmatched(tc *operator.Typecheck) {
	for side, outer := range p.outer {
		other := opposite(side)
		if outer && p.mode != operator.Changing && p.inputs[other].Endless && (p.timing.form == always || p.timing.form == table && side == right) {
			tc.Report("kind", fmt.Errorf("a %s row is known to be unmatched only when the %s side ends, and that is endless; "+
				"choose another kind, a match by time, or changes: true", sideNames[side], sideNames[other]))
		}
	}
}

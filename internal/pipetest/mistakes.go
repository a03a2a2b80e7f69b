package pipetest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/setting"
)

// mistakes gathers what is wrong in a test, each once.
type mistakes []*plan.Problem

func (m *mistakes) add(at *setting.Node, err error) {
	switch err := err.(type) {
	case nil:
	case *setting.Error:
		m.add(cmp.Or(err.Node, at), err.Err)
	case interface{ Unwrap() []error }:
		for _, each := range err.Unwrap() {
			m.add(at, each)
		}
	default:
		*m = append(*m, &plan.Problem{Position: at.Position, Err: err})
	}
}

func (m mistakes) err() error {
	const mostShown = 20
	slices.SortStableFunc(m, func(a, b *plan.Problem) int {
		return cmp.Or(strings.Compare(a.Position.File, b.Position.File), comparePositions(a.Position, b.Position))
	})
	m = slices.CompactFunc(m, func(a, b *plan.Problem) bool { return a.Error() == b.Error() })
	if len(m) > mostShown {
		return fmt.Errorf("%w\nand %d more", plan.Join(m[:mostShown]...), len(m)-mostShown)
	}
	return plan.Join(m...)
}

func comparePositions(a, b setting.Position) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) }

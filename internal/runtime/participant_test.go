package runtime

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/checkpoint"
)

// calls notes what is asked of an instance.
type calls []string

func (c *calls) note(call string) { *c = append(*c, call) }

// want compares the calls since it was last asked.
func (c *calls) want(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(*c, ", "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	*c = nil
}

type notingSaver struct{ calls }

func (*notingSaver) prepares() bool { return true }

func (s *notingSaver) prepare(number uint64) bool {
	s.note(fmt.Sprint("prepare ", number))
	return true
}

func (s *notingSaver) copyState(bool) (savedState, bool) {
	s.note("copy")
	return savedState{blocks: []*checkpoint.Block{checkpoint.NewBlock(checkpoint.Overtaken(0), rowsAt(1))}, unpublished: 2}, true
}

func TestStateThatCannotHaveChangedIsSavedWithoutACopy(t *testing.T) {
	p, s := participant{unsaved: true}, new(notingSaver)
	first, _ := p.save(s, 1, 10, false)
	s.want(t, "prepare 1, copy")

	second, _ := p.save(s, 2, 10, false)
	s.want(t, "")
	if len(second.Blocks) != 1 || second.Blocks[0] != first.Blocks[0] {
		t.Errorf("the second checkpoint has %v, not the first one's block", second.Blocks)
	}
}

func TestNoNumberIsPreparedTwice(t *testing.T) {
	p, s := participant{unsaved: true}, new(notingSaver)
	p.prepare(s, 3) // as a restart between barriers does
	p.save(s, 3, 0, false)
	s.want(t, "prepare 3, prepare 4, copy")
	if p.toCommit != 4 {
		t.Errorf("checkpoint 3 commits up to %d, which leaves out what was prepared for it", p.toCommit)
	}
}

func TestRowsAreAtRiskUntilTheyArePublished(t *testing.T) {
	p := participant{unsaved: true}
	p.save(new(notingSaver), 1, 10, false)
	p.commit()
	if got := p.atRisk(15); got != 2+5 {
		t.Errorf("%d rows are at risk, not the 2 unpublished ones and the 5 since the barrier", got)
	}
}

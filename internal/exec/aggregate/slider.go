package aggregate

import (
	"context"
	"slices"

	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/internal/exec/accumulate"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/window"
)

const (
	// leastDeadSums are not worth collecting.
	leastDeadSums = 1 << 14
	// mostRereadRows bounds the rows that are gathered for calls that keep them.
	mostRereadRows = 1 << 16
)

// slider is the second step for a sliding policy window. Its only state is the window's
// rows. Most calls are answered from [accumulate.Sums] of them. A call whose groups are large
// reads all the rows again at each firing.
type slider struct {
	policyResults
	groups *groups // the ids are sums, or for a call that rereads, places in due

	sums               accumulate.Sums
	summaries          []summary // by partition
	joins, rereadsSome bool      // some call does

	spare []agg.Accumulator
	kept  []int32 // the sums that outlived the last collection

	source *tuple.Batch
	reread agg.Selection
}

func (c *call) rereads() bool { return c.Growing || c.Bulky }

func (q *query) newSlider(_ context.Context, c operator.Context) (operator.Instance, error) {
	s := &slider{policyResults: policyResults{results: newResults(q, c)}, groups: newFeeder(q).newGroups(nil)}
	s.rereadsSome = slices.ContainsFunc(q.calls, func(c call) bool { return c.rereads() })
	s.joins = slices.ContainsFunc(q.calls, func(c call) bool { return !c.rereads() })
	var err error
	s.window, err = q.policies.Open(c, window.Listener{Evict: s.evict, Trigger: s.trigger, Fired: s.afterFiring(s.settle), Settle: s.settle})
	if err != nil {
		return operator.Instance{}, err
	}
	return s.window.Instance(), nil
}

func (s *slider) evict(p window.Partition, _ tuple.Row) error {
	if id := int(p.TableID()); id < len(s.summaries) && len(s.summaries[id].tree) > 0 {
		s.summaries[id].invalidate(p.Slots().Evicted)
	}
	return nil
}

func (s *slider) trigger(p window.Partition) error {
	if p.Len() == 0 {
		return nil
	}
	slots, whole := p.Slots(), accumulate.NoSum
	s.source = slots.Batch
	if s.joins {
		for int(p.TableID()) >= len(s.summaries) {
			s.summaries = append(s.summaries, summary{})
		}
		whole = s.summaries[p.TableID()].whole(&s.sums, &slots, p.Len())
	}
	if s.rereadsSome {
		for row := range p.Rows() {
			s.reread.Rows, s.reread.IDs = append(s.reread.Rows, int32(row.Index)), append(s.reread.IDs, int32(len(s.due)))
		}
	}
	if s.note(p, whole); len(s.due) < s.limit && len(s.reread.Rows) < mostRereadRows {
		return nil
	}
	return s.settle()
}

// settle works out the sums and the results that were noted.
func (s *slider) settle() error {
	if len(s.due) > 0 {
		for i := range s.groups.accumulators {
			if err := s.answer(i); err != nil {
				return err
			}
		}
		s.grouped.Len = len(s.due)
	}
	s.due, s.reread = s.due[:0], agg.Selection{Rows: s.reread.Rows[:0], IDs: s.reread.IDs[:0]}
	s.sums.Done()
	if int(s.sums.Last) > 3*len(s.kept)+len(s.summaries)+leastDeadSums {
		if err := s.collect(); err != nil {
			return err
		}
	}
	return s.emit()
}

func (s *slider) answer(i int) error {
	c, accumulator := &s.q.calls[i], s.groups.accumulators[i]
	if c.rereads() {
		accumulator.Grow(len(s.due))
		s.groups.Feed(accumulator, &c.Call, s.reread, s.source)
		s.addCall(i, accumulator, statestore.UpTo(len(s.due)))
		accumulator.Reset()
		return nil
	}
	if err := s.sums.Make(&s.groups.Feeder, accumulator, &c.Call, s.source, c.own(s.groups.emptyForms())); err != nil {
		return err
	}
	s.addCall(i, accumulator, s.due)
	return nil
}

// collect drops the sums that are no longer remembered.
func (s *slider) collect() error {
	inUse := make([]bool, len(s.summaries))
	s.kept = append(s.kept[:0], accumulate.NoSum)
	for p := range s.window.InMemory() {
		if id := int(p.TableID()); id < len(inUse) && s.summaries[id].layout == p.Slots().Layout {
			inUse[id], s.kept = true, s.summaries[id].renumber(s.kept)
		}
	}
	for id, used := range inUse {
		if !used {
			s.summaries[id] = summary{}
		}
	}
	if s.spare == nil {
		s.spare = s.groups.newGroups(nil).accumulators
	}
	for i, from := range s.groups.accumulators {
		if s.q.calls[i].rereads() {
			continue
		}
		if err := s.groups.retainCall(i, s.kept, s.spare[i]); err != nil {
			return err
		}
		s.spare[i] = from
		from.Reset()
	}
	if s.sums.Last > 8*leastDeadSums {
		s.spare = nil // large ones are not worth their memory
	}
	s.sums.Last = int32(len(s.kept) - 1)
	return nil
}

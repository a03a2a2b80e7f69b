package runtime

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

const (
	defaultMaxAhead = 24 * time.Hour
	// rowsToJump is how many rows in a row must lie past max_jump for the jump to be believed.
	rowsToJump = 100
)

// splitTime is how far a split has come in event time.
type splitTime struct {
	greatest int64
	mover    string // names the row that had that time
	outliers outliers
}

// outliers is a split's latest rows, for as long as each is ahead of the wall clock or past
// max_jump. They are passed on, but may come of one wrong clock, and so do not move time.
// They are believed if no other row comes before the wall clock reaches them, or rowsToJump have come.
type outliers struct {
	count           int
	least, greatest int64
	aheadOfClock    bool // and no further than max_jump allows
}

// timeRules is a source's rules as of one moment, in microseconds.
type timeRules struct {
	delay, jump int64
	trusted     int64 // the latest time to which a row may move its split
	horizon     int64 // the latest that a row may have
}

func timeRulesOf(source operator.Source) timeRules {
	now := time.Now()
	return timeRules{
		delay: source.MaxDelay.Microseconds(), jump: source.MaxJump.Microseconds(),
		trusted: now.Add(source.MaxAhead).UnixMicro(), horizon: now.Add(cmp.Or(source.MaxAhead, defaultMaxAhead)).UnixMicro(),
	}
}

// isLate reports whether a row at that time would be.
func (s *splitTime) isLate(t int64, rules timeRules) bool { return t+rules.delay < s.greatest }

// take takes in a row that is on time, and reports whether it is the one that moved time.
func (s *splitTime) take(t int64, rules timeRules) (moved bool) {
	jumps := rules.jump > 0 && t-rules.jump > s.greatest
	if t <= rules.trusted && !jumps {
		moved, s.greatest, s.outliers = t > s.greatest, max(s.greatest, t), outliers{}
		return moved
	}
	if s.outliers.count == 0 {
		s.outliers = outliers{least: t, greatest: t}
	}
	o := &s.outliers
	o.count, o.least, o.greatest = o.count+1, min(o.least, t), max(o.greatest, t)
	if o.aheadOfClock = !jumps || o.count >= rowsToJump; o.count >= rowsToJump && o.least <= rules.trusted && jumps {
		s.greatest, s.mover, s.outliers = max(s.greatest, o.least), "", outliers{}
	}
	return false
}

// reach moves time with the wall clock through the outliers, once that has come to the first.
func (s *splitTime) reach(now int64) {
	if o := s.outliers; o.aheadOfClock && now >= o.least {
		if s.greatest, s.mover = max(s.greatest, min(now, o.greatest)), ""; now >= o.greatest {
			s.outliers = outliers{}
		}
	}
}

// takeAll is the quick way to take in rows of which none is late or an outlier. It returns
// the row that moved time last, or -1. If that does not hold it changes nothing.
func (s *splitTime) takeAll(times []int64, rules timeRules) (mover int, ok bool) {
	greatest, lag, mover := s.greatest, uint64(0), -1
	for row, t := range times {
		if t > greatest {
			greatest, mover = t, row
		}
		lag = max(lag, uint64(greatest-t))
	}
	if lag > uint64(rules.delay) || greatest > rules.trusted || rules.jump > 0 && greatest-rules.jump > s.greatest {
		return -1, false
	}
	if len(times) > 0 {
		s.greatest, s.outliers = greatest, outliers{}
	}
	return mover, true
}

// sendOnTime sorts a chunk's rows into those on time, late, and too far ahead. Only
// the split's time passes from chunk to chunk, so the wait for it is short.
func (s *sourceDriver) sendOnTime(c *chunk, b *tuple.Batch, locate operator.Locator) {
	n := s.node
	if c.previous != nil {
		select {
		case <-c.previous.timed:
			c.splitTime, c.previous = c.previous.splitTime, nil
		case <-n.execution.ctx.Done():
			return
		}
	}
	rules := timeRulesOf(s.rules)
	c.reach(rules.trusted)
	mover, clean := c.takeAll(b.Times, rules)
	nameMover := func() {
		if mover >= 0 {
			c.mover, mover = s.nameRow(b.Row(mover), locate), -1
		}
	}
	if clean {
		nameMover()
		close(c.timed)
		n.sendRows(n.outputs[0], b)
		return
	}
	s.onTime, s.late, s.refused = s.onTime[:0], s.late[:0], s.refused[:0]
	for row, t := range b.Times {
		switch {
		case s.rules.Lossless && (t > rules.horizon || c.isLate(t, rules)):
			s.onTime = append(s.onTime, int32(row))
		case t > rules.horizon:
			s.refused = append(s.refused, refusedRow{row: row, reason: operator.Failed})
		case !c.isLate(t, rules):
			s.onTime = append(s.onTime, int32(row))
			if before := c.greatest; c.take(t, rules) {
				mover = row
			} else if c.greatest != before {
				mover = -1
			}
		case len(n.step.Late.Edges) > 0:
			s.late = append(s.late, int32(row))
		default:
			nameMover()
			s.refused = append(s.refused, refusedRow{row, operator.Late, c.greatest, c.mover})
		}
	}
	nameMover()
	close(c.timed)
	c.rejected = len(s.refused)
	for _, each := range s.refused {
		s.reject(b.Row(each.row), locate, each.reason, each.why(b.Times[each.row], rules))
	}
	s.sendChosen(n.outputs[0], b, s.onTime)
	s.sendChosen(n.lateOutput(), b, s.late)
}

// refusedRow is a row that is too far ahead, or is late for the time that mover had set.
type refusedRow struct {
	row      int
	reason   operator.Reason
	greatest int64
	mover    string
}

func (r refusedRow) why(t int64, rules timeRules) string {
	if r.reason != operator.Late {
		return fmt.Sprintf("event time %s is more than max_ahead past the wall clock", timeText(t))
	}
	why := fmt.Sprintf("event time %s is %s behind an earlier row's, which is more than max_delay (%s)",
		timeText(t), text.AppendDuration(nil, r.greatest-t), text.AppendDuration(nil, rules.delay))
	if r.mover != "" {
		why += fmt.Sprintf("; time was moved to %s by %s", timeText(r.greatest), r.mover)
	}
	return why
}

// nameRow gives a row's position or, if it has none, the start of its record.
func (s *sourceDriver) nameRow(row tuple.Row, locate operator.Locator) string {
	position, data := locateRow(row, locate)
	if position == "" {
		position = fmt.Sprintf("the row %.200s", data)
	}
	return strings.ToValidUTF8(s.node.vertex.redactor.Load().Text(position), "\uFFFD")
}

func locateRow(row tuple.Row, locate operator.Locator) (position, data string) {
	if locate == nil {
		return "", string(text.AppendRowJSON(nil, row))
	}
	return locate(row.Index)
}

func (s *sourceDriver) reject(row tuple.Row, locate operator.Locator, reason operator.Reason, why string) {
	reject := operator.Reject{Reason: reason, Message: why}
	reject.Position, reject.Data = locateRow(row, locate)
	_ = s.node.instance.Reject(reject) // an error has failed the run, which the emit reports
}

func (s *sourceDriver) sendChosen(out *output, b *tuple.Batch, rows []int32) {
	if s.scratch == nil {
		s.scratch = s.node.outputs[0].newBatch()
	}
	s.scratch.Reset()
	s.scratch.AppendRows(b, rows)
	s.node.sendRows(out, s.scratch)
}

func timeText(t int64) string { return string(text.AppendTimestamp(nil, t)) }

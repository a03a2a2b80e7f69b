package lower

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/calendar"
	"github.com/weirstream/weir/internal/facts"
	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/tuple"
)

// timeOf returns how an expression follows a stream's event time, or nil.
func (l *lowerer) timeOf(s *stream, e *logical.Expr) *facts.Time {
	if i := slices.IndexFunc(s.exact, func(known timedExpr) bool { return known.value.Equal(e) }); i >= 0 {
		return s.exact[i].time
	}
	switch args := e.Args; {
	case !s.timed:
	case e.Kind == syntax.Column:
		return s.times[e.ID]
	case e.IsCall("event_time"):
		return &facts.Time{}
	case e.Kind == syntax.Cast && e.Type.Kind() == tuple.KindDate, e.IsCall("date"):
		return l.floor(s, args[0], facts.Days)
	case e.Kind == syntax.Cast && (e.Type.Kind() == tuple.KindTimestamp || e.Type.Kind() == tuple.KindTimestampNanos):
		return l.timeOf(s, args[0])
	case e.IsCall("timezone"):
		return l.timeOf(s, args[1]).Widened(-calendar.Day, calendar.Day)
	case e.IsCall("+", "date_add") && len(args) == 2:
		return cmp.Or(l.shifted(s, args[0], args[1], 1), l.shifted(s, args[1], args[0], 1))
	case e.IsCall("-") && len(args) == 2:
		return l.shifted(s, args[0], args[1], -1)
	case e.IsCall("time_bucket", "date_trunc", "datetrunc"):
		if g, ok := l.gridOf(e); ok {
			return l.floor(s, args[1], g)
		} else if g.Size > 0 {
			return l.timeOf(s, args[1]).Widened(1-g.Size, 0)
		}
	}
	return nil
}

// farthest bounds the distances that are reckoned with, so that their sums fit a duration.
const farthest = 50 * 366 * calendar.Day

func (l *lowerer) shifted(s *stream, value, by *logical.Expr, sign int64) *facts.Time {
	if len(logical.Reads(by)) > 0 {
		return nil
	}
	time := l.timeOf(s, value)
	months, micros, ok := l.Interval(by)
	if days, isInt := l.Int(by); isInt && max(days, -days) < farthest/calendar.Day {
		micros, ok = days*calendar.Day, true
	}
	if time == nil || !ok || max(micros, -micros, -time.Least, time.Most) > farthest || max(months, -months) > farthest/(31*calendar.Day) {
		return nil
	}
	if time, months = time.Plus(sign*micros), sign*months; months == 0 {
		return time
	}
	// A month is also cut short to end within the next.
	shortest, longest := months*28*calendar.Day, months*31*calendar.Day
	return time.Widened(min(shortest, longest)-3*calendar.Day, max(shortest, longest))
}

// floor returns the time of the start of the bucket that a value is in.
func (l *lowerer) floor(s *stream, value *logical.Expr, g facts.Grid) *facts.Time {
	time := l.timeOf(s, value)
	floor := time.Floor(g)
	switch {
	case time == nil:
	case value.IsCall("timezone") && g.Zone == "" && facts.Days.Size <= g.Longest() && g.Contains(facts.Days):
		if zone, ok := l.text(value.Args[0]); ok {
			if local := l.timeOf(s, value.Args[1]).Floor(facts.NewGrid(g.Size, g.Offset, g.Months, zone)); local.Bucket != nil {
				floor.Bucket = &facts.Bucket{Grid: local.Bucket.Grid, Local: true}
			}
		}
	case time.Bucket != nil && time.Bucket.Local && time.Bucket.Shift == 0 && g == facts.Days:
		return time
	}
	return floor
}

func (l *lowerer) text(e *logical.Expr) (string, bool) {
	if value := l.Constant(e); value != nil && value.Type.Kind() == tuple.KindString && !value.IsNull(0) {
		return value.StringAt(0), true
	}
	return "", false
}

// gridOf returns the buckets of a call of time_bucket or date_trunc. Of parts of a day in a zone it knows only the size.
func (l *lowerer) gridOf(call *logical.Expr) (g facts.Grid, ok bool) {
	const monday = 10_959 * calendar.Day // the first of 2000
	origin, firstMonth := int64(monday), int64(2000*12)
	months, micros, ok := l.Interval(call.Args[0])
	if name, _ := l.text(call.Args[0]); !call.IsCall("time_bucket") {
		var unit calendar.Unit
		unit, ok = calendar.UnitNamed(strings.ToLower(name))
		months, micros, firstMonth = unit.Months, unit.Micros, 0
	}
	var zone string
	if len(call.Args) > 2 && ok {
		third := call.Args[2]
		if instant, isOrigin := l.Int(logical.Call("epoch_us", logical.Cast(third, tuple.Timestamp))); isOrigin {
			origin, firstMonth = instant, calendar.MonthOf(instant)
		} else if name, isZone := l.text(third); isZone {
			zone = name
		} else {
			var offset int64
			_, offset, ok = l.Interval(third)
			origin, ok = origin+offset, ok && months == 0
		}
	}
	switch {
	case !ok || (months > 0) == (micros > 0) || min(months, micros) < 0 || micros > farthest || months > farthest/(31*calendar.Day):
		return g, false
	case months > 0:
		return facts.NewGrid(months, firstMonth-1970*12, true, zone), true
	default:
		g = facts.NewGrid(micros, origin, false, zone)
		return g, g.Zone == "" || micros%calendar.Day == 0
	}
}

// retime gives rows the event time that an expression has, which is never null.
func (l *lowerer) retime(in *stream, to *logical.Expr, offset int) *stream {
	settings, time := Settings{"to": in.sql(to)}, l.timeOf(in, to)
	out := in.then("")
	if time != nil && in.watermarked {
		settings["back"] = duration(max(-time.Least, 0))
		out.timing = out.moved(func(other *facts.Time) *facts.Time { return other.Widened(-time.Most, -time.Least) })
	} else {
		out.timing = timing{timed: true, endless: in.endless, times: map[int]*facts.Time{}}
	}
	out.exact = []timedExpr{{to, &facts.Time{}}}
	if to.Kind == syntax.Column {
		out.times[to.ID] = &facts.Time{}
	}
	out.hasNanos = out.hasNanos || l.TypeOf(to).Kind() == tuple.KindTimestampNanos
	out.ref = l.step("retime", offset, settings, in)
	return out
}

// exactly returns rows whose event time is a fixed distance from an expression's.
func (l *lowerer) exactly(in *stream, e *logical.Expr, offset int) *stream {
	if l.timeOf(in, e).IsExact() {
		return in
	}
	return l.retime(in, e, offset)
}

// instants is the grid whose every bucket is one microsecond.
var instants = facts.Grid{Size: 1}

// byWindows finds windows such that rows with equal keys are in the same one. It may retime the rows for that.
func (l *lowerer) byWindows(in *stream, keys []*logical.Expr, offset int) (out *stream, g facts.Grid, ok bool) {
	var nearest *logical.Expr
	for _, key := range keys {
		switch time := l.timeOf(in, key); {
		case time == nil || !in.watermarked:
		case time.Bucket != nil:
			if !ok || time.Bucket.Longest() < g.Longest() {
				g, ok = time.Bucket.Grid, true
			}
		case nearest == nil || time.Least > l.timeOf(in, nearest).Least:
			nearest = key
		}
	}
	if ok || nearest == nil {
		return in, g, ok
	}
	return l.exactly(in, nearest, offset), instants, true
}

// followsTime reports whether an order begins with a time that the watermark settles.
func (l *lowerer) followsTime(in *stream, order []syntax.OrderKey) bool {
	return in.watermarked && len(order) > 0 && !order[0].Descending && l.timeOf(in, order[0].Value) != nil
}

// describe names a grid's buckets for a note.
func describe(g facts.Grid) string {
	if g == instants {
		return "each event time"
	}
	return strings.TrimSuffix(fmt.Sprintf("each %s of event time in %s", tumbling(g)["tumble"], g.Zone), " in ")
}

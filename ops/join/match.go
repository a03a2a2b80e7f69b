package join

import (
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/grid"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/suggest"
	"github.com/weirstream/weir/tuple/text"
	"github.com/weirstream/weir/window"
)

type form string

const (
	within form = "within"
	asOf   form = "asof"
	tumble form = "tumble"
	table  form = "table"
	always form = "always"
)

const matchForms = "{within: [-5s, 10s]}, asof, {asof: 1m}, {tumble: 1h}, table or always"

// Match says which right rows a left row meets.
type Match struct {
	form form
	// The right row's time minus the left's lies from earliest to latest, if bounded.
	earliest, latest time.Duration
	bounded          bool
	windows          window.Spec
}

// Within matches the right rows whose time minus the left row's lies in a range, ends included.
func Within(earliest, latest time.Duration) Match {
	return Match{form: within, earliest: earliest, latest: latest, bounded: true}
}

// AsOf matches the latest right row at or before the left row's time; among equals, the
// last to arrive.
func AsOf() Match { return Match{form: asOf} }

// AsOfAtMost is [AsOf] for a right row that is at most age older than the left.
func AsOfAtMost(age time.Duration) Match { return Match{form: asOf, earliest: -age, bounded: true} }

// Tumbling matches the right rows in the left row's window.
func Tumbling(size time.Duration) Match { return Match{form: tumble, windows: *window.Tumbling(size)} }

// Monthly is [Tumbling] for windows of some calendar months.
func Monthly(months int) Match { return Match{form: tumble, windows: *window.Monthly(months)} }

// In returns a match by the same windows on the calendar of a zone such as America/New_York.
func (m Match) In(zone string) Match {
	m.windows.Zone = zone
	return m
}

// Shifted returns a match by the same windows, starting later by an offset.
func (m Match) Shifted(offset time.Duration) Match {
	m.windows = *m.windows.Shifted(offset)
	return m
}

// Table matches the rows of a finite right side, which is read whole first.
func Table() Match { return Match{form: table} }

// Always matches right rows of any time.
func Always() Match { return Match{form: always} }

func (m Match) usesTime() bool { return m.form != table && m.form != always }

// String spells the match as a pipeline file does.
func (m Match) String() string {
	spell := func(d time.Duration) []byte { return text.AppendDuration(nil, d.Microseconds()) }
	switch {
	case m.form == within:
		return fmt.Sprintf("{within: [%s, %s]}", spell(m.earliest), spell(m.latest))
	case m.form == asOf && m.bounded:
		return fmt.Sprintf("{asof: %s}", spell(-m.earliest))
	case m.form == tumble:
		return m.windows.String()
	default:
		return string(m.form)
	}
}

// DecodeSetting implements [setting.Custom].
func (m *Match) DecodeSetting(node *setting.Node, decode func(*setting.Node, any) error) error {
	if node.Shape == setting.Mapping {
		return m.decodeMapping(node, decode)
	}
	mistake := errors.New("expected " + matchForms)
	if node.Shape == setting.Scalar {
		var word string
		if err := decode(node, &word); err != nil {
			return err
		}
		switch form(word) {
		case asOf, table, always:
			*m = Match{form: form(word)}
			return nil
		case within, tumble:
		default:
			mistake = suggest.Unknown("match", word, []string{string(asOf), string(table), string(always), string(within), string(tumble)})
		}
	}
	return &setting.Error{Node: node, Err: mistake}
}

// matchWord is a [Match] that is written as one word.
type matchWord string

func (matchWord) Choices() []string { return []string{string(asOf), string(table), string(always)} }

// matchMapping is a [Match] that is written as a mapping.
type matchMapping struct {
	Within []time.Duration `weir:"within" doc:"The least and the most that the right row's time minus the left's may be."`
	AsOf   *time.Duration  `weir:"asof" doc:"The latest right row, if it is at most this much older."`
	Tumble *window.Length  `weir:"tumble" doc:"The right rows in the same window of this length."`
	Zone   string          `weir:"zone" doc:"The time zone that those windows follow."`
	Offset window.Offset   `weir:"offset" doc:"How much later than usual those windows start."`
}

func (m *Match) decodeMapping(node *setting.Node, decode func(*setting.Node, any) error) error {
	var written matchMapping
	if err := decode(node, &written); err != nil {
		return err
	}
	switch alone := len(node.Entries) == 1; {
	case alone && len(written.Within) == 2:
		*m = Within(written.Within[0], written.Within[1])
	case alone && written.AsOf != nil:
		*m = AsOfAtMost(*written.AsOf)
	case written.Tumble != nil && written.Within == nil && written.AsOf == nil:
		if *m = Tumbling(written.Tumble.Duration); written.Tumble.Months > 0 {
			*m = Monthly(written.Tumble.Months)
		}
		m.windows.Zone, m.windows.Offset = written.Zone, written.Offset
	default:
		return &setting.Error{Node: node, Err: errors.New("expected one of " + matchForms)}
	}
	return nil
}

// SettingForm implements [setting.Custom].
func (*Match) SettingForm() string { return matchForms }

// SettingShapes implements [setting.Shaped].
func (*Match) SettingShapes() []any { return []any{matchWord(""), matchMapping{}} }

// timing is a checked [Match].
type timing struct {
	Match
	grid window.Plan
	// nanos is each side's [operator.Stream.Nanos], where the match depends on it.
	nanos [2]*int
}

// String spells the match for the meaning of saved state.
func (t timing) String() string {
	if t.form == tumble {
		return t.grid.String()
	}
	return t.Match.String()
}

func (m Match) typecheck(tc *operator.Typecheck) timing {
	checked := timing{Match: m}
	refuse := func(format string, args ...any) { tc.Report("match", fmt.Errorf(format, args...)) }
	switch {
	case m.form == "":
		refuse("set it to %s", matchForms)
		return checked
	case m.form == table && tc.Inputs[right].Endless:
		refuse("a table is read whole first, and the right side is endless; for a table that changes, use always or asof")
	case m.form == asOf && m.earliest > 0:
		refuse("the age cannot be negative")
	case m.earliest > m.latest:
		refuse("the range is empty; write its earlier end first, as in [-5s, 10s]")
	case m.earliest%time.Microsecond != 0 || m.latest%time.Microsecond != 0:
		refuse("event time counts whole microseconds")
	case m.form != tumble && m.windows != window.Spec{}:
		refuse("a zone or an offset goes with tumble")
	case m.form == tumble:
		checked.grid = m.windows.Typecheck(tc, "match", operator.Stream{Timed: true}) // the sides' times are checked below
	}
	for side, in := range tc.Inputs {
		switch {
		case !m.usesTime():
		case !in.Timed:
			refuse("the %s side has no event time to match by; set event_time on its source, or match by table or always", sideNames[side])
		case in.Endless && !in.Watermarked:
			refuse("the %s side is endless and its watermark does not advance; set max_delay on every source", sideNames[side])
		case in.Nanos != nil && m.form != tumble && !tc.KeepsOldRule("times are matched to the microsecond"):
			checked.nanos[side] = in.Nanos
		}
	}
	return checked
}

// timeBounds does the arithmetic of a match, for one instance.
type timeBounds struct {
	form             form
	earliest, latest int64
	grid             *grid.Grid
	window           grid.Bounds // the last that was asked for
}

func (t timing) newBounds() *timeBounds {
	r := &timeBounds{form: t.form, earliest: t.earliest.Microseconds(), latest: t.latest.Microseconds()}
	if t.form == tumble {
		r.grid = t.grid.NewGrid()
	}
	return r
}

// span returns the first and last time at which the other side's rows bear on a row at
// time t. The row waits until the watermark has passed the last.
func (r *timeBounds) span(side int, t int64) (first, last int64) {
	switch {
	case r.form == asOf:
		return tuple.BeforeTime, t
	case r.form == within && side == left:
		return t + r.earliest, t + r.latest
	case r.form == within:
		return t - r.latest, t - r.earliest
	case r.form == tumble:
		if !r.window.Contains(t) {
			r.window, _ = r.grid.Slice(t)
		}
		return r.window.Start, r.window.End - 1
	default:
		return tuple.BeforeTime, tuple.AfterTime
	}
}

// resultTime returns the event time of a result that a row at time t leads.
func (r *timeBounds) resultTime(t int64) int64 {
	if r.form == tumble {
		_, t = r.span(left, t)
	}
	return t
}

// Package window describes how a stream is cut into windows, and does the
// arithmetic of event time.
//
// A [Spec] is what a user writes. Its typecheck gives a [Plan], whose [Grid] says
// where tumbling and hopping windows lie.
package window

import (
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple/text"
)

// MaxOverlap is the most windows that one row may fall in.
const MaxOverlap = 100_000

// Spec is an operator's window setting. It has one of Tumble, Slide and Session.
type Spec struct {
	Tumble  Length `weir:"tumble" doc:"Windows of this length, end to end."`
	Slide   Length `weir:"slide" doc:"Windows of this length, which start as often as every says."`
	Every   Length `weir:"every" doc:"The time from the start of one sliding window to that of the next."`
	Session Length `weir:"session" doc:"Rows of a key that are less than this apart share a window."`
	Zone    string `weir:"zone" doc:"The time zone whose days, weeks (from Monday) and months the windows follow."`
}

// Tumbling returns windows of the given size, end to end.
func Tumbling(size time.Duration) *Spec { return &Spec{Tumble: Length{Duration: size}} }

// Monthly returns windows of some calendar months, end to end.
func Monthly(months int) *Spec { return &Spec{Tumble: Length{Months: months}} }

// Hopping returns windows of the given size, one of which starts every so often.
func Hopping(size, every time.Duration) *Spec {
	return &Spec{Slide: Length{Duration: size}, Every: Length{Duration: every}}
}

// Sessions returns windows of a key's rows that are less than gap apart.
func Sessions(gap time.Duration) *Spec { return &Spec{Session: Length{Duration: gap}} }

// In returns the same windows on the calendar of a zone such as America/New_York.
func (s Spec) In(zone string) *Spec {
	s.Zone = zone
	return &s
}

// String spells the windows as a pipeline file does.
func (s Spec) String() string {
	form := "tumble: " + s.Tumble.String()
	if s.Slide.isSet() {
		form = fmt.Sprintf("slide: %s, every: %s", s.Slide, s.Every)
	} else if s.Session.isSet() {
		form = "session: " + s.Session.String()
	}
	if s.Zone != "" {
		form += ", zone: " + s.Zone
	}
	return "{" + form + "}"
}

// Plan is a checked [Spec].
type Plan struct {
	size, hop Length
	zone      *time.Location
	session   bool
}

// Gap returns the microseconds of silence that end a session, if these are sessions.
func (p Plan) Gap() (gap int64, ok bool) { return p.size.Duration.Microseconds(), p.session }

// Typecheck checks the windows, and that input can be cut into them. It reports
// mistakes under the name of the setting; the plan is then not to be used.
func (s Spec) Typecheck(tc *operator.Typecheck, setting string, input operator.Stream) Plan {
	switch {
	case !input.Timed:
		tc.Report(setting, errors.New("the input has no event time to cut windows by; set event_time on its source"))
	case input.Endless && !input.Watermarked:
		tc.Report(setting, errors.New(
			"the input is endless and its watermark does not advance, so no window would close; set max_delay on every source"))
	}
	c := checker{tc, setting, s}
	plan := Plan{session: s.Session.isSet()}
	if s.Zone != "" {
		var err error
		plan.zone, err = text.Zone(s.Zone)
		tc.Report(setting+".zone", err)
	}
	if s.Every.isSet() && !s.Slide.isSet() {
		c.refuse("every", "this goes with slide, as in {slide: 1m, every: 10s}")
	}
	switch forms := [...]bool{s.Tumble.isSet(), s.Slide.isSet(), s.Session.isSet()}; forms {
	case [...]bool{true, false, false}:
		c.length("tumble", s.Tumble)
		plan.size, plan.hop = s.Tumble, s.Tumble
	case [...]bool{false, true, false}:
		c.hopping()
		plan.size, plan.hop = s.Slide, s.Every
	case [...]bool{false, false, true}:
		c.sessions()
		plan.size, plan.hop = s.Session, s.Session
	default:
		tc.Report(setting, errors.New("set exactly one of tumble, slide and session, as in {tumble: 1m}"))
	}
	return plan
}

type checker struct {
	tc      *operator.Typecheck
	setting string
	Spec
}

func (c checker) refuse(key, format string, args ...any) {
	c.tc.Report(c.setting+"."+key, fmt.Errorf(format, args...))
}

func (c checker) length(key string, l Length) (ok bool) {
	err := l.check()
	if err == nil && c.Zone != "" && l.Duration%day != 0 {
		err = fmt.Errorf("with a zone, windows are whole days, weeks or months, which %s is not", l)
	}
	return !c.tc.Report(c.setting+"."+key, err)
}

func (c checker) hopping() {
	sizeOK := c.length("slide", c.Slide)
	switch {
	case !c.Every.isSet():
		c.refuse("slide", "add every to say how often a window starts, as in {slide: 1m, every: 10s}")
	case !c.length("every", c.Every) || !sizeOK:
	case (c.Slide.Months > 0) != (c.Every.Months > 0):
		c.refuse("every", "months have no fixed length, so slide and every must both be months, or neither")
	default:
		if overlap := (c.Slide.count()-1)/c.Every.count() + 1; overlap > MaxOverlap {
			c.refuse("every", "a row would fall in %d windows, and the limit is %d; start them less often", overlap, MaxOverlap)
		}
	}
}

func (c checker) sessions() {
	if c.Zone != "" {
		c.refuse("zone", "sessions follow no calendar; remove the zone")
	}
	if !c.tc.Report(c.setting+".session", c.Session.check()) && c.Session.Months > 0 {
		c.refuse("session", "months have no fixed length; write the gap in days, such as 30d")
	}
}

package expr

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/calendar"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// Clock is the zone in which an expression reads and shows the times that name none. The zero
// Clock is UTC.
type Clock struct {
	Zone         *time.Location
	RepeatedHour text.RepeatedHour
}

// IsUTC reports whether the clock shows instants as they are.
func (c Clock) IsUTC() bool { return c.Zone == nil || c.Zone == time.UTC }

// Midnight returns the first instant of a date.
func (c Clock) Midnight(days int64) int64 {
	first, _ := text.InstantsFromWall(days*calendar.SecondsPerDay, c.Zone)
	return first * calendar.Second
}

// show returns what the clock shows at an instant, as if that were UTC.
func (c Clock) show(micros int64) int64 {
	if c.IsUTC() {
		return micros
	}
	_, offset := time.UnixMicro(micros).In(c.Zone).Zone()
	return micros + int64(offset)*calendar.Second
}

// read is the inverse of show.
func (c Clock) read(wall int64) (int64, error) {
	seconds, ok := c.RepeatedHour.Unix(calendar.FloorDiv(wall, calendar.Second), c.Zone)
	if !ok {
		return 0, fmt.Errorf("%s %s", utc(wall).Format(time.DateTime), text.ShownTwice)
	}
	return seconds*calendar.Second + calendar.FloorMod(wall, calendar.Second), nil
}

// readLater is read for a computed time. One that is shown twice is the later.
func (c Clock) readLater(wall int64) int64 {
	micros, _ := Clock{c.Zone, text.Later}.read(wall)
	return micros
}

// clockOf returns the clock of an operation, which is UTC for a time that is a clock's reading already.
func (n *node) clockOf() Clock {
	if slices.ContainsFunc(n.args, func(arg *node) bool { return arg.isReading }) {
		return Clock{}
	}
	return n.clock
}

// inheritClock gives an operation the clock of its arguments.
func (n *node) inheritClock() {
	for _, arg := range n.args {
		if n.isReading = n.isReading || arg.isReading && isInstant(n.typ); n.clock.IsUTC() {
			n.clock = arg.clock
		}
	}
}

// besideReadings has the literals beside a clock's reading count as readings too.
func besideReadings(args []*node) {
	if !slices.ContainsFunc(args, func(arg *node) bool { return arg.isReading }) {
		return
	}
	for i, arg := range args {
		if arg.literal == stringLiteral || arg.typ.Kind() == tuple.KindDate {
			reading := *arg
			args[i], reading.isReading = &reading, true
		}
	}
}

func isInstant(t tuple.Type) bool {
	return t.Kind() == tuple.KindTimestamp || t.Kind() == tuple.KindTimestampNanos
}

// wall returns what the expression's clock shows at the instant in argument k.
func (r *row) wall(k int) int64 { return r.clock.show(r.int(k)) }

// clockAt returns the clock of the zone that argument k names, or else the expression's.
func (r *row) clockAt(k int) (Clock, error) {
	if !r.has(k) {
		return r.clock, nil
	}
	zone, err := r.zones.get(r.string(k), loadZone)
	return Clock{zone, text.Later}, err
}

// byClock adapts a cast between an instant and a date or text, which goes by UTC, to a clock.
func byClock(clock Clock, from, to tuple.Type, convert converter) converter {
	units := int64(1)
	if from.Kind() == tuple.KindTimestampNanos || to.Kind() == tuple.KindTimestampNanos {
		units = 1000
	}
	switch {
	case isInstant(from) && (to.Kind() == tuple.KindDate || to.Kind() == tuple.KindString):
		return func(out, in *tuple.Vector, i int) error {
			micros := calendar.FloorDiv(in.Ints[i], units)
			return convert(out, &tuple.Vector{Type: from, Ints: []int64{in.Ints[i] + (clock.show(micros)-micros)*units}}, 0)
		}
	case isInstant(to) && !isInstant(from):
		return func(out, in *tuple.Vector, i int) error {
			last := out.Len()
			if err := convert(out, in, i); err != nil || out.IsNull(last) || from.Kind() != tuple.KindDate && !isLocalText(in.BytesAt(i)) {
				return err
			}
			wall := calendar.FloorDiv(out.Ints[last], units)
			micros, err := clock.read(wall)
			if from.Kind() == tuple.KindDate {
				micros, err = clock.Midnight(in.Ints[i]), nil
			}
			out.Ints[last] += (micros - wall) * units
			return err
		}
	default:
		return convert
	}
}

// isLocalText reports whether a time in text or JSON names no zone.
func isLocalText(b []byte) bool {
	b = bytes.Trim(b, "\" \t\r\n")
	reading, ok := text.ParseReading(b)
	if !ok {
		reading, ok = text.ParseReading(regularTimestamp(b))
	}
	return ok && reading.Local
}

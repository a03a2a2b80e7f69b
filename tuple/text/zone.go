package text

import (
	"fmt"
	"time"
	_ "time/tzdata" // zones work on a machine that has no zone files

	"github.com/weirstream/weir/internal/calendar"
)

// Zone returns the time zone with an IANA name such as Europe/Berlin. It refuses
// "Local", with which results would depend on the machine.
func Zone(name string) (*time.Location, error) {
	if name == "Local" || name == "localtime" {
		return nil, fmt.Errorf("time zone %q differs from machine to machine; name one, such as America/New_York", name)
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" {
		return nil, fmt.Errorf("unknown time zone %q; write UTC, or a name such as America/New_York", name)
	}
	return zone, nil
}

// UnixFromWall returns the Unix second at which clocks in zone show wall, given
// as seconds from 1970-01-01 00:00. A time that they show twice is the later
// one; a time that they skip moves forward by the gap. A nil zone is UTC.
func UnixFromWall(wall int64, zone *time.Location) int64 {
	_, later := InstantsFromWall(wall, zone)
	return later
}

// InstantsFromWall is [UnixFromWall] with both instants, which differ only for a time that is shown twice.
func InstantsFromWall(wall int64, zone *time.Location) (earlier, later int64) {
	if zone == nil || zone == time.UTC {
		return wall, wall
	}
	before, after := offsetAt(wall-calendar.SecondsPerDay, zone), offsetAt(wall+calendar.SecondsPerDay, zone)
	switch {
	case before != after && offsetAt(wall-after, zone) != after:
		return wall - before, wall - before
	case before != after && offsetAt(wall-before, zone) == before:
		return wall - before, wall - after
	default:
		return wall - after, wall - after
	}
}

func offsetAt(unix int64, zone *time.Location) int64 {
	_, offset := time.Unix(unix, 0).In(zone).Zone()
	return int64(offset)
}

// RepeatedHour says which instant is meant by a local time that the clocks show twice. With
// the zero value, such a time makes a bad record.
type RepeatedHour string

// The two instants.
const (
	Earlier RepeatedHour = "earlier"
	Later   RepeatedHour = "later"
)

// Choices lists them, for package setting.
func (RepeatedHour) Choices() []string { return []string{string(Earlier), string(Later)} }

// ShownTwice ends the cause of such a bad record.
const ShownTwice = "is shown twice by the zone's clocks, as they are put back; set `repeated_hour: earlier` or `repeated_hour: later`"

// Unix is [UnixFromWall], but fails for a time that is shown twice unless r says which is meant.
func (r RepeatedHour) Unix(wall int64, zone *time.Location) (unix int64, ok bool) {
	earlier, later := InstantsFromWall(wall, zone)
	if r == Earlier {
		return earlier, true
	}
	return later, r == Later || earlier == later
}

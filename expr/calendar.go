package expr

import (
	"path"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/calendar"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

const lastYear = 9999

// zones spares rows that name a zone from reading its file again. It holds only
// valid names, of which there are a few hundred.
var zones sync.Map

func loadZone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := text.Zone(name)
	if err == nil && path.Clean(name) == name {
		zones.Store(name, zone)
	}
	return zone, err
}

// civilDays reports whether there is such a date in the years 1 to 9999.
func civilDays(year, month, day int64) (int64, bool) {
	if year < 1 || year > lastYear || month < 1 || month > 12 || day < 1 || day > int64(calendar.DaysInMonth(int(year), int(month))) {
		return 0, false
	}
	return calendar.DaysFromCivil(int(year), int(month), int(day)), true
}

func daysInMonthOf(micros int64) int64 {
	month := calendar.MonthOf(micros)
	return int64(calendar.DaysInMonth(int(month/12), int(month%12)+1))
}

func utc(micros int64) time.Time { return time.UnixMicro(micros).UTC() }

// startOfMonth is [calendar.StartOfMonth] in the years 1 to 9999.
func startOfMonth(month int64) (micros int64, ok bool) {
	if month < 12 || month >= (lastYear+1)*12 {
		return 0, false
	}
	return calendar.StartOfMonth(month), true
}

// addInterval adds the months first, keeping the day of the month or else taking the last.
func addInterval(micros int64, span interval) (int64, bool) {
	if span.months != 0 {
		month := calendar.MonthOf(micros) + span.months // out of range if it wraps
		start, ok := startOfMonth(month)
		if !ok {
			return 0, false
		}
		day := min(dayOfMonth(micros), daysInMonthOf(start))
		micros = start + (day-1)*calendar.Day + calendar.FloorMod(micros, calendar.Day)
	}
	return addInts(micros, span.micros)
}

func (r *row) putDate(days int64, ok bool) error {
	inRange := days >= tuple.MinTimestamp/calendar.Day && days <= tuple.MaxTimestamp/calendar.Day
	return appendIf(ok && inRange, &r.out.Ints, days, errTimestampRange)
}

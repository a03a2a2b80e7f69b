// Package calendar is the arithmetic of dates, and of times in microseconds since the Unix epoch.
package calendar

// Lengths of time, in microseconds.
const (
	Second = 1_000_000
	Minute = 60 * Second
	Hour   = 60 * Minute
	Day    = 24 * Hour
)

// SecondsPerDay is the length of a day in Unix time.
const SecondsPerDay = Day / Second

// FloorDiv divides and rounds down. The divisor is positive.
func FloorDiv(a, b int64) int64 { return a/b + a%b>>63 }

// FloorMod is the remainder of [FloorDiv], which is never negative.
func FloorMod(a, b int64) int64 { return a%b + a%b>>63&b }

// DayOf counts days from 1970-01-01.
func DayOf(micros int64) int64 { return FloorDiv(micros, Day) }

// MonthOf counts months from January of the year 0.
func MonthOf(micros int64) int64 {
	year, month, _ := CivilFromDays(DayOf(micros))
	return int64(year*12 + month - 1)
}

// StartOfMonth is the inverse of [MonthOf].
func StartOfMonth(month int64) (micros int64) {
	return DaysFromCivil(int(FloorDiv(month, 12)), int(FloorMod(month, 12))+1, 1) * Day
}

const (
	daysPerEra = 146_097 // 400 years
	// The arithmetic counts from a 1 March long ago, so that a leap day ends its
	// year and nothing is negative.
	shiftEras = 1 << 20
	shiftDays = 719_468 + shiftEras*daysPerEra
)

// DaysFromCivil returns the days from 1970-01-01 to a date of the proleptic
// Gregorian calendar. The month is 1 to 12.
func DaysFromCivil(year, month, day int) int64 {
	y, m := uint64(int64(year)+shiftEras*400), uint64(month)
	if m <= 2 {
		y, m = y-1, m+12
	}
	centuries := y / 100
	return int64(y*1461/4-centuries+centuries/4+(979*m-2919)/32) + int64(day) - 1 - shiftDays
}

// CivilFromDays is the inverse of [DaysFromCivil].
func CivilFromDays(days int64) (year, month, day int) {
	quarters := 4*uint64(days+shiftDays) + 3
	inCentury := uint32(quarters%daysPerEra) | 3
	inYear := inCentury % 1461 / 4
	year = int(100*(quarters/daysPerEra)) + int(inCentury/1461) - shiftEras*400
	monthAndDay := 2141*inYear + 197_913
	month, day = int(monthAndDay>>16), int(monthAndDay&0xffff/2141)+1
	if month > 12 {
		year, month = year+1, month-12
	}
	return year, month, day
}

// DaysInMonth returns the length of a month, 1 to 12.
func DaysInMonth(year, month int) int {
	switch {
	case month != 2:
		return 30 + (month+month/8)&1
	case year%4 == 0 && (year%100 != 0 || year%400 == 0):
		return 29
	default:
		return 28
	}
}

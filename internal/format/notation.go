package format

// The orders of day and month, for [Notation.Dates].
const (
	DayFirst   = "day_first"
	MonthFirst = "month_first"
)

// Notation is how an input writes numbers and dates. The zero value takes plain
// numbers, and dates whose day cannot be mistaken for their month.
type Notation struct {
	// Decimal is '.' or ','. Once it is known, thousands marks are read too.
	Decimal byte
	// Unmarked is the columns that have not themselves shown that Decimal is their mark. A number in
	// them whose value depends on it makes a bad record.
	Unmarked []string
	// Dates is [DayFirst], [MonthFirst], or a pattern such as %d.%m.%y.
	Dates string
}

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
	// Dates is [DayFirst], [MonthFirst], or a pattern such as %d.%m.%y.
	Dates string
}

// Survey is an inferrer that also finds the notation.
type Survey interface {
	Inferrer
	// Notation returns the given one with what was found filled in. It fails if some
	// column can be read in two ways.
	Notation() (Notation, error)
}

// Surveyor is a [Format] whose notation can be found from its values.
type Surveyor interface {
	// NewSurvey looks at the columns of a declared schema, or else at all.
	NewSurvey(options DecodeOptions) Survey
}

// NewSurvey returns f's survey, and whether that can find anything but a schema.
func NewSurvey(f Format, options DecodeOptions) (_ Survey, findsNotation bool) {
	if surveyor, ok := asSaved(f).Format.(Surveyor); ok {
		return surveyor.NewSurvey(options), true
	}
	return givenNotation{f.NewInferrer(options.Fixed), options.Notation}, false
}

type givenNotation struct {
	Inferrer
	notation Notation
}

func (g givenNotation) Notation() (Notation, error) { return g.notation, nil }

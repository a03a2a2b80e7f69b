package file

import (
	"errors"

	"github.com/weirstream/weir/internal/format/lines"
	"github.com/weirstream/weir/operator"
)

// patternedLines stands for the name of a format where there is a pattern.
const patternedLines = "lines with a pattern"

// patternFormat returns no Format after reporting a mistake.
func (r Read) patternFormat(tc *operator.Typecheck) namedFormat {
	delimited := r.dialect()
	if delimited.decimal = ""; r.Format != "" && r.Format != Lines || delimited.given() != nil {
		tc.Report("pattern", errors.New("it is for the format lines, with no delimiter, nulls, header, quote, escape or comment"))
		return namedFormat{}
	}
	pattern, err := lines.NewPattern(r.Pattern)
	if tc.Report("pattern", err) {
		return namedFormat{}
	}
	return namedFormat{Format: pattern, name: patternedLines}
}

package file

import (
	"fmt"

	"github.com/weirstream/weir/format"
	"github.com/weirstream/weir/tuple"
)

// findings is what a typecheck learnt from the input itself. A resumed run goes on with
// it, as the input may have changed and the saved state depends on it.
type findings struct {
	format   string        // "" unless it was sniffed
	schema   *tuple.Schema // nil unless it was inferred
	notation format.Notation
	surveyed bool // schema and notation are settled
}

// shaping returns the settings that findings depend on.
func (r Read) shaping() string {
	settings := fmt.Sprintf("path=%q format=%q delimiter=%q nulls=%q pattern=%q decimal=%q date_format=%q encoding=%q inferred=%t",
		r.Path, r.Format, r.Delimiter, r.Nulls, r.Pattern, r.Decimal, r.DateFormat, r.Encoding, r.Schema == nil)
	if r.Types != nil {
		settings += fmt.Sprintf(" types=%q", r.Types)
	}
	if r.Header != nil {
		settings += fmt.Sprintf(" header=%t", *r.Header)
	}
	if r.Skip != nil {
		settings += fmt.Sprintf(" skip=%d", *r.Skip)
	}
	return settings
}

func (r Read) remember(found findings) map[string]string {
	remembered := map[string]string{"settings": r.shaping(), "format": found.format, "dates": found.notation.Dates}
	if mark := found.notation.Decimal; mark != 0 {
		remembered["decimal"] = string(rune(mark))
	}
	if found.schema != nil {
		remembered["schema"] = found.schema.String()
	}
	return remembered
}

func (r Read) recall(remembered map[string]string) (found findings, err error) {
	if remembered["settings"] != r.shaping() {
		return found, nil
	}
	found.notation.Dates = remembered["dates"]
	if mark := remembered["decimal"]; mark != "" {
		found.notation.Decimal = mark[0]
	}
	if found.format = remembered["format"]; remembered["schema"] != "" {
		if found.schema, err = tuple.ParseSchema(remembered["schema"]); err != nil {
			err = fmt.Errorf("the schema that was saved with the state: %w", err)
		}
	}
	found.surveyed = r.Schema != nil || found.schema != nil
	return found, err
}

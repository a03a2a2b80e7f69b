package file

import (
	"fmt"
	"strings"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/tuple"
)

// findings is what a typecheck learnt from the input itself. A resumed run goes on with
// it, as the input may have changed and the saved state depends on it.
type findings struct {
	format   string        // "" unless it was sniffed
	schema   *tuple.Schema // nil unless it was inferred
	notation format.Notation
	surveyed bool // schema and notation are settled
	// firstRelease says that it was that version which found them. The input is then read as it was: an
	// inferred type rounds, and quotes, escapes and comments are not looked for.
	firstRelease bool
}

// shaping returns the settings that findings depend on.
func (r Read) shaping() string {
	settings := fmt.Sprintf("path=%q format=%q delimiter=%q nulls=%q pattern=%q decimal=%q date_format=%q encoding=%q inferred=%t",
		r.Path, r.Format, r.Delimiter, r.Nulls, r.Pattern, r.Decimal, r.DateFormat, r.Encoding, r.Schema == nil)
	if r.Types != nil {
		settings += fmt.Sprintf(" types=%q", r.Types)
	}
	if r.Changes.Form != "" {
		settings += " changes=" + string(r.Changes.Form)
	}
	if r.Header != nil {
		settings += fmt.Sprintf(" header=%t", *r.Header)
	}
	if r.Skip != nil {
		settings += fmt.Sprintf(" skip=%d", *r.Skip)
	}
	if r.Quote != nil {
		settings += fmt.Sprintf(" quote=%t", *r.Quote)
	}
	if r.Escape != "" {
		settings += fmt.Sprintf(" escape=%s", r.Escape)
	}
	if r.Comment != nil {
		settings += fmt.Sprintf(" comment=%q", *r.Comment)
	}
	return settings
}

func (r Read) remember(found findings) map[string]string {
	remembered := map[string]string{"settings": r.shaping(), "format": found.format, "dates": found.notation.Dates}
	if mark := found.notation.Decimal; mark != 0 {
		remembered["decimal"] = string(rune(mark))
	}
	if !found.firstRelease {
		remembered["rules"], remembered["unmarked"] = "2", strings.Join(found.notation.Unmarked, "\x00")
	}
	if found.schema != nil {
		remembered["schema"] = found.schema.String()
		for _, column := range found.schema.Fields() {
			if column.Type.IsVacant() {
				remembered["vacant"] += column.Name + "\x00"
			}
		}
	}
	return remembered
}

func (r Read) recall(remembered map[string]string) (found findings, err error) {
	if remembered["settings"] != r.shaping() {
		return found, nil
	}
	found.notation.Dates, found.firstRelease = remembered["dates"], remembered["rules"] == ""
	found.notation.Unmarked = splitNames(remembered["unmarked"])
	if mark := remembered["decimal"]; mark != "" {
		found.notation.Decimal = mark[0]
	}
	if found.format = remembered["format"]; remembered["schema"] != "" {
		if found.schema, err = tuple.ParseSchema(remembered["schema"]); err != nil {
			err = fmt.Errorf("the schema that was saved with the state: %w", err)
		} else {
			found.schema, err = withVacant(found.schema, splitNames(remembered["vacant"]))
		}
	}
	found.surveyed = r.Schema != nil || found.schema != nil
	return found, err
}

func splitNames(joined string) []string {
	return strings.FieldsFunc(joined, func(r rune) bool { return r == 0 })
}

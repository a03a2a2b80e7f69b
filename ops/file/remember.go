package file

import (
	"fmt"

	"github.com/weirstream/weir/tuple"
)

// findings is what a typecheck learnt from the input itself. A resumed run goes on with
// it, as the input may have changed and the saved state depends on it.
type findings struct {
	format string        // "" unless it was sniffed
	schema *tuple.Schema // nil unless it was inferred
}

// shaping returns the settings that findings depend on.
func (r Read) shaping() string {
	var types string
	if r.Types != nil {
		types = r.Types.String()
	}
	return fmt.Sprintf("path=%q format=%q types=%q delimiter=%q nulls=%q pattern=%q", r.Path, r.Format, types, r.Delimiter, r.Nulls, r.Pattern)
}

func (r Read) remember(found findings) map[string]string {
	remembered := map[string]string{"settings": r.shaping(), "format": found.format}
	if found.schema != nil {
		remembered["schema"] = found.schema.String()
	}
	return remembered
}

func (r Read) recall(remembered map[string]string) (found findings, err error) {
	if remembered["settings"] != r.shaping() {
		return found, nil
	}
	if found.format = remembered["format"]; remembered["schema"] != "" {
		if found.schema, err = tuple.ParseSchema(remembered["schema"]); err != nil {
			err = fmt.Errorf("the schema that was saved with the state: %w", err)
		}
	}
	return found, err
}

package state

import (
	"slices"

	"github.com/weirstream/weir/tuple"
)

// Migration makes rows that were saved under another spec fit the present one.
type Migration struct {
	// Convert gives rows with the same keys, and must not change the batch that it is given.
	// It is nil if the rows fit as they are.
	Convert func(saved *tuple.Batch) (*tuple.Batch, error)
	// Note tells the user what becomes of the state. `weir check` shows it.
	Note string
	// Incomplete says that the rows are those of an input, and lack columns which it has now. The state
	// is then kept only if nothing reads those, or the operator lists them as optional for that input.
	Incomplete bool
}

// MigrationFrom returns what makes rows that were saved under another spec fit s, or nil.
func (s Spec) MigrationFrom(saved Spec) *Migration {
	switch {
	case s.Equal(saved):
		return &Migration{}
	case s.Migrate == nil || s.Scope != saved.Scope:
		return nil
	default:
		return s.Migrate(s, saved)
	}
}

// differsOnlyInValues reports whether saved state has the same meaning and keys.
func (s Spec) differsOnlyInValues(saved Spec) bool {
	return saved.Meaning == s.Meaning && saved.Keys == s.Keys &&
		slices.EqualFunc(saved.Schema.Fields()[:s.Keys], s.Schema.Fields()[:s.Keys], tuple.Field.Equal)
}

// ByColumnName returns a spec that also takes rows which were saved with other columns after
// the key, as an input's are after an edit. A column that was not saved is null.
func (s Spec) ByColumnName() Spec {
	s.Migrate = func(s, saved Spec) *Migration {
		if !s.differsOnlyInValues(saved) {
			return nil
		}
		var from []int
		for _, field := range s.Schema.Fields() {
			at := slices.Index(saved.Schema.Names(), field.Name)
			if from = append(from, at); at >= 0 && tuple.MadeExact(tuple.NewVector(saved.Schema.Field(at).Type), field.Type) == nil {
				return nil
			}
		}
		return &Migration{Incomplete: slices.Contains(from, -1), Convert: func(saved *tuple.Batch) (*tuple.Batch, error) {
			rows := *saved
			rows.Schema, rows.Columns = s.Schema, make([]*tuple.Vector, len(from))
			for i, at := range from {
				if want := s.Schema.Field(i).Type; at < 0 {
					rows.Columns[i] = tuple.Nulls(want, rows.Len)
				} else if saved.Columns[at] != nil {
					rows.Columns[i] = tuple.MadeExact(saved.Columns[at], want)
				}
			}
			return &rows, nil
		}}
	}
	return s
}

// Formerly returns a spec that also takes rows which were saved under another wording of its meaning.
func (s Spec) Formerly(meaning string) Spec {
	otherwise := s.Migrate
	s.Migrate = func(present, saved Spec) *Migration {
		if present.Migrate = otherwise; saved.Meaning == meaning {
			saved.Meaning = present.Meaning
		}
		return present.MigrationFrom(saved)
	}
	return s
}

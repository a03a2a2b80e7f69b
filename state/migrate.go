package state

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/tuple"
)

// WithExactValues returns a spec that also takes the rows of checkpoint format 1, in which
// the times and durations of Go values were plain columns.
func (s Spec) WithExactValues() Spec {
	convert := func(saved *tuple.Batch) (*tuple.Batch, error) {
		rows := *saved
		rows.Schema, rows.Columns = s.Schema, slices.Clone(saved.Columns)
		for i, column := range saved.Columns {
			field := s.Schema.Field(i)
			if column == nil {
				continue
			}
			if rows.Columns[i] = tuple.MadeExact(column, field.Type); rows.Columns[i] == nil {
				return nil, fmt.Errorf("%s cannot hold a %s", field, column.Type)
			}
		}
		return &rows, nil
	}
	s.Migrate = func(saved Spec) Conversion {
		if saved.Meaning != s.Meaning || saved.Keys != s.Keys || !slices.Equal(saved.Schema.Names(), s.Schema.Names()) {
			return nil
		}
		if _, err := convert(tuple.NewBatch(saved.Schema)); err != nil {
			return nil
		}
		return convert
	}
	return s
}

// WithNewColumn returns a spec that also takes rows which were saved without its last column. That is then null.
func (s Spec) WithNewColumn() Spec {
	present, last := s, s.Schema.Len()-1
	s.Migrate = func(saved Spec) Conversion {
		if saved.Meaning != s.Meaning || saved.Keys != s.Keys || !slices.EqualFunc(saved.Schema.Fields(), s.Schema.Fields()[:last], tuple.Field.Equal) {
			return present.ConversionFrom(saved)
		}
		return func(saved *tuple.Batch) (*tuple.Batch, error) {
			rows := *saved
			rows.Schema, rows.Columns = s.Schema, append(slices.Clip(rows.Columns), tuple.Nulls(s.Schema.Field(last).Type, rows.Len))
			return &rows, nil
		}
	}
	return s
}

// Formerly returns a spec that also takes rows which were saved under another wording of its meaning.
func (s Spec) Formerly(meaning string) Spec {
	present := s
	s.Migrate = func(saved Spec) Conversion {
		if saved.Meaning == meaning {
			saved.Meaning = present.Meaning
		}
		return present.ConversionFrom(saved)
	}
	return s
}

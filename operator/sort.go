package operator

import (
	"slices"
	"strings"

	"github.com/weirstream/weir/tuple"
)

// Sorting is the keys that rows are in order of, the most significant first.
type Sorting []SortKey

// SortKey is one column of a [Sorting].
type SortKey struct {
	Column     int // or EventTime
	Descending bool
	NullsFirst bool
}

// EventTime is the [SortKey.Column] that stands for the rows' event time.
const EventTime = -1

// Meets reports whether rows in order of s are in order of need too.
func (s Sorting) Meets(need Sorting) bool {
	return len(s) >= len(need) && slices.Equal(s[:len(need)], need)
}

// Describe spells the sorting as SQL would.
func (s Sorting) Describe(schema *tuple.Schema) string {
	keys := make([]string, len(s))
	for i, key := range s {
		if keys[i] = "event_time()"; key.Column != EventTime {
			keys[i] = tuple.QuoteName(schema.Field(key.Column).Name)
		}
		if key.Descending {
			keys[i] += " desc"
		}
		if key.NullsFirst {
			keys[i] += " nulls first"
		}
	}
	return strings.Join(keys, ", ")
}

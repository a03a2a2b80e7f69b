// Package facts is what is known of a stream's rows before a run: about how many there are, and
// how their columns follow event time. The SQL planner chooses join orders by the first, and
// finds by the second that a query can be answered as the watermark passes.
package facts

// Stream is what is known of one stream. The zero value is nothing.
type Stream struct {
	// Rows is an estimate, or 0.
	Rows    float64        `json:"rows,omitempty"`
	Columns map[int]Column `json:"columns,omitempty"`
	// Order is how the table that a changing stream stands for is to be shown.
	Order []OrderKey `json:"order,omitempty"`
}

// OrderKey is a column to sort by.
type OrderKey struct {
	Column     int  `json:"column"`
	Descending bool `json:"descending,omitempty"`
	NullsFirst bool `json:"nulls_first,omitempty"`
}

// Column is what is known of one column.
type Column struct {
	// Distinct is a number of values that it is unlikely to exceed, or 0.
	Distinct float64 `json:"distinct,omitempty"`
	Time     *Time   `json:"time,omitempty"`
}

// Edit changes what is known of a column.
func (s *Stream) Edit(column int, edit func(*Column)) {
	if s.Columns == nil {
		s.Columns = map[int]Column{}
	}
	known := s.Columns[column]
	edit(&known)
	s.Columns[column] = known
}

// SetTime says how a column follows event time.
func (s *Stream) SetTime(column int, t *Time) { s.Edit(column, func(c *Column) { c.Time = t }) }

// Union returns what is known of the rows of two streams together.
func (s Stream) Union(other Stream) (both Stream) {
	if s.Rows > 0 && other.Rows > 0 {
		both.Rows = s.Rows + other.Rows
	}
	for i, column := range s.Columns {
		both.SetTime(i, column.Time.Union(other.Columns[i].Time))
	}
	return both
}

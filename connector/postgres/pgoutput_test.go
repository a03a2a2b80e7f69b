package postgres

import (
	"bytes"
	"slices"
	"testing"

	"github.com/jackc/pglogrepl"
)

const anUpdate = "U\x00\x00\x40\x01K\x00\x02t\x00\x00\x00\x011nN\x00\x03t\x00\x00\x00\x012ut\x00\x00\x00\x00"

// FuzzLogMessages holds the parser to pglogrepl's, for all that it accepts.
func FuzzLogMessages(f *testing.F) {
	for _, seed := range []string{
		anUpdate, "I\x00\x00\x40\x01N\x00\x01n", "D\x00\x00\x40\x01O\x00\x01t\x00\x00\x00\x02ab", "T\x00\x00\x00\x01\x00\x00\x00\x40\x01",
		"R\x00\x00\x40\x01public\x00t\x00f\x00\x01\x01id\x00\x00\x00\x00\x14\xff\xff\xff\xff", "B", "",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var m logMessage
		if m.parse(data) != nil || m.kind == pglogrepl.MessageTypeOrigin || m.kind == pglogrepl.MessageTypeType {
			return
		}
		want, err := pglogrepl.Parse(data)
		same := err == nil
		switch want := want.(type) {
		case *pglogrepl.InsertMessage:
			same = m.relation == want.RelationID && m.new.equals(want.Tuple) && !m.old.present
		case *pglogrepl.UpdateMessage:
			same = m.relation == want.RelationID && m.new.equals(want.NewTuple) && m.old.equals(want.OldTuple)
		case *pglogrepl.DeleteMessage:
			same = m.relation == want.RelationID && !m.new.present && m.old.equals(want.OldTuple)
		case *pglogrepl.TruncateMessage:
			same = slices.Equal(m.truncated, want.RelationIDs)
		case *pglogrepl.RelationMessage:
			same = m.relation == want.RelationID && slices.EqualFunc(m.columns, want.Columns, func(a logColumn, b *pglogrepl.RelationMessageColumn) bool {
				return a == logColumn{b.Name, b.DataType, b.TypeModifier, b.Flags&1 != 0}
			})
		case nil:
			same = len(m.truncated)+len(m.new.values)+len(m.old.values) == 0 // the library wants a row to have a column
		}
		if !same {
			t.Fatalf("got %+v, want %+v (%v)", m, want, err)
		}
	})
}

func (t logTuple) equals(want *pglogrepl.TupleData) bool {
	if want == nil || !t.present {
		return want == nil && !t.present
	}
	for i, c := range want.Columns {
		if !bytes.Equal(t.values[i], c.Data) || (t.values[i] != nil) != (c.DataType == 't') || slices.Contains(t.unchanged, i) != (c.DataType == 'u') {
			return false
		}
	}
	return len(t.values) == len(want.Columns)
}

func TestAChangeIsParsedWithoutAllocating(t *testing.T) {
	var m logMessage
	data := []byte(anUpdate)
	if allocations := testing.AllocsPerRun(10, func() {
		if err := m.parse(data); err != nil {
			t.Fatal(err)
		}
	}); allocations > 0 {
		t.Errorf("it allocates %v times", allocations)
	}
}

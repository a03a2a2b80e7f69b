package parquet

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/weirstream/weir/internal/format/columnar"
	"github.com/weirstream/weir/tuple"
)

func (f *openFile) Rows(group int) int64 { return f.footer.RowGroups[group].NumRows }

// Bounds leaves out floats, since writers differ in whether NaN counts, and the deprecated min and max, whose order is unsure.
func (f *openFile) Bounds(group, column int) *tuple.Vector {
	s, stored := f.shapes[column], f.footer.RowGroups[group]
	if len(s.children) > 0 || stored.NumRows == 0 {
		return nil
	}
	described, chunk := f.footer.Schema.Column(s.leaf), stored.Columns[s.leaf].MetaData
	if chunk == nil || chunk.Statistics == nil {
		return nil
	}
	bounds, isSigned := tuple.NewVector(tuple.Int), described.SortOrder() == schema.SortSIGNED
	if f.columns[column].Meaning == columnar.String {
		bounds = tuple.NewVector(tuple.Bytes)
	}
	for _, value := range [][]byte{chunk.Statistics.MinValue, chunk.Statistics.MaxValue} {
		switch physical := described.PhysicalType(); {
		case f.columns[column].Meaning == columnar.String && value != nil:
			bounds.AppendBytes(value)
		case isSigned && physical == parquet.Types.Int32 && len(value) == 4:
			bounds.Ints = append(bounds.Ints, int64(int32(binary.LittleEndian.Uint32(value))))
		case isSigned && physical == parquet.Types.Int64 && len(value) == 8:
			bounds.Ints = append(bounds.Ints, int64(binary.LittleEndian.Uint64(value)))
		default:
			return nil
		}
	}
	if tuple.Compare(bounds, 0, bounds, 1) > 0 {
		return nil
	}
	return bounds
}

package parquet

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

func (f *openFile) Rows() (rows int64) {
	for _, group := range f.footer.RowGroups {
		rows += group.NumRows
	}
	return rows
}

func (f *openFile) Range(group, column int) (least, greatest int64, ok bool) {
	s, stored := f.shapes[column], f.footer.RowGroups[group]
	if len(s.children) > 0 || stored.NumRows == 0 {
		return 0, 0, false
	}
	described, chunk := f.footer.Schema.Column(s.leaf), stored.Columns[s.leaf].MetaData
	if chunk == nil || chunk.Statistics == nil || described.SortOrder() != schema.SortSIGNED {
		return 0, 0, false
	}
	switch low, high := chunk.Statistics.MinValue, chunk.Statistics.MaxValue; {
	case described.PhysicalType() == parquet.Types.Int32 && len(low) == 4 && len(high) == 4:
		least, greatest = int64(int32(binary.LittleEndian.Uint32(low))), int64(int32(binary.LittleEndian.Uint32(high)))
	case described.PhysicalType() == parquet.Types.Int64 && len(low) == 8 && len(high) == 8:
		least, greatest = int64(binary.LittleEndian.Uint64(low)), int64(binary.LittleEndian.Uint64(high))
	default:
		return 0, 0, false
	}
	return least, greatest, least <= greatest
}

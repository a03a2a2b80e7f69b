package arrow

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/weirstream/weir/internal/format/columnar"
)

const (
	jsonExtension = "arrow.json"
	uuidExtension = "arrow.uuid"
)

var plainMeanings = map[arrow.Type]columnar.Meaning{
	arrow.NULL: columnar.Null, arrow.BOOL: columnar.Bool,
	arrow.INT8: columnar.Int, arrow.INT16: columnar.Int, arrow.INT32: columnar.Int, arrow.INT64: columnar.Int,
	arrow.UINT8: columnar.Int, arrow.UINT16: columnar.Int, arrow.UINT32: columnar.Int, arrow.UINT64: columnar.Unsigned,
	arrow.FLOAT16: columnar.Float16, arrow.FLOAT32: columnar.Float32, arrow.FLOAT64: columnar.Float,
	arrow.STRING: columnar.String, arrow.LARGE_STRING: columnar.String, arrow.STRING_VIEW: columnar.String,
	arrow.BINARY: columnar.Bytes, arrow.LARGE_BINARY: columnar.Bytes, arrow.BINARY_VIEW: columnar.Bytes,
	arrow.FIXED_SIZE_BINARY: columnar.Bytes,
}

func describeAll(fields []arrow.Field) []columnar.Stored {
	all := make([]columnar.Stored, len(fields))
	for i, field := range fields {
		extension, _ := field.Metadata.GetValue(ipc.ExtensionTypeKeyName)
		all[i] = describe(field.Type, extension)
		all[i].Name = field.Name
	}
	return all
}

func describe(t arrow.DataType, extension string) columnar.Stored {
	switch t := t.(type) {
	case arrow.ExtensionType:
		return describe(t.StorageType(), t.ExtensionName())
	case *arrow.DictionaryType:
		return describe(t.ValueType, extension)
	case *arrow.RunEndEncodedType:
		return describe(t.Encoded(), extension)
	case *arrow.StructType:
		return columnar.Stored{Meaning: columnar.Struct, Children: describeAll(t.Fields())}
	case *arrow.MapType:
		return describe(arrow.ListOfField(t.ElemField()), "").AsMap()
	case arrow.ListLikeType:
		return columnar.Stored{Meaning: columnar.List, Children: describeAll([]arrow.Field{t.ElemField()})}
	case arrow.DecimalType:
		stored := columnar.Stored{Meaning: columnar.WideDecimal, Precision: int(t.GetPrecision()), Scale: int(t.GetScale())}
		if t.ID() == arrow.DECIMAL32 || t.ID() == arrow.DECIMAL64 {
			stored.Meaning = columnar.Decimal
		}
		return stored
	case *arrow.Date32Type:
		return columnar.Stored{Meaning: columnar.Date, Unit: columnar.Day}
	case *arrow.Date64Type:
		return columnar.Stored{Meaning: columnar.Date, Unit: time.Millisecond}
	case *arrow.TimestampType:
		return columnar.Stored{Meaning: columnar.Timestamp, Unit: t.Unit.Multiplier(), Local: t.TimeZone == ""}
	case arrow.TemporalWithUnit: // durations, and times of day
		return columnar.Stored{Meaning: columnar.Duration, Unit: t.TimeUnit().Multiplier()}
	}
	switch meaning := plainMeanings[t.ID()]; {
	case meaning == columnar.String && extension == jsonExtension:
		return columnar.Stored{Meaning: columnar.JSON}
	case meaning == columnar.Bytes && extension == uuidExtension:
		return columnar.Stored{Meaning: columnar.UUID}
	default:
		return columnar.Stored{Meaning: meaning, Spelling: t.String()}
	}
}

package parquet

import (
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/weirstream/weir/internal/format/columnar"
	"github.com/weirstream/weir/tuple"
)

// shape says how the values of a column, or of a part of one, show in the definition and
// repetition levels of the leaves below it. Its children are those of its [columnar.Stored].
type shape struct {
	exists   int16 // the definition level from which there is a value, null or not
	defined  int16 // that from which it is not null
	repeated int16 // the number of lists around it
	children []shape

	leaf     int // the index of a shape that has no children
	unsigned bool
}

func (s shape) startsAt(defined, repeated int16) bool {
	return repeated <= s.repeated && defined >= s.exists
}

// describer walks a schema, and numbers its leaves.
type describer struct {
	leaves  int
	tooDeep bool
}

func describeSchema(file *schema.Schema) ([]columnar.Stored, []shape, error) {
	var d describer
	stored, root := d.fields(file.Root(), shape{}, 0)
	if d.tooDeep {
		return nil, nil, fmt.Errorf("its columns are nested more than %d deep", tuple.MaxDepth)
	}
	return stored.Children, root.children, nil
}

// field describes a node whose parent has the levels of s.
func (d *describer) field(node schema.Node, s shape, depth int) (stored columnar.Stored, _ shape) {
	switch node.RepetitionType() {
	case parquet.Repetitions.Repeated:
		stored, s = list(s, func(element shape) (columnar.Stored, shape) { return d.value(node, element, depth+1) })
	case parquet.Repetitions.Optional:
		s.defined++
		fallthrough
	default:
		stored, s = d.value(node, s, depth)
	}
	stored.Name = node.Name()
	return stored, s
}

func list(s shape, describe func(element shape) (columnar.Stored, shape)) (columnar.Stored, shape) {
	stored, element := describe(shape{exists: s.defined + 1, defined: s.defined + 1, repeated: s.repeated + 1})
	s.children = []shape{element}
	return columnar.Stored{Meaning: columnar.List, Children: []columnar.Stored{stored}}, s
}

// value describes a node whose own repetition is already counted in s.
func (d *describer) value(node schema.Node, s shape, depth int) (columnar.Stored, shape) {
	if d.tooDeep = d.tooDeep || depth > tuple.MaxDepth; d.tooDeep {
		return columnar.Stored{}, s
	}
	group, isGroup := node.(*schema.GroupNode)
	if !isGroup {
		integer, isInteger := node.LogicalType().(schema.IntLogicalType)
		s.leaf, s.unsigned = d.leaves, isInteger && !integer.IsSigned()
		d.leaves++
		return describeLeaf(node.(*schema.PrimitiveNode)), s
	}
	converted := group.ConvertedType()
	isList := converted == schema.ConvertedTypes.List
	isMap := converted == schema.ConvertedTypes.Map || converted == schema.ConvertedTypes.MapKeyValue
	if !isList && !isMap || group.NumFields() != 1 || group.Field(0).RepetitionType() != parquet.Repetitions.Repeated {
		return d.fields(group, s, depth)
	}
	stored, s := list(s, func(element shape) (columnar.Stored, shape) {
		// Older writers have no wrapper around a list's element, and these are the signs of it.
		wrapper, isGroup := group.Field(0).(*schema.GroupNode)
		if !isGroup || isMap || wrapper.NumFields() != 1 || wrapper.Name() == "array" || wrapper.Name() == group.Name()+"_tuple" {
			return d.value(group.Field(0), element, depth+1)
		}
		return d.field(wrapper.Field(0), element, depth+1)
	})
	if isMap {
		stored = stored.AsMap()
	}
	return stored, s
}

func (d *describer) fields(group *schema.GroupNode, s shape, depth int) (columnar.Stored, shape) {
	stored, levels := columnar.Stored{Meaning: columnar.Struct}, s
	for i := range group.NumFields() {
		field, child := d.field(group.Field(i), levels, depth+1)
		stored.Children, s.children = append(stored.Children, field), append(s.children, child)
	}
	if _, isVariant := group.LogicalType().(schema.VariantLogicalType); isVariant {
		stored = columnar.Stored{Spelling: "variant"}
	}
	return stored, s
}

var physicalMeanings = map[parquet.Type]columnar.Meaning{
	parquet.Types.Boolean: columnar.Bool, parquet.Types.Int32: columnar.Int, parquet.Types.Int64: columnar.Int,
	parquet.Types.Int96: columnar.Int96, parquet.Types.Float: columnar.Float32, parquet.Types.Double: columnar.Float,
	parquet.Types.ByteArray: columnar.Bytes, parquet.Types.FixedLenByteArray: columnar.Bytes,
}

var timeUnits = map[schema.TimeUnitType]time.Duration{
	schema.TimeUnitMillis: time.Millisecond, schema.TimeUnitMicros: time.Microsecond, schema.TimeUnitNanos: time.Nanosecond,
}

// describeLeaf counts on the library to have refused a logical type that does not suit the physical one.
func describeLeaf(node *schema.PrimitiveNode) columnar.Stored {
	s := columnar.Stored{Meaning: physicalMeanings[node.PhysicalType()], Spelling: node.LogicalType().String()}
	switch logical := node.LogicalType().(type) {
	case schema.NullLogicalType:
		if s.Meaning == columnar.Int {
			s.Meaning = columnar.Null
		}
	case schema.StringLogicalType, schema.EnumLogicalType:
		s.Meaning = columnar.String
	case schema.JSONLogicalType:
		s.Meaning = columnar.JSON
	case schema.UUIDLogicalType:
		s.Meaning = columnar.UUID
	case schema.Float16LogicalType:
		s.Meaning = columnar.Float16
	case schema.IntervalLogicalType:
		s.Meaning = columnar.Interval
	case schema.IntLogicalType:
		if !logical.IsSigned() && logical.BitWidth() == 64 {
			s.Meaning = columnar.Unsigned
		}
	case schema.DecimalLogicalType:
		if s.Precision, s.Scale = int(logical.Precision()), int(logical.Scale()); s.Meaning == columnar.Int {
			s.Meaning = columnar.Decimal
		} else {
			s.Meaning = columnar.WideDecimal
		}
	case schema.DateLogicalType:
		s.Meaning, s.Unit = columnar.Date, columnar.Day
	case schema.TimeLogicalType:
		s.Meaning, s.Unit = columnar.Duration, timeUnits[logical.TimeUnit()]
	case schema.TimestampLogicalType:
		s.Meaning, s.Unit, s.Local = columnar.Timestamp, timeUnits[logical.TimeUnit()], !logical.IsAdjustedToUTC()
	}
	if s.Unit == 0 && (s.Meaning == columnar.Duration || s.Meaning == columnar.Timestamp) {
		s.Meaning = columnar.Unsupported
	}
	return s
}

package postgres

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// rowDecoder turns rows in text form into columns of a batch.
type rowDecoder struct {
	fields []tuple.Field
	values []valueDecoder
}

// valueDecoder appends a value that is not null. It may leave part of one if it fails.
type valueDecoder func(v *tuple.Vector, value []byte) error

func newRowDecoder(schema *tuple.Schema, t *table) (*rowDecoder, error) {
	sources, err := t.find(schema.Names()...)
	if err != nil {
		return nil, err
	}
	d := &rowDecoder{fields: schema.Fields()}
	for i, field := range d.fields {
		d.values = append(d.values, decoderOf(field.Type, sources[i].isArray))
	}
	return d, nil
}

// append adds a row to the columns that are not pruned. After an error the caller truncates them.
func (d *rowDecoder) append(columns []*tuple.Vector, values [][]byte) error {
	for i, v := range columns {
		if v == nil {
			continue
		}
		if values[i] == nil {
			v.AppendNull()
		} else if err := d.values[i](v, values[i]); err != nil {
			return fmt.Errorf("column %s: cannot read %.80q as %s: %w", quote(d.fields[i].Name), values[i], v.Type, err)
		}
	}
	return nil
}

// describe shows a row as a JSON object of its texts.
func (d *rowDecoder) describe(values [][]byte) string {
	object := []byte{'{'}
	for i, field := range d.fields {
		if i > 0 {
			object = append(object, ',')
		}
		if object = append(text.AppendJSONString(object, field.Name), ':'); values[i] == nil {
			object = append(object, "null"...)
		} else {
			object = text.AppendJSONString(object, values[i])
		}
	}
	return string(append(object, '}'))
}

func decoderOf(t tuple.Type, fromArray bool) valueDecoder {
	switch {
	case t.Kind() == tuple.KindList && !t.IsMap() && fromArray:
		return arrayDecoder(decoderOf(t.Element(), false))
	case t.Kind() == tuple.KindList || t.Kind() == tuple.KindStruct:
		return connector.NewValueDecoder(t)
	}
	return decodeScalar
}

func arrayDecoder(element valueDecoder) valueDecoder {
	types := pgtype.NewMap()
	return func(v *tuple.Vector, value []byte) error {
		var array pgtype.Array[pgtype.Text]
		if err := types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, value, &array); err != nil {
			return err
		}
		if len(array.Dims) > 1 {
			return errors.New("it has several dimensions; declare the column as a string")
		}
		for _, item := range array.Elements {
			if !item.Valid {
				v.Children[0].AppendNull()
			} else if err := element(v.Children[0], []byte(item.String)); err != nil {
				return err
			}
		}
		v.EndList()
		return nil
	}
}

var errMisfit = errors.New("it does not fit; declare another type in schema")

func decodeScalar(v *tuple.Vector, value []byte) error {
	var ok bool
	switch kind := v.Type.Kind(); kind {
	case tuple.KindBool:
		truth := string(value) == "t" || string(value) == "true"
		v.Bools, ok = append(v.Bools, truth), truth || string(value) == "f" || string(value) == "false"
	case tuple.KindFloat:
		number, parsed := text.ParseFloat(value)
		v.Floats, ok = append(v.Floats, number), parsed
	case tuple.KindDecimal:
		number, parsed := text.ParseDecimal(value, v.Type.Precision(), v.Type.Scale())
		v.Decimals, ok = append(v.Decimals, number), parsed
	case tuple.KindString:
		v.AppendBytes(value)
		ok = utf8.Valid(value)
	case tuple.KindBytes:
		digits, isHex := bytes.CutPrefix(value, []byte(`\x`))
		data, err := hex.AppendDecode(v.Data, digits)
		v.Data, ok = data, isHex && err == nil
		v.EndBytes()
	case tuple.KindJSON:
		data := bytes.NewBuffer(v.Data)
		ok = json.Compact(data, value) == nil && utf8.Valid(value)
		v.Data = data.Bytes()
		v.EndJSON()
	default:
		number, parsed := parseWhole(kind, value)
		v.Ints, ok = append(v.Ints, number), parsed
	}
	if !ok {
		return errMisfit
	}
	return nil
}

// parseWhole reads the kinds that are kept as ints.
func parseWhole(kind tuple.Kind, value []byte) (int64, bool) {
	switch kind {
	case tuple.KindDate:
		return text.ParseDate(value)
	case tuple.KindTimestamp:
		return text.ParseTimestamp(value, nil)
	case tuple.KindTimestampNanos:
		return text.ParseTimestampNanos(value, nil)
	case tuple.KindDuration:
		if micros, ok := text.ParseDuration(value); ok { // from a text column
			return micros, true
		}
		return parseInterval(value)
	}
	return text.ParseInt(value)
}

// parseInterval counts as PostgreSQL's extract(epoch) does: a day is 24 hours, a month 30 days and a year 365.25.
func parseInterval(value []byte) (int64, bool) {
	const day = int64(24 * time.Hour / time.Microsecond)
	var interval pgtype.Interval
	if interval.Scan(string(value)) != nil || bytes.HasSuffix(value, []byte("infinity")) {
		return 0, false
	}
	const quarterDay = day / 4
	months := int64(interval.Months)
	quarters := months/12*1461 + (months%12*30+int64(interval.Days))*4
	sum := quarters*quarterDay + interval.Microseconds
	return sum, max(quarters, -quarters) <= math.MaxInt64/quarterDay && (sum < interval.Microseconds) == (quarters < 0)
}

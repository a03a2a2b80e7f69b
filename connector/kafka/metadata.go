package kafka

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/tuple"
)

type property = connector.Property[*kgo.Record]

// messages describes records to the decoder, with the single headers that metadata names.
func messages(metadata map[string]string) connector.Messages[*kgo.Record] {
	key := func(r *kgo.Record) []byte { return r.Key }
	properties := []property{
		{Name: "topic", Type: tuple.String, Append: func(v *tuple.Vector, r *kgo.Record) { v.AppendString(r.Topic) }},
		number("partition", tuple.Int, func(r *kgo.Record) int64 { return int64(r.Partition) }),
		number("offset", tuple.Int, func(r *kgo.Record) int64 { return r.Offset }),
		{Name: "timestamp", Type: tuple.Timestamp, Append: appendTimestamp},
		nullable("key", tuple.String, key),
		nullable("key_bytes", tuple.Bytes, key),
		nullable("headers", tuple.JSON, headersAsJSON),
		{Name: "tombstone", Type: tuple.Bool, Append: func(v *tuple.Vector, r *kgo.Record) { v.Bools = append(v.Bools, r.Value == nil) }},
	}
	for _, wanted := range slices.Sorted(maps.Values(metadata)) {
		if name, ok := strings.CutPrefix(wanted, "header."); ok {
			properties = append(properties, nullable(wanted, tuple.String, lastHeader(name)))
		} else if name, ok := strings.CutPrefix(wanted, "header_bytes."); ok {
			properties = append(properties, nullable(wanted, tuple.Bytes, lastHeader(name)))
		}
	}
	return connector.Messages[*kgo.Record]{
		Payload: func(r *kgo.Record) ([]byte, bool) { return r.Value, r.Value != nil },
		Position: func(r *kgo.Record) string {
			return fmt.Sprintf("%s, offset %d", address{r.Topic, r.Partition}, r.Offset)
		},
		Properties: properties,
	}
}

func number(name string, t tuple.Type, of func(*kgo.Record) int64) property {
	return property{Name: name, Type: t, Append: func(v *tuple.Vector, r *kgo.Record) { v.Ints = append(v.Ints, of(r)) }}
}

func nullable(name string, t tuple.Type, of func(*kgo.Record) []byte) property {
	return property{Name: name, Type: t, Append: func(v *tuple.Vector, r *kgo.Record) {
		if value := of(r); value != nil {
			v.AppendBytes(value)
		} else {
			v.AppendNull()
		}
	}}
}

// timeOf gives none for the protocol's "none", which is -1, and for what no column can hold.
func timeOf(r *kgo.Record) (micros int64, ok bool) {
	if millis := r.Timestamp.UnixMilli(); millis >= 0 && millis <= tuple.MaxTimestamp/1000 {
		return millis * 1000, true
	}
	return 0, false
}

func appendTimestamp(v *tuple.Vector, r *kgo.Record) {
	if micros, ok := timeOf(r); ok {
		v.Ints = append(v.Ints, micros)
	} else {
		v.AppendNull()
	}
}

func lastHeader(name string) func(*kgo.Record) []byte {
	return func(r *kgo.Record) []byte {
		for _, header := range slices.Backward(r.Headers) {
			if header.Key == name {
				return header.Value
			}
		}
		return nil
	}
}

func headersAsJSON(r *kgo.Record) []byte {
	headers := make(map[string]*string, len(r.Headers))
	for _, header := range r.Headers {
		if headers[header.Key] = nil; header.Value != nil {
			headers[header.Key] = new(string(header.Value))
		}
	}
	object, _ := json.Marshal(headers) // strings cannot fail
	return object
}

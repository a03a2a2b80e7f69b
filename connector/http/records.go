package http

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/connector"
)

// valueAt follows a path of keys with dots between them. A key that has dots itself is found too.
func valueAt(value json.RawMessage, path string) (_ json.RawMessage, found bool) {
	var object map[string]json.RawMessage
	if json.Unmarshal(value, &object) != nil {
		return nil, false
	}
	if inner, found := object[path]; found {
		return inner, true
	}
	key, rest, _ := strings.Cut(path, ".")
	return valueAt(object[key], rest)
}

// recordsAt returns the part of a JSON reply that holds the records, or nil if it is
// empty. The path "" is the whole reply.
func recordsAt(reply []byte, path string) ([]byte, error) {
	if reply = bytes.TrimPrefix(reply, []byte("\uFEFF")); path != "" && len(reply) > 0 {
		var found bool
		if reply, found = valueAt(reply, path); !found {
			return nil, fmt.Errorf("the reply is not a JSON object with %s in it; see records", path)
		}
	}
	if inner := bytes.Trim(reply, "[] \t\r\n"); len(inner) == 0 || string(inner) == "null" {
		return nil, nil
	}
	return reply, nil
}

// lastCursor returns the field of the last record that has it, as the server spelled it.
// It looks at the text and not at rows, so that records that are rejected or passed over
// move the cursor too.
func lastCursor(payload []byte, format connector.Format, field string) (string, error) {
	var records []json.RawMessage
	if format == connector.JSONL || json.Unmarshal(payload, &records) != nil {
		if records = nil; json.Valid(payload) {
			records = append(records, payload)
		} else {
			for line := range bytes.Lines(payload) {
				records = append(records, line)
			}
		}
	}
	for _, record := range slices.Backward(records) {
		value, _ := valueAt(record, field)
		var text string
		var number json.Number
		if json.Unmarshal(value, &text) == nil && text != "" {
			return text, nil
		} else if json.Unmarshal(value, &number) == nil && number != "" {
			return number.String(), nil
		}
	}
	return "", fmt.Errorf("no record of the reply has a string or a number at %s; see cursor.field", field)
}

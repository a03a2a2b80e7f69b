package expr

import (
	"bytes"
	"encoding/json"
	"iter"
)

// The functions here walk the text of a json value, which is valid and compact.
// They return nil for a value that is not there.

// appendCompactJSON reports whether source is one JSON value.
func appendCompactJSON(dst, source []byte) ([]byte, bool) {
	buffer := bytes.NewBuffer(dst)
	err := json.Compact(buffer, source)
	return buffer.Bytes(), err == nil
}

// jsonLength returns the length of the key or value at the start of b.
func jsonLength(b []byte) int {
	depth := 0
	for i := 0; i < len(b); i++ {
		switch b[i] {
		case '"':
			for i++; i < len(b) && b[i] != '"'; i++ {
				if b[i] == '\\' {
					i++
				}
			}
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		case ',', ':':
			if depth == 0 {
				return i
			}
		}
	}
	return len(b)
}

// jsonChildren yields an object's quoted keys and its values, or an array's elements with no key.
func jsonChildren(value []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, child []byte) bool) {
		if len(value) < 2 || value[0] != '{' && value[0] != '[' {
			return
		}
		for rest := value[1 : len(value)-1]; len(rest) > 0; {
			var key, child []byte
			if value[0] == '{' {
				key, rest = cutJSON(rest)
			}
			if child, rest = cutJSON(rest); !yield(key, child) {
				return
			}
		}
	}
}

func cutJSON(b []byte) (first, rest []byte) {
	length := jsonLength(b)
	return b[:length], b[min(length+1, len(b)):]
}

func jsonMember(value []byte, name string) []byte {
	for key, child := range jsonChildren(value) {
		if key != nil && string(jsonText(key)) == name {
			return child
		}
	}
	return nil
}

// jsonText returns what a JSON string holds, and any other value as it is.
func jsonText(value []byte) []byte {
	if len(value) < 2 || value[0] != '"' {
		return value
	}
	if bytes.IndexByte(value, '\\') >= 0 {
		var unescaped string
		if json.Unmarshal(value, &unescaped) == nil {
			return []byte(unescaped)
		}
	}
	return value[1 : len(value)-1]
}

func startsWith(value []byte, c byte) bool { return len(value) > 0 && value[0] == c }

// jsonArrayLength is 0 for what is no array.
func jsonArrayLength(value []byte) (length int64) {
	for key := range jsonChildren(value) {
		if key != nil {
			break
		}
		length++
	}
	return length
}

// jsonElement counts from 0, or from the end if index is negative.
func jsonElement(value []byte, index int64) []byte {
	if index < 0 {
		index += jsonArrayLength(value)
	}
	for key, child := range jsonChildren(value) {
		if key != nil || index < 0 {
			break
		}
		if index == 0 {
			return child
		}
		index--
	}
	return nil
}

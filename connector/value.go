package connector

import (
	"errors"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/jsonl"
	"github.com/weirstream/weir/tuple"
)

// NewValueDecoder returns a function that reads one JSON value as a t, such as a list or a struct,
// by the rules of a JSON record's columns, and appends it to v.
func NewValueDecoder(t tuple.Type) func(v *tuple.Vector, value []byte) error {
	decoder := jsonl.NewValueDecoder(t, format.DecodeOptions{})
	return func(v *tuple.Vector, value []byte) error {
		if cause := decoder.Append(v, value); cause != "" {
			return errors.New(cause)
		}
		return nil
	}
}

package file

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/format/hive"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// maxEscaped keeps name=value within the 255 bytes that file systems allow.
const maxEscaped = 120

// partitioning names the folder of each row.
type partitioning []partitionColumn

type partitionColumn struct {
	index int
	label []byte // name=
}

func newPartitioning(schema *tuple.Schema, names []string) (p partitioning, err error) {
	for _, name := range names {
		index, err := schema.Find(name)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(p, func(other partitionColumn) bool { return other.index == index }) {
			return nil, fmt.Errorf("%q is there twice", name)
		}
		p = append(p, partitionColumn{index, append(appendEscaped(nil, []byte(schema.Field(index).Name)), '=')})
	}
	return p, nil
}

// appendFolders adds a value to folders, a bytes vector, for each row.
func (p partitioning) appendFolders(folders *tuple.Vector, b *tuple.Batch) {
	var folder, value []byte
	alike := b.Len > 1 && !slices.ContainsFunc(p, func(c partitionColumn) bool { return !isConstant(b.Columns[c.index]) })
	for row := range b.Len {
		if row > 0 && alike {
			folders.AppendBytes(folder)
			continue
		}
		folder = folder[:0]
		for _, column := range p {
			folder = append(folder, column.label...)
			if values := b.Columns[column.index]; values.IsNull(row) {
				folder = append(folder, hive.NullValue...)
			} else {
				value = text.Append(value[:0], values, row)
				folder = appendEscaped(folder, value)
			}
			folder = append(folder, '/')
		}
		folders.AppendBytes(folder)
	}
}

// isConstant reports whether v, which has rows, evidently holds one value, as it mostly
// does in a partitioning by time. That folder is then named only once.
func isConstant(v *tuple.Vector) bool {
	if slices.ContainsFunc(v.Nulls, func(word uint64) bool { return word != 0 }) {
		return false
	}
	switch v.Type.Layout() {
	case tuple.LayoutInts:
		return slices.Equal(v.Ints[1:], v.Ints[:len(v.Ints)-1])
	case tuple.LayoutBytes:
		size := v.Offsets[1]
		for row, offset := range v.Offsets {
			if offset != row*size {
				return false
			}
		}
		return bytes.Equal(v.Data[size:], v.Data[:len(v.Data)-size])
	default:
		return false
	}
}

// appendEscaped gives each text a form of its own that any file system takes as part
// of a name. One that is too long is cut, and ends in ~ and a hash of the whole.
func appendEscaped(dst, value []byte) []byte {
	const digits, hashBytes = "0123456789ABCDEF", 16
	start := len(dst)
	for i, c := range value[:min(len(value), maxEscaped+1)] {
		plain := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' ||
			c == '_' && (i > 0 || string(value) != hive.NullValue) ||
			c == '.' && i > 0 && i < len(value)-1 // a first dot hides a folder, and Windows drops a last
		if plain {
			dst = append(dst, c)
		} else {
			dst = append(dst, '%', digits[c>>4], digits[c&15])
		}
	}
	if len(dst)-start <= maxEscaped {
		return dst
	}
	hash := sha256.Sum256(value)
	return hex.AppendEncode(append(dst[:start+maxEscaped-2*hashBytes-1], '~'), hash[:hashBytes])
}

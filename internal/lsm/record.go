package lsm

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/weirstream/weir/tuple"
)

// Never is the time of a record that a clock has no interest in.
const Never = math.MaxInt64

// Groups is how many groups the hashes of keys fall in.
const Groups = 1024

// Kind says what a record does to the older ones of its key.
type Kind uint8

// The kinds. Segments hold their numbers.
const (
	Put    Kind = iota // replaces them
	Delete             // removes them, and has no value
	Merge              // is an operand, to be merged into them
)

// Record is a key of at least 8 bytes, and a value. No key is a prefix of another.
type Record struct {
	Key, Value []byte
	Kind       Kind
}

// Time returns the record's time on a clock.
func (r *Record) Time(clock int) int64 {
	if r.Kind == Delete {
		return Never
	}
	return int64(binary.LittleEndian.Uint64(r.Value[8*clock:]))
}

// AppendTime appends one of the times with which a value starts.
func AppendTime(value []byte, t int64) []byte {
	return binary.LittleEndian.AppendUint64(value, uint64(t))
}

// AppendInt appends a number to a key, in bytes that sort as it does.
func AppendInt(key []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(key, uint64(n)^1<<63)
}

// Int reads what [AppendInt] wrote.
func Int(key []byte) int64 { return int64(binary.BigEndian.Uint64(key) ^ 1<<63) }

// isAfter reports whether a key lies after all those that start with last.
func isAfter(key, last []byte) bool { return bytes.Compare(key[:min(len(key), len(last))], last) > 0 }

// Layout is what a tree knows of its records. Its JSON form is part of the checkpoint format.
type Layout struct {
	// HashAt is where in a key its hash lies, as 8 bytes that start with its group.
	HashAt int `json:"hash_at"`
	// Filtered has segments keep a Bloom filter of the keys as far as the end of their hashes.
	Filtered bool `json:"filtered,omitempty"`
	// Clocks is how many times a value starts with.
	Clocks int `json:"clocks,omitempty"`
	// Expires says that the first of them is when the record is forgotten.
	Expires bool `json:"expires,omitempty"`
}

func (l Layout) group(key []byte) int {
	return int(binary.BigEndian.Uint16(key[l.HashAt:])) * Groups >> 16
}

// Batch is some records. To add one, append to the Data of Keys and of Values, and call End.
type Batch struct {
	Keys, Values tuple.Vector
	Kinds        []Kind
}

// NewBatch returns an empty batch.
func NewBatch() *Batch {
	return &Batch{Keys: *tuple.NewVector(tuple.Bytes), Values: *tuple.NewVector(tuple.Bytes)}
}

// End ends a record.
func (b *Batch) End(kind Kind) {
	b.Keys.EndBytes()
	b.Values.EndBytes()
	b.Kinds = append(b.Kinds, kind)
}

// Add adds a copy of a record.
func (b *Batch) Add(r *Record) {
	b.Keys.Data, b.Values.Data = append(b.Keys.Data, r.Key...), append(b.Values.Data, r.Value...)
	b.End(r.Kind)
}

// At returns a record, which shares the batch's memory.
func (b *Batch) At(i int) Record { return Record{b.Keys.BytesAt(i), b.Values.BytesAt(i), b.Kinds[i]} }

// Len returns the number of records.
func (b *Batch) Len() int { return len(b.Kinds) }

// Size returns the bytes that they take.
func (b *Batch) Size() int { return len(b.Keys.Data) + len(b.Values.Data) + 17*b.Len() }

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() {
	b.Keys.Reset()
	b.Values.Reset()
	b.Kinds = b.Kinds[:0]
}

// Package columnar is what the formats that store columns have in common. It links none
// of them: they are in the packages parquet and arrow.
//
// A format only describes its columns, as [Stored], and copies their raw values into
// vectors. What the values mean, and whether they fit, is decided here by a [Decoder].
package columnar

import (
	"fmt"
	"io"

	"github.com/weirstream/weir/tuple"
)

// The most bytes that rows may expand to.
const (
	// MaxReadSize is about that of one [Group.Read], unless it gives one row.
	MaxReadSize = 16 << 20
	MaxRowSize  = 512 << 20
)

// ErrTooLarge is the error for a row past [MaxRowSize].
var ErrTooLarge = fmt.Errorf("a row expands past the limit of %d MiB", MaxRowSize>>20)

// Format is a file format that stores columns. It is safe for concurrent use.
type Format interface {
	// Open reads a file's description. The file is in use for as long as the result is.
	Open(file io.ReaderAt, size int64) (File, error)
	// NewWriter starts a file. Compression is gzip, zstd, or empty for the format's usual one.
	NewWriter(w io.Writer, schema *tuple.Schema, compression string) (Writer, error)
}

// File is an open file. It is used by one goroutine at a time, as is each of its groups,
// but different groups can be read side by side.
type File interface {
	Columns() []Stored
	// Groups returns the number of row groups.
	Groups() int
	// Rows returns how many a group has, or 0 if only reading would tell.
	Rows(group int) int64
	// Bounds returns two raw values that those of a column in a group lie between, or nil if the file does not say.
	Bounds(group, column int) *tuple.Vector
	// OpenGroup prepares to read some columns, given by distinct indexes. It reads nothing yet.
	OpenGroup(group int, columns []int) (Group, error)
}

// Group is a reader of one row group.
type Group interface {
	// Read puts up to limit rows into empty vectors of its columns' [Stored.Raw] types.
	// It gives fewer if they are large, and at least one unless they are the last.
	Read(raw []*tuple.Vector, limit int) (rows int, last bool, err error)
}

// Writer writes one file.
type Writer interface {
	// Write adds a row group.
	Write(rows *tuple.Batch) error
	// Close ends the file, and leaves what it writes to open.
	Close() error
}

// Guard is deferred to turn a panic into an error. The libraries that parse files trust
// some of the lengths and offsets in them.
func Guard(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the file is damaged: %v", cause)
	}
}

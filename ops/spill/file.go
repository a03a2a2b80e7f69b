package spill

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/weirstream/weir/tuple"
)

// blockFile is a temporary file of batches, each after its length.
type blockFile struct {
	file   *os.File
	schema *tuple.Schema
	size   int64
}

const lengthSize = 8

// buffers spares each of many files a buffer of its own.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

func newBlockFile(schema *tuple.Schema) (*blockFile, error) {
	file, err := createTemporary()
	if err != nil {
		return nil, writeError(err)
	}
	return &blockFile{file: file, schema: schema}, nil
}

func writeError(err error) error {
	return fmt.Errorf("rows that do not fit in memory go to %s (set %s to change that): %w", os.TempDir(), folderVariable, err)
}

func (f *blockFile) append(block *tuple.Batch) (written int, err error) {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	*buffer = tuple.AppendBatch(append((*buffer)[:0], make([]byte, lengthSize)...), block)
	binary.LittleEndian.PutUint64(*buffer, uint64(len(*buffer)-lengthSize))
	if written, err = f.file.WriteAt(*buffer, f.size); err != nil {
		return 0, writeError(err)
	}
	f.size += int64(written)
	return written, nil
}

// read returns the block at an offset, and the offset of the next.
func (f *blockFile) read(offset int64) (block *tuple.Batch, next int64, err error) {
	var header [lengthSize]byte
	if _, err = f.file.ReadAt(header[:], offset); err == nil {
		length := int(min(binary.LittleEndian.Uint64(header[:]), uint64(f.size-offset)))
		block, err = f.decode(offset+lengthSize, length)
		next = offset + lengthSize + int64(length)
	}
	if err != nil {
		return nil, offset, fmt.Errorf("reading rows back from a temporary file: %w", err)
	}
	return block, next, nil
}

func (f *blockFile) decode(offset int64, length int) (*tuple.Batch, error) {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], length)[:length]
	if _, err := f.file.ReadAt(*buffer, offset); err != nil {
		return nil, err
	}
	return tuple.DecodeBatch(*buffer, f.schema)
}

func (f *blockFile) close() error { return f.file.Close() }

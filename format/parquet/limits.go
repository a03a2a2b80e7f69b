package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
)

// maxPageSize is the most bytes that a page may take, compressed or not.
const maxPageSize = 256 << 20

var (
	errExpands    = errors.New("it expands past the size that it claims")
	errDictionary = errors.New("a dictionary claims more values than it has bytes")
)

// boundedAllocator panics, as it cannot fail, when asked for more than any page needs.
type boundedAllocator struct{ memory.GoAllocator }

func checkAllocation(size int) {
	if size > 2*maxPageSize {
		panic(fmt.Errorf("a page expands past the limit of %d MiB", maxPageSize>>20))
	}
}

func (a *boundedAllocator) Allocate(size int) []byte {
	checkAllocation(size)
	return a.GoAllocator.Allocate(size)
}

func (a *boundedAllocator) Reallocate(size int, old []byte) []byte {
	checkAllocation(size)
	return a.GoAllocator.Reallocate(size, old)
}

// checkedPages refuses a dictionary before room is made for the values that it claims, and
// passes over empty pages, which the library takes for the end of the column.
type checkedPages struct{ file.PageReader }

func (p checkedPages) GetDictionaryPage() (*file.DictionaryPage, error) {
	page, err := p.PageReader.GetDictionaryPage()
	if page != nil && int(page.NumValues()) > len(page.Data()) {
		return nil, errDictionary
	}
	return page, err
}

func (p checkedPages) Next() bool {
	for p.PageReader.Next() {
		page, isDictionary := p.Page().(*file.DictionaryPage)
		if isDictionary && int(page.NumValues()) > len(page.Data()) {
			panic(errDictionary)
		}
		if isDictionary || p.Page().NumValues() > 0 {
			return true
		}
	}
	return false
}

type streamingCodec interface {
	compress.Codec
	compress.StreamingCodec
}

// boundedCodec decodes no more than the size that a page claims. The library's own codecs
// decode all there is before they compare.
type boundedCodec struct {
	streamingCodec
	decode func(page, compressed []byte) ([]byte, error)
}

func (c boundedCodec) DecodeWithError(page, compressed []byte) ([]byte, error) {
	return c.decode(page, compressed)
}

// The library's table of codecs is the only way in, and is safe to change only now.
func init() {
	bound(compress.Codecs.Snappy, decodeSnappy)
	bound(compress.Codecs.Zstd, decodeZstd)
	bound(compress.Codecs.Gzip, decodeStream)
	bound(compress.Codecs.Brotli, decodeStream)
}

func bound(kind compress.Compression, decode func(original streamingCodec, page, compressed []byte) ([]byte, error)) {
	codec, _ := compress.GetCodec(kind) // nil if there is none to bound
	if original, ok := codec.(streamingCodec); ok {
		compress.RegisterCodec(kind, boundedCodec{original, func(page, compressed []byte) ([]byte, error) { return decode(original, page, compressed) }})
	}
}

func decodeSnappy(original streamingCodec, page, compressed []byte) ([]byte, error) {
	if size, err := snappy.DecodedLen(compressed); err == nil && size > maxPageSize {
		return nil, errExpands
	}
	return compress.Decode(original, page, compressed)
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0))
})

func decodeZstd(original streamingCodec, page, compressed []byte) ([]byte, error) {
	if len(page) == 0 {
		return decodeStream(original, page, compressed)
	}
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	if page, err = decoder.DecodeAll(compressed, page[:0]); errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		err = errExpands
	}
	return page, err
}

// decodeStream is for codecs that keep within a page's size, unless that is 0.
func decodeStream(original streamingCodec, page, compressed []byte) ([]byte, error) {
	if len(page) > 0 {
		return compress.Decode(original, page, compressed)
	}
	if len(compressed) == 0 {
		return page, nil
	}
	stream := original.NewReader(bytes.NewReader(compressed))
	page, err := io.ReadAll(io.LimitReader(stream, maxPageSize+1))
	if len(page) > maxPageSize {
		err = errExpands
	}
	return page, errors.Join(err, stream.Close())
}

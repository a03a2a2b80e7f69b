package s3

import (
	"io"
	"slices"
)

// joined reads several slices as one, so that a checkpoint is not copied to be sent.
type joined struct {
	parts  [][]byte
	starts []int64 // of each part, and then the size
}

func join(parts [][]byte) joined {
	starts := make([]int64, len(parts)+1)
	for i, part := range parts {
		starts[i+1] = starts[i] + int64(len(part))
	}
	return joined{parts, starts}
}

func (j joined) size() int64 { return j.starts[len(j.parts)] }

func (j joined) reader() *io.SectionReader { return io.NewSectionReader(j, 0, j.size()) }

// ReadAt implements [io.ReaderAt].
func (j joined) ReadAt(p []byte, offset int64) (n int, err error) {
	after, _ := slices.BinarySearch(j.starts, offset+1)
	for i := after - 1; i < len(j.parts) && n < len(p); i++ {
		n += copy(p[n:], j.parts[i][offset+int64(n)-j.starts[i]:])
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// Package fingerprint tells whether a file still starts as it did, at a cost that does
// not depend on its size.
package fingerprint

import (
	"errors"
	"io"

	"github.com/zeebo/xxh3"
)

// endBytes is how many bytes count at each end. Saved state depends on it.
const endBytes = 1024

// Of returns a hash of the first and last of a file's first length bytes. The error is
// [io.EOF] if the file is shorter.
func Of(file io.ReaderAt, length int64) (uint64, error) {
	var ends [2 * endBytes]byte
	n := min(length, endBytes)
	if _, err := file.ReadAt(ends[:n], 0); err != nil {
		return 0, err
	}
	if _, err := file.ReadAt(ends[n:2*n], length-n); err != nil {
		return 0, err
	}
	return xxh3.Hash(ends[:2*n]), nil
}

// The ways in which a file can differ. They read as the end of a sentence about it.
var (
	ErrShorter  = errors.New("has been cut short")
	ErrReplaced = errors.New("has been replaced or changed")
)

// Check returns nil if [Of] still gives want.
func Check(file io.ReaderAt, length int64, want uint64) error {
	switch got, err := Of(file, length); {
	case errors.Is(err, io.EOF):
		return ErrShorter
	case err == nil && got != want:
		return ErrReplaced
	default:
		return err
	}
}

package output

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback has the kernel begin to put a range of the file on disk. It is only
// a hint: the final sync reports any failure.
func startWriteback(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}

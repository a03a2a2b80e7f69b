//go:build !linux

package output

import "os"

// startWriteback does nothing where the system takes no such hint.
func startWriteback(*os.File, int64, int64) {}

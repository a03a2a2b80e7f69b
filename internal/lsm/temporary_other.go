//go:build !windows

package lsm

import (
	"errors"
	"os"
)

const folderVariable = "TMPDIR"

// createTemporary returns a file that has no name, and so cannot be left behind.
func createTemporary() (*os.File, error) {
	file, err := os.CreateTemp("", "weir-spill-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

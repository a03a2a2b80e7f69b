//go:build !linux

package s3test

import "os/exec"

// endWithParent has no means here: a test that panics leaves its server running.
func endWithParent(*exec.Cmd) {}

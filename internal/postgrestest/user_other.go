//go:build !linux

package postgrestest

import "syscall"

// unprivileged leaves the server to run as the test's own user.
func unprivileged(string) (*syscall.SysProcAttr, error) { return nil, nil }

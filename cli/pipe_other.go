//go:build !windows

package cli

import "syscall"

const errBrokenPipe = syscall.EPIPE

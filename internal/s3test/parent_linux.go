package s3test

import (
	"os/exec"
	"syscall"
)

// endWithParent keeps the server from outliving a test that panics or times out.
func endWithParent(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

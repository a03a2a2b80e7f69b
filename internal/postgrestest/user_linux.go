package postgrestest

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

const nobody = 65534

// unprivileged returns how to run the server, which refuses to be root, and hands it the folder.
func unprivileged(folder string) (*syscall.SysProcAttr, error) {
	attributes := &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if os.Geteuid() != 0 {
		return attributes, nil
	}
	attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	return attributes, filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, nobody, nobody)
	})
}

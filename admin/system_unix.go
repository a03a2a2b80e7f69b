//go:build unix

package admin

import (
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"syscall"
)

const errNoListener = syscall.ECONNREFUSED

func temporaryFolderName() string { return "weir-" + strconv.Itoa(os.Geteuid()) }

func checkPrivate(folder string, info fs.FileInfo) error {
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("%s belongs to another user", folder)
	}
	if mode := info.Mode().Perm(); mode&0o077 != 0 {
		return fmt.Errorf("%s is open to other users: its mode is %o, not 700", folder, mode)
	}
	return nil
}

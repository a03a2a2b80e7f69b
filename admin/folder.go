package admin

import (
	"fmt"
	"os"
	"path/filepath"
)

// FolderVariable is the environment variable that names the folder for sockets, in
// place of the usual ones.
const FolderVariable = "WEIR_RUNTIME_DIR"

// folders returns where sockets may be. A run takes the first that will do. Clients
// look in all, since a run that cron started has no XDG_RUNTIME_DIR.
func folders() []string {
	if folder := os.Getenv(FolderVariable); folder != "" {
		return []string{filepath.Clean(folder)} // a final slash would have Lstat follow a link
	}
	temporary := filepath.Join(os.TempDir(), temporaryFolderName())
	if runtime := os.Getenv("XDG_RUNTIME_DIR"); filepath.IsAbs(runtime) {
		return []string{filepath.Join(runtime, "weir"), temporary}
	}
	return []string{temporary}
}

// checkFolder makes sure that no other user can reach a socket in the folder, or plant one.
func checkFolder(folder string) error {
	info, err := os.Lstat(folder)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return fmt.Errorf("%s is a link or a file, not a folder", folder)
	}
	return checkPrivate(folder, info)
}

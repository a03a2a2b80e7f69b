package output

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/storage"
)

// maxLinks ends the following of symbolic links that were made a loop after the check.
const maxLinks = 40

// privateMode is that of a file until it shows.
const privateMode = 0o600

// hiddenFiles names one writer's hidden files, and clears away those of earlier writers.
type hiddenFiles struct {
	author
	folder   string // empty, or ending in a separator
	sole     bool   // it writes one file, which no other pipeline may write meanwhile
	recovery operator.Recovery
	lock     *os.File // nil if it has none
	// earlier is listed before the writer's first checkpoint, and removed only once that
	// is published. So no file of a successor can be among those removed.
	earlier []string
	usual   *fs.FileMode // that a new file gets in the folder, once it is known
	// abandon is [uploader.abandon], if the files go to a bucket.
	abandon func(note string) bool
}

func newHiddenFiles(folder, owner string, sole bool, recovery operator.Recovery) *hiddenFiles {
	return &hiddenFiles{author: author{ownerOf(owner), cmp.Or(recovery.ID, rand.Text()), recovery.Epoch}, folder: folder, sole: sole, recovery: recovery}
}

func hiddenSuffix(number int64) string { return fmt.Sprintf("-%d.tmp", number) }

// create makes an empty file that only its owner can open, and returns its name.
func (h *hiddenFiles) create(number int64) (name string, err error) {
	name = h.stem() + hiddenSuffix(number)
	if _, err := h.usualMode(); err != nil { // asked now, since a commit should not need room on the disk
		return "", err
	}
	file, err := os.OpenFile(h.folder+name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, privateMode)
	if err != nil {
		return "", err
	}
	return name, file.Close()
}

// usualMode makes an empty file to see what the umask, or the folder's access list, leaves.
func (h *hiddenFiles) usualMode() (fs.FileMode, error) {
	if h.usual == nil {
		path := h.folder + h.stem() + "-mode.tmp"
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return 0, err
		}
		info, err := file.Stat()
		err = cmp.Or(err, file.Close())
		if _ = os.Remove(path); err != nil { // one that stays is cleared with the other hidden files
			return 0, err
		}
		h.usual = new(info.Mode().Perm())
	}
	return *h.usual, nil
}

// unlock gives a hidden file that is about to replace path the permissions of the file there, or
// else the usual ones, and those in extra.
func (h *hiddenFiles) unlock(name, path string, extra fs.FileMode) error {
	mode, err := h.usualMode()
	if earlier, absent := os.Stat(path); absent == nil {
		mode = earlier.Mode().Perm()
	}
	if err == nil {
		_ = os.Chmod(h.folder+name, mode|extra) // not every file system has permissions
	}
	return err
}

// keep spares an earlier file that the restored state goes on using.
func (h *hiddenFiles) keep(name string) {
	h.earlier = slices.DeleteFunc(h.earlier, func(other string) bool { return other == name })
}

// clearEarlier is for when a checkpoint of this writer's own is safe.
func (h *hiddenFiles) clearEarlier() {
	h.remove(h.earlier)
	h.earlier = nil
}

// remove leaves what it cannot remove to the next run.
func (h *hiddenFiles) remove(names []string) {
	for _, name := range names {
		if !strings.HasSuffix(name, noteSuffix) || h.abandon != nil && h.abandon(h.folder+name) {
			_ = os.Remove(h.folder + name)
		}
	}
}

// followLinks returns where path leads, whether or not a file is there. It does not
// clean the path, since .. after a linked folder is not what it seems.
func followLinks(path string) string {
	for range maxLinks {
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if folder, _ := filepath.Split(path); !filepath.IsAbs(next) {
			next = folder + next
		}
		path = next
	}
	return path
}

// withFile opens a file that must exist, for the length of one use.
func withFile(path string, flag int, use func(*os.File) error) error {
	file, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	return cmp.Or(use(file), file.Close())
}

// syncFolder reports nothing, as not every system can sync a folder.
func syncFolder(folder string) { _ = storage.SyncFolder(folder + ".") }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

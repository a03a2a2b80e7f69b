package file

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/weirstream/weir/operator"
)

const (
	stagedBuffer = 64 << 10
	// writebackStep is how many bytes gather before the disk is set to work on them,
	// which leaves the final sync little to wait for.
	writebackStep = 4 << 20
	// maxLinks ends the following of symbolic links that were made a loop after the check.
	maxLinks = 40
)

// stagedFile is a file that appears whole or not at all. It is written under a hidden
// name beside its own, and renamed.
type stagedFile struct {
	name      string // as the user wrote it
	path      string // with links followed
	temporary *eagerFile
	buffer    *bufio.Writer
	text      compressor

	finished, committed bool
}

func openStaged(c operator.Context, name string, header []byte) (destination, error) {
	f, err := operator.Session(c, func() (*stagedFile, error) {
		f, err := createStaged(name, header)
		return f, named(name, err)
	})
	return destination{write: f.write, finish: f.finish, commit: f.commit}, err
}

func createStaged(name string, header []byte) (*stagedFile, error) {
	path := followLinks(name)
	folder, _ := filepath.Split(path)
	if err := os.MkdirAll(folder+".", 0o777); err != nil {
		return nil, err
	}
	mode := fs.FileMode(0o666)
	earlier, absent := os.Stat(path)
	if absent == nil {
		mode = earlier.Mode().Perm()
	}
	file, err := os.OpenFile(folder+".weir-"+rand.Text()+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, err
	}
	if absent == nil {
		_ = file.Chmod(mode) // undoes the umask, where the file system has permissions
	}
	f := &stagedFile{name: name, path: path, temporary: &eagerFile{file: file}}
	f.buffer = bufio.NewWriterSize(f.temporary, stagedBuffer)
	if f.text, err = compress(name, f.buffer); err == nil {
		_, err = f.text.Write(header)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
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

func (f *stagedFile) write(records []byte) error {
	_, err := f.text.Write(records)
	return named(f.name, err)
}

// finish does all that a full disk can fail, before any sink of the run commits.
func (f *stagedFile) finish(context.Context) error {
	if f.finished {
		return nil
	}
	for _, step := range []func() error{f.text.Close, f.buffer.Flush, f.temporary.file.Sync, f.temporary.file.Close} {
		if err := step(); err != nil {
			return named(f.name, err)
		}
	}
	f.finished = true
	return nil
}

func (f *stagedFile) commit(context.Context, uint64) error {
	if err := os.Rename(f.temporary.file.Name(), f.path); err != nil {
		return named(f.name, err)
	}
	f.committed = true
	// Not every system can sync a folder, and the file is in place either way.
	if folder, err := os.Open(filepath.Dir(f.path)); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
	return nil
}

// Close removes what was not committed. The engine calls it when the run ends.
func (f *stagedFile) Close() error {
	if f.committed {
		return nil
	}
	_ = f.temporary.file.Close() // finish may have, and the contents no longer matter
	return os.Remove(f.temporary.file.Name())
}

// eagerFile starts to put its bytes on disk as they are written.
type eagerFile struct {
	file             *os.File
	written, started int64
}

func (f *eagerFile) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	f.written += int64(n)
	// Whole steps, so that no page is on its way to disk while it is still written to.
	if end := f.written / writebackStep * writebackStep; end > f.started {
		startWriteback(f.file, f.started, end-f.started)
		f.started = end
	}
	return n, err
}

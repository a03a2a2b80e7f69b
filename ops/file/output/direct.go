package output

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/weirstream/weir/internal/exec/file/fileio"
	"github.com/weirstream/weir/internal/fingerprint"
	"github.com/weirstream/weir/operator"
)

// directClaim is the session's hold on the growing file of a run with no checkpoints.
type directClaim struct{ *hiddenFiles }

func (d directClaim) Close() error {
	d.release()
	return nil
}

func claimDirect(c operator.Context, path string, onDemand bool) error {
	_, err := operator.Session(c, func() (directClaim, error) {
		folder, name := filepath.Split(followLinks(path))
		d := directClaim{newHiddenFiles(folder, name, true, c.Recovery())}
		if onDemand {
			return d, d.survey()
		}
		err := d.makeAndClaim(false)
		if err != nil {
			d.release()
		}
		return d, err
	})
	return fileio.Named(path, err)
}

// Create begins a file in place of any earlier one. A write to it fails once its path leads
// elsewhere or another program has changed its length, where rows would be lost unseen.
func Create(path string) (io.WriteCloser, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	return &watchedFile{file: file, identity: info}, err
}

type watchedFile struct {
	file     *os.File
	identity os.FileInfo
	length   int64
}

func (w *watchedFile) Write(p []byte) (int, error) {
	var problem error
	switch now, err := os.Stat(w.file.Name()); {
	case err != nil:
		problem = errMissing
	case !os.SameFile(now, w.identity) || now.Size() > w.length:
		problem = fingerprint.ErrReplaced
	case now.Size() < w.length:
		problem = fingerprint.ErrShorter
	default:
		n, err := w.file.Write(p)
		w.length += int64(n)
		return n, err
	}
	return 0, fmt.Errorf("it %w; for files that may be moved away, write to a folder, with a / at the end", problem)
}

func (w *watchedFile) Close() error { return w.file.Close() }

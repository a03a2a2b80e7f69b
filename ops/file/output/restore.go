package output

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"strings"
)

// errNoPrefix says that what a checkpoint had of a file is nowhere to be found.
var errNoPrefix = errors.New("is missing or has changed")

// restore goes on with a file of a checkpoint. An incomplete one is copied, since its
// writer may still be alive. Where a later run has cleared it away, the same bytes start
// that run's copy, or the file that it showed.
func (s *staging) restore(counted countedPart) (*part, error) {
	saved := counted.Part
	if saved.Complete {
		s.keep(saved.Hidden)
		p := &part{savedPart: saved, rows: counted.Rows, saved: true, inherited: true}
		if p.covered = s.uploader.ready(p); !p.covered && !exists(s.folder+p.Hidden) {
			return nil, s.unfit(p)
		}
		if err := saved.copyPrefix(io.Discard, s.folder+p.Hidden); p.Receipt == "" && errors.Is(err, errNoPrefix) && exists(s.folder+p.Hidden) {
			return nil, s.unfit(p)
		}
		s.parts = append(s.parts, p)
		s.uploader.start(p)
		return p, nil
	}
	sources := []string{saved.Hidden}
	for _, name := range s.earlier {
		if name != saved.Hidden && strings.HasSuffix(name, hiddenSuffix(saved.Number)) {
			sources = append(sources, name)
		}
	}
	p, err := s.add(saved)
	if err != nil {
		return nil, err
	}
	if p.rows = counted.Rows; s.uploader == nil {
		sources = append(sources, string(saved.Name))
	}
	for _, source := range sources {
		err := withFile(s.folder+p.Hidden, os.O_WRONLY, func(to *os.File) error { return saved.copyPrefix(to, s.folder+source) })
		if !errors.Is(err, errNoPrefix) {
			return p, err
		}
	}
	return nil, fmt.Errorf("%s, which holds the first %d bytes of %s, %w", s.folder+saved.Hidden, saved.Length, s.shownAs(p), errNoPrefix)
}

func (p savedPart) copyPrefix(to io.Writer, path string) error {
	if p.Length == 0 {
		return nil
	}
	sum := crc32.New(castagnoli)
	err := withFile(path, os.O_RDONLY, func(from *os.File) error {
		_, err := io.CopyN(io.MultiWriter(sum, to), from, p.Length)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.EOF) || err == nil && int64(sum.Sum32()) != p.Checksum {
		return errNoPrefix
	}
	return err
}

func (s *staging) unfit(p *part) error {
	return fmt.Errorf("%s, which holds %s, %w", s.folder+p.Hidden, s.shownAs(p), errNoPrefix)
}

// checkHidden refuses a file that does not have the length that was written.
func (s *staging) checkHidden(p *part) error {
	info, err := os.Stat(s.folder + p.Hidden)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() != p.Length {
		return s.unfit(p)
	}
	return err
}

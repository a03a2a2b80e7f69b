package output

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weirstream/weir/operator"
)

// writebackStep is how many bytes gather before the disk is set to work on them,
// which leaves a sync little to wait for.
const writebackStep = 4 << 20

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// savedPart is the state of one staged file.
type savedPart struct {
	Number   int64
	Name     []byte // that it is to have, below the stage's folder
	Hidden   string
	Length   int64
	Checksum int64 // of those bytes
	Text     int64 // bytes of records, before compression
	Began    int64 // in Unix microseconds
	Complete bool
	Receipt  string // of its upload, if it goes to a bucket
}

// part is a staged file. It is open only during a call, so there may be many.
type part struct {
	savedPart
	buffer    []byte // text that is yet to be written
	records   string // the path of what it was sealed from, while a checkpoint may name that
	unsynced  bool
	saved     bool   // a checkpoint may name its hidden file
	inherited bool   // it was complete when restored, so another run may show it
	covered   bool   // a checkpoint has it as complete,
	by        uint64 // namely this one
}

func anyPart(*part) bool      { return true }
func isComplete(p *part) bool { return p.Complete }

// stage is the files of one writer that do not show yet.
type stage struct {
	*hiddenFiles
	recovery operator.Recovery
	header   []byte
	packer   *packer
	seal     func(file io.Writer, records io.Reader) error
	uploader *uploader // nil for local files

	parts    []*part
	buffered int    // the capacity of their buffers
	created  bool   // the folder has entries that are not synced
	prepared uint64 // the writer's first checkpoint, or 0
}

func newStage(f File, folder, owner string, recovery operator.Recovery) (s *stage, err error) {
	s = &stage{recovery: recovery, header: f.Header, seal: f.Seal}
	if s.packer, err = f.newPacker(); err != nil {
		return nil, err
	}
	if s.hiddenFiles, err = newHiddenFiles(folder, owner, recovery); err != nil {
		return nil, err
	}
	folderMode := fs.FileMode(0o777)
	if f.Remote != nil {
		folderMode = 0o700
		if s.uploader, err = newUploader(*f.Remote, recovery); err != nil {
			return nil, err
		}
	}
	return s, os.MkdirAll(folder+".", folderMode)
}

// shownAs returns the name that a file is to have, for a message.
func (s *stage) shownAs(p *part) string {
	if s.uploader != nil {
		return s.uploader.urlOf(p)
	}
	return string(p.Name)
}

// repair says how to mend an [errNoPrefix].
func (s *stage) repair() string {
	if s.uploader != nil {
		return "objects are staged on the local disk, so resume on the machine and in the folder of the earlier run, or copy that file from there"
	}
	return "put it back"
}

func (s *stage) add(saved savedPart) (p *part, err error) {
	p = &part{savedPart: saved, unsynced: true}
	if p.Hidden, err = s.create(p.Number); err != nil {
		return nil, err
	}
	s.parts, s.created = append(s.parts, p), true
	return p, nil
}

// begin starts a file with its header.
func (s *stage) begin(saved savedPart) (*part, error) {
	p, err := s.add(saved)
	if err == nil {
		s.hold(p, s.header)
	}
	return p, err
}

// errNoPrefix says that what a checkpoint had of a file is nowhere to be found.
var errNoPrefix = errors.New("is missing or has changed")

// restore goes on with a file of a checkpoint. An incomplete one is copied, since its
// writer may still be alive. Where a later run has cleared it away, the same bytes start
// that run's copy, or the file that it showed.
func (s *stage) restore(saved savedPart) (*part, error) {
	if saved.Complete {
		s.keep(saved.Hidden)
		p := &part{savedPart: saved, saved: true, inherited: true}
		if p.covered = s.uploader.ready(p); !p.covered && !exists(s.folder+p.Hidden) {
			return nil, fmt.Errorf("%s, which holds %s, %w", s.folder+p.Hidden, s.shownAs(p), errNoPrefix)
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
	if s.uploader == nil {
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

func (s *stage) hold(p *part, text []byte) {
	s.buffered -= cap(p.buffer)
	p.buffer = append(p.buffer, text...)
	s.buffered += cap(p.buffer)
}

func (s *stage) write(p *part, records []byte) error {
	p.Text += int64(len(records))
	if len(p.buffer) == 0 && len(records) >= s.packer.step() {
		return s.put(p, records)
	}
	if s.hold(p, records); len(p.buffer) < s.packer.step() {
		return nil
	}
	records, p.buffer = p.buffer, p.buffer[:0]
	return s.put(p, records)
}

// spill writes out a file's buffer, and gives up its memory.
func (s *stage) spill(p *part) error {
	text := p.buffer
	if s.buffered, p.buffer = s.buffered-cap(text), nil; len(text) == 0 {
		return nil
	}
	return s.put(p, text)
}

func (s *stage) put(p *part, text []byte) error {
	packed, err := s.packer.pack(text)
	if err != nil {
		return err
	}
	return withFile(s.folder+p.Hidden, os.O_WRONLY, func(file *os.File) error {
		if _, err := file.WriteAt(packed, p.Length); err != nil {
			return err
		}
		// Whole steps, so that no page is on its way to disk while it is still written to.
		from := p.Length / writebackStep * writebackStep
		p.Length, p.unsynced = p.Length+int64(len(packed)), true
		p.Checksum = int64(crc32.Update(uint32(p.Checksum), castagnoli, packed))
		if to := p.Length / writebackStep * writebackStep; to > from {
			startWriteback(file, from, to-from)
		}
		return nil
	})
}

// complete ends a file, which the commit of the next checkpoint then shows.
func (s *stage) complete(p *part) error {
	err := s.spill(p)
	if err == nil && p.Length == 0 {
		err = s.put(p, nil) // an archive needs a member
	}
	if err == nil && s.seal != nil {
		err = s.sealPart(p)
	}
	if p.Complete = err == nil; p.Complete && s.uploader != nil {
		p.unsynced = p.unsynced && s.recovery.Enabled // only a checkpoint needs the local copy to last
		s.uploader.start(p)
	}
	return err
}

// sync does all that a full disk can fail, before any sink of the run commits.
func (s *stage) sync(which func(*part) bool) error {
	for _, p := range s.parts {
		if !which(p) {
			continue
		}
		if err := s.spill(p); err != nil {
			return err
		}
		if p.unsynced {
			if err := withFile(s.folder+p.Hidden, os.O_WRONLY, (*os.File).Sync); err != nil {
				return err
			}
			p.unsynced = false
		}
	}
	if s.created && s.recovery.Enabled {
		syncFolder(s.folder)
	}
	s.created = false
	return nil
}

func (s *stage) save() (saved []savedPart, err error) {
	if !s.recovery.Enabled {
		return nil, nil
	}
	if err := s.sync(anyPart); err != nil {
		return nil, err
	}
	for _, p := range s.parts {
		saved, p.saved = append(saved, p.savedPart), true
	}
	return saved, nil
}

func (s *stage) prepare(checkpoint uint64) error {
	if s.prepared == 0 {
		s.prepared = checkpoint
	}
	if err := s.uploader.collect(); err != nil {
		return err
	}
	for _, p := range s.parts {
		if p.Complete && !p.covered && s.uploader.ready(p) {
			p.covered, p.by = true, checkpoint
		}
	}
	return s.sync(isComplete)
}

func (s *stage) commit(checkpoint uint64) error {
	if s.prepared != 0 && s.prepared <= checkpoint {
		s.clearEarlier()
	}
	s.clearRecords(checkpoint)
	return s.show(func(p *part) bool { return p.covered && p.by <= checkpoint })
}

// show renames the files that are due, in order.
func (s *stage) show(due func(*part) bool) (err error) {
	if s.uploader != nil {
		s.parts, err = s.uploader.show(s.parts, due)
		return err
	}
	changed := map[string]bool{}
	for _, p := range s.parts {
		if !due(p) {
			continue
		}
		// The hidden file of a complete one goes only by this rename, here or in another run.
		hidden := s.folder + p.Hidden
		if p.inherited && !exists(hidden) {
			continue
		}
		below, _ := filepath.Split(string(p.Name))
		if err := os.MkdirAll(s.folder+below+".", 0o777); err != nil {
			return err
		}
		if err := s.unlock(p.Hidden, s.folder+string(p.Name), 0); err != nil {
			return err
		}
		if err := os.Rename(hidden, s.folder+string(p.Name)); err != nil && (!p.inherited || exists(hidden)) {
			return err
		}
		for changed[""] = true; below != ""; below, _ = filepath.Split(below[:len(below)-1]) {
			changed[below] = true
		}
	}
	for below := range changed {
		syncFolder(s.folder + below)
	}
	s.parts = slices.DeleteFunc(s.parts, due)
	return nil
}

func (s *stage) size() int {
	const perPart = 400
	return s.buffered + perPart*len(s.parts)
}

// Close removes the hidden files that no checkpoint can name.
func (s *stage) Close() error {
	err := s.uploader.close(s.parts)
	for _, p := range s.parts {
		if hidden := s.folder + p.Hidden; !p.saved && exists(hidden) {
			err = errors.Join(err, os.Remove(hidden))
		}
	}
	return err
}

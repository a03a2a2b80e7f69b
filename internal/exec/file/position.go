package file

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/weirstream/weir/internal/exec/file/fileio"
	"github.com/weirstream/weir/internal/fingerprint"
	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/operator"
)

// position is where reading goes on in a file, and what the file was like up to there.
// A run with no checkpoints leaves the latter zero.
type position struct {
	format.Position
	Length      int64 // bytes on disk that were read
	Fingerprint uint64
}

func (p position) appendTo(dst []byte) []byte {
	for _, field := range [...]uint64{uint64(p.Offset), uint64(p.Line), uint64(p.Length), p.Fingerprint} {
		dst = binary.BigEndian.AppendUint64(dst, field)
	}
	return dst
}

func decodePosition(saved []byte) (p position, err error) {
	var whole [32]byte
	copy(whole[:], saved)
	_, err = binary.Decode(whole[:], binary.BigEndian, &p)
	return p, err
}

// identify returns the chunk's end with the file's fingerprint.
func (f *openedFile) identify(chunk format.Chunk) (p position, err error) {
	if p = (position{Position: chunk.End, Length: chunk.End.Offset}); f.compressed || chunk.Header.Rewritten {
		p.Length = f.disk.Offset
	}
	if p.Fingerprint, err = fingerprintOf(f.file, p.Length); errors.Is(err, io.EOF) {
		err = errors.New("it was cut short while it was read")
	}
	return p, err
}

func fingerprintOf(file handle, length int64) (uint64, error) {
	if object, ok := file.(*objectReader); ok {
		return object.fingerprint(), nil
	}
	return fingerprint.Of(file, length)
}

// checkUnchanged refuses files that are not those which the saved positions are in.
func (all files) checkUnchanged(c operator.Context) error {
	refusal := func(path string, cause error) error {
		return fmt.Errorf("%s %w since the checkpoint; put it back, or read all of the input again with --drop-state %q, "+
			"or start over with --fresh", path, cause, c.Name())
	}
	present := map[string]bool{}
	for _, stored := range all {
		present[stored.path] = true
		split := c.Split(stored.path)
		at, err := decodePosition(split.Position())
		if err == nil && at.Length > 0 {
			err = at.check(stored)
		}
		switch {
		case errors.Is(err, fingerprint.ErrShorter), errors.Is(err, fingerprint.ErrReplaced):
			return refusal(stored.path, err)
		case err != nil:
			return fileio.Named(stored.path, err)
		case split.Finished() && at.Length > 0 && stored.size > at.Length && !fileio.IsArchive(stored.path):
			c.Logger().Warn("a file has grown since it was read to its end, and the rest is not read", "file", stored.path)
		}
	}
	for _, path := range c.SplitNames() {
		if !present[path] && !c.Split(path).Finished() && !isPassedOver(path) {
			return refusal(path, errors.New("was not read to its end, and has gone"))
		}
	}
	return nil
}

func (p position) check(stored storedFile) error {
	if stored.object != nil {
		return stored.object.check(p.Fingerprint)
	}
	file, err := stored.open()
	if err != nil {
		return err
	}
	return errors.Join(fingerprint.Check(file, p.Length, p.Fingerprint), file.Close())
}

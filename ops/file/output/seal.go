package output

import (
	"bufio"
	"cmp"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"strings"
)

// sealPart puts in the place of a part's records the file that [File.Seal] makes of them.
// Records that a checkpoint may name stay until a later one has the part as complete.
func (s *staging) sealPart(p *part, seal Seal) error {
	records, sealed := s.folder+p.Hidden, strings.TrimSuffix(p.Hidden, ".tmp")+"-sealed.tmp"
	file, err := os.OpenFile(s.folder+sealed, os.O_WRONLY|os.O_CREATE|os.O_EXCL, privateMode)
	if err != nil {
		return err
	}
	sum := crc32.New(castagnoli)
	out := bufio.NewWriterSize(io.MultiWriter(file, sum), 256<<10)
	err = withFile(records, os.O_RDONLY, func(from *os.File) error { return seal(out, io.NewSectionReader(from, 0, p.Length), s.room) })
	err = cmp.Or(err, out.Flush())
	length, seekErr := file.Seek(0, io.SeekCurrent)
	if err = cmp.Or(err, seekErr, file.Close()); err != nil {
		return errors.Join(err, os.Remove(s.folder+sealed))
	}
	if p.saved {
		p.records = records
	} else {
		err = os.Remove(records)
	}
	p.Hidden, p.Length, p.Checksum = sealed, length, int64(sum.Sum32())
	p.saved, p.unsynced, s.created = false, true, true
	return err
}

// clearRecords is for a safe checkpoint.
func (s *staging) clearRecords(checkpoint uint64) {
	for _, p := range s.parts {
		if p.records != "" && p.isDue(checkpoint) {
			_ = os.Remove(p.records) // one that stays is tried again by the next run
			p.records = ""
		}
	}
}

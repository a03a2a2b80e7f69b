package output

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
)

// A barrier may come after any number of large rows. So the bytes that wait for it go to a
// hidden file once they are many, and from there to their place at the commit.

// savedSpill is such a file. Its bytes come before [savedGrowth.Pending].
type savedSpill struct {
	Hidden   string
	Length   int64
	Checksum int64
}

// firstGrowth is a [savedGrowth] as the first release saved it.
type firstGrowth struct {
	Hidden              string
	Offset, Fingerprint int64
	Pending             []byte
}

func (first firstGrowth) upgraded(string) savedGrowth {
	return savedGrowth{Hidden: first.Hidden, Offset: first.Offset, Fingerprint: first.Fingerprint, Pending: first.Pending}
}

// spill needs every checkpoint so far to be committed, so that the next commit takes all of the file.
func (g *growing) spill() (err error) {
	if g.Spill.Hidden == "" {
		g.spills, g.spillSaved = g.spills+1, false
		if g.Spill.Hidden, err = g.hidden.create(g.spills); err != nil {
			return err
		}
	}
	err = withFile(g.hidden.folder+g.Spill.Hidden, os.O_WRONLY, func(file *os.File) error {
		_, err := file.WriteAt(g.Pending, g.Spill.Length)
		return err
	})
	if err == nil {
		g.Spill.Checksum = int64(crc32.Update(uint32(g.Spill.Checksum), castagnoli, g.Pending))
		g.Spill.Length, g.Pending, g.spillUnsynced = g.Spill.Length+int64(len(g.Pending)), g.Pending[:0], true
	}
	return err
}

func (g *growing) syncSpill() error {
	if !g.spillUnsynced {
		return nil
	}
	g.spillSaved, g.spillUnsynced = true, false
	defer syncFolder(g.hidden.folder)
	return withFile(g.hidden.folder+g.Spill.Hidden, os.O_WRONLY, (*os.File).Sync)
}

// placeSpill gives the file the spilled bytes, unless an earlier commit has.
func (g *growing) placeSpill(file *os.File) error {
	if g.hasSpill(file) {
		return nil
	}
	spilled := savedPart{Length: g.Spill.Length, Checksum: g.Spill.Checksum}
	err := spilled.copyPrefix(io.NewOffsetWriter(file, g.Offset), g.hidden.folder+g.Spill.Hidden)
	if errors.Is(err, errNoPrefix) && g.hasSpill(file) {
		return nil // another run has just placed them
	} else if errors.Is(err, errNoPrefix) {
		return fmt.Errorf("%s, which holds its next %d bytes, %w", g.hidden.folder+g.Spill.Hidden, g.Spill.Length, err)
	}
	return err
}

func (g *growing) hasSpill(file *os.File) bool {
	sum := crc32.New(castagnoli)
	n, _ := io.Copy(sum, io.NewSectionReader(file, g.Offset, g.Spill.Length))
	return n == g.Spill.Length && int64(sum.Sum32()) == g.Spill.Checksum
}

func (g *growing) dropSpill() {
	if g.Spill.Hidden != "" {
		_ = os.Remove(g.hidden.folder + g.Spill.Hidden) // one that stays is cleared by the next run
	}
	g.Spill, g.spillUnsynced = savedSpill{}, false
}

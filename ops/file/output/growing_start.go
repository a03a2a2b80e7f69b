package output

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/weirstream/weir/internal/fingerprint"
	"github.com/weirstream/weir/operator"
)

func (g *growing) open(c operator.Info, saved *savedGrowth) (err error) {
	folder, name := filepath.Split(g.path)
	g.hidden = newHiddenFiles(folder, name, true, c.Recovery())
	if g.packer, err = g.newPacker(); err != nil {
		return err
	}
	switch {
	case saved != nil:
		err = g.hidden.claim()
	case g.OnDemand:
		err = g.hidden.survey()
	default:
		err = g.hidden.makeAndClaim(g.Private)
	}
	switch {
	case err != nil:
	case saved != nil:
		g.savedGrowth, g.saved, g.spillSaved = *saved, true, true
		g.marks = []mark{{c.Recovery().Restored, g.end()}}
		g.hidden.keep(g.Hidden)
		if err = g.withFile(g.checkRestored); g.Movable && isElsewhere(err) {
			return g.beginAnew(c, *saved)
		}
		return err
	case g.Start != nil:
		err = g.Start()
	default:
		err = g.spareEarlier(c)
	}
	if err != nil || g.OnDemand {
		return err
	}
	return g.begin()
}

func isElsewhere(err error) bool {
	return errors.Is(err, errMissing) || errors.Is(err, fingerprint.ErrShorter) || errors.Is(err, fingerprint.ErrReplaced)
}

// beginAnew starts another file, with the records that the old one may have missed.
func (g *growing) beginAnew(c operator.Info, old savedGrowth) error {
	c.Logger().Warn("the file of the earlier run is not here, so a new one is begun", "file", g.Path)
	g.savedGrowth, g.identity, g.marks, g.saved = savedGrowth{}, nil, nil, false
	if err := g.Start(); err != nil || c.Recovery().Committed || old.Spill.Length+int64(len(old.Pending)) == 0 {
		return err
	}
	err := g.begin()
	g.Spill, g.Pending = old.Spill, append(g.Pending, old.Pending...)
	return err
}

// spareEarlier lets a file with rows be replaced only by a run that starts over. One that has
// dropped just this state will not be sent those rows again, so it sets them aside.
func (g *growing) spareEarlier(c operator.Info) error {
	header, err := g.packer.pack(g.Header)
	info, absent := os.Stat(g.path)
	if err != nil || absent != nil || info.Size() == 0 {
		return err
	}
	if info.Size() == int64(len(header)) {
		if text, err := os.ReadFile(g.path); err != nil || bytes.Equal(text, header) {
			return err
		}
	}
	switch recovery := c.Recovery(); {
	case !recovery.Fresh:
		return operator.EarlierOutput(g.Path + " has rows already")
	case recovery.Restored == 0:
		return nil
	}
	aside, err := SetAside(g.path)
	if err == nil {
		c.Logger().Warn("the rows so far are set aside, and a new file is begun", "file", aside)
	}
	return err
}

func (g *growing) begin() (err error) {
	if g.OnDemand {
		if err := g.hidden.makeAndClaim(g.Private); err != nil {
			return err
		}
	}
	if g.Hidden, err = g.hidden.create(0); err != nil {
		return err
	}
	syncFolder(g.hidden.folder)
	header, err := g.packer.pack(g.Header)
	if err != nil {
		return err
	}
	g.Pending = slices.Clone(header)
	return g.withFile(func(*os.File) error { return nil })
}

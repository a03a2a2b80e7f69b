package output

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/exec/file/fileio"
	"github.com/weirstream/weir/operator"
)

// savedSeries is the state of rolling files.
type savedSeries struct {
	Series string // how their names start
	Next   int64
	Parts  []countedPart
	Form   string // of the incomplete ones; see [File.form]
	Marked int64  // the marker's count, or 0 if none is to be expected
	Ended  bool
}

// firstSeries is that state as the first release saved it.
type firstSeries struct {
	Series string
	Next   int64
	Parts  []savedPart
}

func (first firstSeries) upgraded(meaning string) savedSeries {
	series := savedSeries{Series: first.Series, Next: first.Next, Form: meaning}
	for _, p := range first.Parts {
		series.Parts = append(series.Parts, countedPart{Part: p})
	}
	return series
}

// start refuses a folder that does not fit the saved state, which is nil for a new series, and
// goes on with that state's files.
func (r *rolling) start(c operator.Info, f File, saved *savedSeries) (err error) {
	var others bool
	if r.recovery.Enabled {
		if others, err = r.marker.open(r.recovery.Abandoned); err != nil {
			return fileio.Named(r.path, err)
		}
		if r.marker.fixed {
			c.Logger().Warn("the right to list is missing, so neither an earlier run's output nor a replaced bucket can be noticed", "path", r.path)
		}
	}
	switch {
	case saved != nil:
		err = r.resume(c.Name(), f, saved)
	case others && r.Endless && !r.recovery.Fresh:
		err = operator.EarlierOutput(fmt.Sprintf("an earlier run of %s has written to %s", r.recovery.Pipeline, r.path))
	}
	if err != nil || r.marker.count == 0 {
		return err
	}
	return r.marker.set(r.marker.count)
}

func (r *rolling) resume(operatorName string, f File, saved *savedSeries) error {
	r.series, r.next = saved.Series, saved.Next
	if r.ended = saved.Ended; r.ended {
		r.endedBy = r.recovery.Restored
	}
	goesBack := r.recovery.Latest > r.recovery.Restored
	if r.ByEpochs {
		uploadTogether(saved.Parts)
	}
	for _, each := range saved.Parts {
		p, err := r.restore(each)
		if err == nil && p.Complete && r.uploader == nil && saved.Marked > 0 && r.marker.count == saved.Marked {
			err = r.checkHidden(p) // no commit has begun to show it
		}
		if errors.Is(err, errNoPrefix) {
			return refusal(operatorName, err.Error(), r.repair())
		}
		if err != nil {
			return fileio.Named(r.path, err)
		}
		if !p.Complete {
			r.byFolder[folderOf(p)] = p
		}
	}
	if goesBack {
		if err := r.refuseLaterFiles(operatorName); err != nil {
			return err
		}
	}
	if !goesBack || r.marker.count > 0 { // a later checkpoint may have ended the series
		if err := r.marker.expect(saved.Marked); err != nil {
			return err
		}
	}
	if saved.Form == f.form() || saved.Form == f.Meaning {
		return nil
	}
	for p := r.oldestIncomplete(); p != nil; p = r.oldestIncomplete() {
		delete(r.byFolder, folderOf(p))
		if err := r.completeWith(p, r.SealOf(string(p.Name))); err != nil {
			return fileio.Named(r.path, err)
		}
	}
	return nil
}

func (r *rolling) refuseLaterFiles(operatorName string) error {
	later, err := r.laterFiles()
	if err != nil || len(later) == 0 {
		return fileio.Named(r.path, err)
	}
	// The copies stay, since those files may hold the only other ones of their first bytes.
	if _, err := r.save(); err != nil {
		return err
	}
	const listed = 5
	return refusal(operatorName, fmt.Sprintf("%s holds %d files with rows that the checkpoint does not cover (%s)",
		r.path, len(later), strings.Join(later[:min(len(later), listed)], ", ")),
		fmt.Sprintf("remove those, and any from %s on", r.nameOf(r.next)))
}

// laterFiles returns the files that checkpoints after the restored one have shown.
func (r *rolling) laterFiles() (later []string, err error) {
	firstNew := r.nameOf(r.next)
	err = r.eachShown(func(below string) {
		folder, name := path.Split(below)
		if p := r.byFolder[folder]; strings.HasPrefix(name, r.series) && (name >= firstNew || p != nil && string(p.Name) == below) {
			later = append(later, below)
		}
	})
	slices.SortFunc(later, func(a, b string) int {
		return strings.Compare(a[strings.LastIndexByte(a, '/')+1:], b[strings.LastIndexByte(b, '/')+1:])
	})
	return later, err
}

// eachShown visits the path of everything below the folder or prefix.
func (r *rolling) eachShown(visit func(path string)) error {
	if r.uploader != nil {
		return r.uploader.eachObject(visit)
	}
	return fs.WalkDir(os.DirFS(r.folder), ".", func(path string, _ fs.DirEntry, err error) error {
		visit(path)
		return err
	})
}

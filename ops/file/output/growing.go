package output

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/weirstream/weir/internal/exec/file/fileio"
	"github.com/weirstream/weir/internal/fingerprint"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// muchPending is how many bytes may gather before a checkpoint is asked for.
const muchPending = 8 << 20

// ErrTooLarge says that a file has reached [Growth.MaxSize].
var ErrTooLarge = errors.New("the file has reached its limit")

// Growth is the options of a [Growing] file.
type Growth struct {
	// Private keeps the file, and folders made for it, from other users.
	Private bool
	// OnDemand makes no file until there is a record.
	OnDemand bool
	// Movable has a resumed run begin a new file if the old one is not at the path. It needs Start.
	Movable bool
	// MaxSize is 0 for no limit.
	MaxSize int64
	// Start, if set, is called before a file is begun rather than continued, and sees to an earlier one.
	Start func() error
	// Direct builds the instance of a run with no checkpoints, which writes records as they come.
	Direct func(operator.Context) (operator.Instance, error)
}

// Growing returns the sink of a file that gains records at each commit, and replaces
// an earlier one at the first.
func Growing(f File, options Growth) (Sink, error) {
	sink, err := newSink("growing file", f.Meaning, func(_ context.Context, c operator.Context, saved *savedGrowth) (writer[savedGrowth], error) {
		g := &growing{File: f, Growth: options, operator: c.Name(), path: followLinks(f.Path)}
		if err := g.open(c, saved); err != nil {
			return nil, errors.Join(g.explain(err), g.Close())
		}
		return g, nil
	})
	sink.State.Migrate = migration(func(meaning string) bool { return meaning == f.Meaning || options.Movable }, firstGrowth.upgraded)
	return Sink{sink.State, func(ctx context.Context, c operator.Context) (operator.Instance, error) {
		if c.Recovery().Enabled {
			return sink.New(ctx, c)
		}
		c.Store().Bind(sink.State.Name, noState{})
		if err := claimDirect(c, f.Path, options.OnDemand); err != nil {
			return operator.Instance{}, err
		}
		return options.Direct(c)
	}}, err
}

// savedGrowth is the state of a growing file.
type savedGrowth struct {
	// Hidden is the file's name until the first commit. It is made before any checkpoint
	// names it and never again, so that only one rename can replace the earlier file.
	Hidden      string
	Offset      int64 // the bytes before it are on disk
	Fingerprint int64 // of those
	Spill       savedSpill
	Pending     []byte
}

// mark is where the file ends as of a checkpoint.
type mark struct {
	checkpoint uint64
	end        int64
}

type growing struct {
	File
	Growth
	savedGrowth
	operator string
	path     string // with links followed
	hidden   *hiddenFiles
	packer   *packer

	identity fs.FileInfo // nil until there is a file
	text     []byte      // that is yet to be packed
	marks    []mark
	saved    bool // a checkpoint may name the hidden file

	spills                    int64 // how many there have been
	spillSaved, spillUnsynced bool
}

var (
	errMissing = errors.New("is missing")
	errLonger  = errors.New("holds more than the checkpoint covers")
)

func (g *growing) explain(err error) error {
	switch _, isEarlier := errors.AsType[*operator.EarlierOutputError](err); {
	case isEarlier:
		return err
	case errors.Is(err, errLonger):
		return refusal(g.operator, fmt.Sprintf("%s %v", g.Path, err), fmt.Sprintf("cut it back to %d bytes", g.covered()))
	case isElsewhere(err) && g.Movable:
		return fmt.Errorf("%s %w; run again to go on with a new file", g.Path, err)
	case isElsewhere(err):
		return refusal(g.operator, fmt.Sprintf("%s, to which %d bytes were written, %v", g.Path, g.Offset, err), "put it back")
	case errors.Is(err, errNoPrefix):
		return refusal(g.operator, fileio.Named(g.Path, err).Error(), "put it back")
	default:
		return fileio.Named(g.Path, err)
	}
}

func (g *growing) end() int64 { return g.Offset + g.Spill.Length + int64(len(g.Pending)) }

// covered returns the most that checkpoints may have had written.
func (g *growing) covered() int64 {
	if len(g.marks) == 0 {
		return g.Offset
	}
	return g.marks[len(g.marks)-1].end
}

// withFile opens the file under whichever name it has, if it is still the same one.
func (g *growing) withFile(use func(*os.File) error) error {
	checked := func(file *os.File) error {
		info, err := file.Stat()
		if err != nil {
			return err
		}
		if g.identity != nil && !os.SameFile(g.identity, info) {
			return fingerprint.ErrReplaced
		}
		if g.identity = info; g.Offset > 0 {
			if err := fingerprint.Check(file, g.Offset, uint64(g.Fingerprint)); err != nil {
				return err
			}
		}
		return use(file)
	}
	err := fs.ErrNotExist
	if g.Hidden != "" {
		err = withFile(g.hidden.folder+g.Hidden, os.O_RDWR, checked)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = withFile(g.path, os.O_RDWR, checked)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return errMissing
	}
	return err
}

func (g *growing) checkRestored(file *os.File) error {
	if g.Offset == 0 && file.Name() == g.path {
		// There is no fingerprint yet, but the first bytes were synced before the rename.
		start, err := io.ReadAll(io.NewSectionReader(file, g.Spill.Length, int64(len(g.Pending))))
		if err != nil {
			return err
		}
		if !bytes.HasPrefix(g.Pending, start) || !g.hasSpill(file) {
			return fingerprint.ErrReplaced
		}
	}
	return g.checkLength(file)
}

func (g *growing) checkLength(*os.File) error {
	if g.identity.Size() > g.covered() {
		return errLonger
	}
	return nil
}

func (g *growing) hooks(c operator.Context) (operator.Instance, error) {
	much := int64(muchPending)
	if limit := c.Memory(); limit > 0 {
		much = min(much, limit/32)
	}
	var gathered int64 // since the last checkpoint
	committing := false
	return operator.Instance{
		Batch: func(_ context.Context, _ int, b *tuple.Batch) error {
			// Only a commit is waited for. A barrier would be behind these very rows.
			if committing && gathered > much {
				return operator.Later{Wait: operator.UntilWoken}
			}
			if gathered += int64(len(Text(b))); gathered > much {
				c.RequestCheckpoint()
			}
			err := g.write(Text(b))
			if err == nil && len(g.marks) == 0 && int64(len(g.Pending)) > 2*much {
				err = g.spill()
			}
			return g.explain(err)
		},
		Prepare: func(_ context.Context, checkpoint uint64) error {
			// A file that has been taken away fails the run while the rows for it can still be read again.
			if g.identity != nil {
				if err := g.withFile(g.checkLength); err != nil {
					return g.explain(err)
				}
			}
			err := g.pack()
			g.marks, gathered, committing = append(g.marks, mark{checkpoint, g.end()}), 0, true
			return g.explain(err)
		},
		Commit: func(_ context.Context, checkpoint uint64) error {
			committing = false
			c.Wake()
			err := g.commit(checkpoint)
			if err == nil && checkpoint > c.Recovery().Restored {
				g.hidden.clearEarlier()
			}
			return g.explain(err)
		},
	}, nil
}

func (g *growing) write(records []byte) error {
	if g.MaxSize > 0 && g.end()+int64(len(g.text)+len(records)) > g.MaxSize {
		return ErrTooLarge
	}
	if g.identity == nil {
		if err := g.begin(); err != nil {
			return err
		}
	}
	if g.text = append(g.text, records...); len(g.text) < g.packer.step() {
		return nil
	}
	return g.pack()
}

func (g *growing) pack() error {
	if len(g.text) == 0 {
		return nil
	}
	packed, err := g.packer.pack(g.text)
	g.Pending, g.text = append(g.Pending, packed...), g.text[:0]
	return err
}

func (g *growing) commit(checkpoint uint64) error {
	end := int64(-1)
	for ; len(g.marks) > 0 && g.marks[0].checkpoint <= checkpoint; g.marks = g.marks[1:] {
		end = g.marks[0].end
	}
	// A file that is made on demand may be younger than the checkpoint.
	if end < 0 || end == g.Offset && (g.Hidden == "" || g.OnDemand) {
		return nil
	}
	var sum uint64
	due := g.Pending[:end-g.Offset-g.Spill.Length]
	err := g.withFile(func(file *os.File) (err error) {
		if err = g.placeSpill(file); err != nil {
			return err
		}
		if _, err = file.WriteAt(due, g.Offset+g.Spill.Length); err != nil {
			return err
		}
		if sum, err = fingerprint.Of(file, end); err != nil {
			return err
		}
		return file.Sync()
	})
	if err != nil {
		return err
	}
	if hidden := g.hidden.folder + g.Hidden; g.Hidden != "" {
		if !g.Private {
			if err := g.hidden.unlock(g.Hidden, g.path, privateMode); err != nil {
				return err
			}
		}
		if err := os.Rename(hidden, g.path); err != nil && exists(hidden) {
			return err
		}
		syncFolder(g.hidden.folder)
	}
	g.dropSpill()
	g.savedGrowth = savedGrowth{Offset: end, Fingerprint: int64(sum), Pending: slices.Delete(g.Pending, 0, len(due))}
	return nil
}

func (g *growing) save() (*savedGrowth, error) {
	if g.identity == nil {
		return nil, nil
	}
	g.saved = true
	return &g.savedGrowth, g.explain(cmp.Or(g.pack(), g.syncSpill()))
}

func (g *growing) size() int { return len(g.Pending) + len(g.text) }

// Close removes a hidden file that no checkpoint can name.
func (g *growing) Close() error {
	defer g.hidden.release()
	if !g.spillSaved {
		g.dropSpill()
	}
	if hidden := g.hidden.folder + g.Hidden; g.Hidden != "" && !g.saved && exists(hidden) {
		return os.Remove(hidden)
	}
	return nil
}

package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/storage"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/suggest"
)

// Start says which checkpoint a run starts from. The zero Start is the latest.
type Start struct {
	Fresh           bool
	FreshIfFinished bool
	Kept            string
	// Drop has the version of each operator that the user has asked to drop. It is recorded
	// with the first checkpoint, and stays for as long as each run asks again, so that a flag
	// which is left in a service's command line acts only once.
	Drop map[string]string
}

func (s Start) isFresh(h head) bool {
	return s.Fresh || s.FreshIfFinished && h.Finished && s.Kept == ""
}

// kept is the file that keeps a checkpoint under a name.
type kept struct {
	Manifest string `json:"manifest"`
	History  string `json:"history"`
}

// found is a checkpoint that could be read.
type found struct {
	*Checkpoint
	kept
	damage error // of the later ones that were passed over
}

// Peek returns the checkpoint that a run would start from, without its rows, or nil.
// It takes no lease and changes nothing.
func Peek(ctx context.Context, store storage.Store, start Start) (*Checkpoint, error) {
	for {
		h, err := readHead(ctx, store, 0)
		if err != nil {
			return nil, err
		}
		if f, err := find(ctx, store, h, start, false); !errors.Is(err, errMovedOn) {
			return f.Checkpoint, err
		}
	}
}

// errMovedOn says that a checkpoint could not be read, but that the log has grown since,
// so that it may simply have been collected.
var errMovedOn = errors.New("the log has grown")

// find reads the checkpoint to start from, or if that is damaged the one before.
func find(ctx context.Context, store storage.Store, h head, start Start, withRows bool) (f found, err error) {
	candidates := []string{h.Latest, h.Previous}
	f.History, f.damage = h.History, h.damage
	switch {
	case start.isFresh(h):
		return found{}, nil
	case start.Kept != "":
		if f.kept, err = readKept(ctx, store, start.Kept); err != nil {
			return found{}, err
		}
		candidates = []string{f.Manifest}
	case h.Latest == "" && (h.History != "" || h.damage == nil):
		return f, nil
	}
	for _, f.Manifest = range slices.DeleteFunc(candidates, func(name string) bool { return name == "" }) {
		if f.Checkpoint, err = readCheckpoint(ctx, store, f.Manifest, withRows); err == nil && withRows {
			err = f.verifyTrees(ctx, store)
		}
		if !errors.Is(err, errDamaged) {
			if err == nil && f.Manifest == h.Latest {
				f.Committed, f.Dropped = h.Committed || h.Finished, h.Dropped
			}
			return f, err
		}
		f.damage = errors.Join(f.damage, err)
	}
	if later, err := hasRecordAfter(ctx, store, h.number); err != nil {
		return found{}, err
	} else if later && start.Kept == "" {
		return found{}, errMovedOn
	}
	return found{}, fmt.Errorf("%w\nno checkpoint can be read; put the files back from a copy, go on from a kept "+
		"checkpoint with --from, or start over with --fresh", f.damage)
}

func (f found) warn(logger *slog.Logger) {
	if f.damage != nil {
		logger.Warn("passing over damaged state", "error", f.damage)
	}
}

// ListKept names the kept checkpoints. It passes over strangers, such as a file manager's hidden files.
func ListKept(ctx context.Context, store storage.Store) (names []string, err error) {
	files, err := store.List(ctx, keptFolder, "")
	for _, file := range files {
		if name := strings.TrimPrefix(file, keptFolder); keptName.MatchString(name) {
			names = append(names, name)
		}
	}
	return names, unavailable(err)
}

func readKept(ctx context.Context, store storage.Store, name string) (k kept, err error) {
	names, err := ListKept(ctx, store)
	if err != nil {
		return k, err
	}
	if !slices.Contains(names, name) {
		return k, suggest.Unknown("kept checkpoint", name, names)
	}
	err = readDocument(ctx, store, keptFolder+name, &k)
	return k, err
}

func readCheckpoint(ctx context.Context, store storage.Store, manifest string, withRows bool) (*Checkpoint, error) {
	c := new(Checkpoint)
	version, err := readVersioned(ctx, store, manifest, c)
	if err != nil {
		return nil, err
	}
	for step, partition := range c.partitions {
		for _, tree := range partition.Trees {
			spec, declared := tree.State.SpecIn(step.State)
			if !declared || tree.SavedTree == nil {
				return nil, damaged(store, manifest, "it has a tree of no state")
			}
			tree.Schema = spec.Schema
		}
		for i := 0; i < len(partition.Blocks) && withRows; i++ {
			if err := partition.Blocks[i].load(ctx, store, step.State); err != nil {
				return nil, err
			}
		}
	}
	if version == 1 {
		c.migrateFormat1()
	}
	return c, nil
}

func (b *Block) load(ctx context.Context, store storage.Store, specs []state.Spec) error {
	data, err := read(ctx, store, b.Stored.File, b.Stored.Offset, b.Stored.Length)
	if err != nil {
		return err
	}
	spec, declared := b.State.SpecIn(specs)
	if checksum(data) != b.Stored.Checksum || !declared {
		return damaged(store, b.Stored.File, "its checksum does not match")
	}
	if b.Rows, err = tuple.DecodeBatch(data, spec.Schema); err != nil {
		return damaged(store, b.Stored.File, err.Error())
	}
	return nil
}

// isKept reports whether a kept checkpoint may be of that history.
func isKept(ctx context.Context, store storage.Store, history string) bool {
	names, err := ListKept(ctx, store)
	return err != nil || slices.ContainsFunc(names, func(name string) bool {
		var k kept
		return readDocument(ctx, store, keptFolder+name, &k) != nil || k.History == history
	})
}

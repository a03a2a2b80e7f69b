package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/storage"
)

// dataStem is what the names of a checkpoint's files start with: its epoch and number.
const dataStem = dataFolder + "%d-%d."

func parseDataName(name string) (epoch, number uint64, ok bool) {
	_, err := fmt.Sscanf(name, dataStem, &epoch, &number)
	return epoch, number, err == nil
}

// greatestNumber returns that of any checkpoint that has a file, or atLeast.
func greatestNumber(ctx context.Context, store storage.Store, atLeast uint64) (uint64, error) {
	names, err := store.List(ctx, dataFolder, "")
	for _, name := range names {
		if _, number, ok := parseDataName(name); ok {
			atLeast = max(atLeast, number)
		}
	}
	return atLeast, unavailable(err)
}

// collect deletes the files that no checkpoint which may still be started from needs.
// It leaves those of later epochs alone, since this writer may have been overtaken.
func (w *Writer) collect(ctx context.Context) {
	needed, err := w.neededFiles(ctx)
	if err == nil {
		// What is not needed while this writer holds the lease is never needed again.
		err = w.confirm(ctx)
	}
	// The folder is listed only once, since that is slow in a bucket that keeps versions.
	if err == nil && !w.listed {
		w.files, err = w.store.List(ctx, dataFolder, "")
		w.listed = err == nil
		if store, ok := w.store.(storage.Tidier); ok {
			w.uploads.without(func() { _ = store.Tidy(ctx, dataFolder) }) // a policy need not allow it
		}
	}
	if w.files = append(w.files, w.uploads.takeUnused()...); err == nil {
		w.files = slices.DeleteFunc(w.files, func(name string) bool {
			if epoch, _, ok := parseDataName(name); !ok || epoch > w.epoch || needed[name] || w.uploads.has(name) {
				return false
			}
			failure := w.store.Delete(ctx, name)
			err = errors.Join(err, failure)
			return failure == nil
		})
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, ErrFenced) {
		w.logger.Warn("old checkpoints were not cleared away", "error", err)
	}
}

func (w *Writer) neededFiles(ctx context.Context) (map[string]bool, error) {
	current := w.current()
	manifests := []string{current.Latest, current.Previous}
	names, err := ListKept(ctx, w.store)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		var k kept
		if err := readDocument(ctx, w.store, keptFolder+name, &k); err != nil {
			return nil, err
		}
		manifests = append(manifests, k.Manifest)
	}
	needed := map[string]bool{}
	for _, manifest := range manifests {
		if manifest == "" {
			continue
		}
		c, err := readCheckpoint(ctx, w.store, manifest, false)
		if err != nil {
			return nil, err
		}
		needed[manifest] = true
		for file := range c.files() {
			needed[file] = true
		}
	}
	return needed, nil
}

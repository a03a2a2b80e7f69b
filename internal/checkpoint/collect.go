package checkpoint

import (
	"context"
	"errors"
	"fmt"
)

// collect deletes the files that no checkpoint which may still be started from needs.
// It leaves those of later epochs alone, since this writer may have been overtaken.
func (w *Writer) collect(ctx context.Context) {
	needed, err := w.neededFiles(ctx)
	var names []string
	if err == nil {
		names, err = w.store.List(ctx, dataFolder)
	}
	for _, name := range names {
		var epoch uint64
		if _, unknown := fmt.Sscanf(name, dataFolder+"%d-", &epoch); unknown == nil && epoch <= w.epoch && !needed[name] {
			err = errors.Join(err, w.store.Delete(ctx, name))
		}
	}
	if err != nil && ctx.Err() == nil {
		w.logger.Warn("old checkpoints were not cleared away", "error", err)
	}
}

func (w *Writer) neededFiles(ctx context.Context) (map[string]bool, error) {
	current := w.current()
	manifests := []string{current.Latest, current.Previous}
	names, err := w.store.List(ctx, keptFolder)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		var k kept
		if err := readDocument(ctx, w.store, name, &k); err != nil {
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
		_ = c.eachBlock(func(_ Step, block *Block) error {
			needed[block.Stored.File] = true
			return nil
		})
	}
	return needed, nil
}

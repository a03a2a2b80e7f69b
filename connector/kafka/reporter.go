package kafka

import (
	"context"
	"log/slog"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kadm"
)

// reporter commits a reader's safe offsets to a group, for others to watch. Its failures
// are only logged. Callbacks call prepare and commit, and one goroutine at a time report.
type reporter struct {
	group  string // "" if there is none
	admin  *kadm.Client
	logger *slog.Logger

	checkpoint uint64
	prepared   kadm.Offsets
	safe       atomic.Pointer[kadm.Offsets]
	failing    bool
}

func (r *reporter) prepare(checkpoint uint64, partitions map[address]*partition) {
	if r.group == "" {
		return
	}
	r.checkpoint, r.prepared = checkpoint, kadm.Offsets{}
	for _, p := range partitions {
		r.prepared.AddOffset(p.topic, p.index, p.Next, -1)
	}
}

func (r *reporter) commit(checkpoint uint64) {
	if len(r.prepared) > 0 && r.checkpoint <= checkpoint {
		r.safe.Store(new(r.prepared))
	}
}

func (r *reporter) report(ctx context.Context) {
	offsets := r.safe.Load()
	if offsets == nil {
		return
	}
	err := r.admin.CommitAllOffsets(ctx, r.group, *offsets)
	if ctx.Err() != nil {
		return
	}
	if err != nil && !r.failing {
		r.logger.Warn("offsets cannot be committed to the group; reading goes on", "group", r.group, "error", err)
	}
	r.failing = err != nil
}

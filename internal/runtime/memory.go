package runtime

import (
	"fmt"
	"runtime/debug"
	"runtime/metrics"
	"slices"

	"github.com/dustin/go-humanize"
)

// checkMemory fails the job before its state outgrows the limit. State and queues may
// take half of it, since a checkpoint copies them and a table that grows is held twice.
func (j *Job) checkMemory() {
	limit := j.run.config.Memory
	if limit == 0 {
		return
	}
	if j.stateBytes.Load()+j.queuedBytes.Load() <= limit/2 && !heapIsFull() {
		return
	}
	sizeOf := func(m *member) int64 {
		status := m.status()
		return status.StateBytes + status.QueuedBytes
	}
	largest := slices.MaxFunc(j.members, func(a, b *member) int { return int(sizeOf(a) - sizeOf(b)) })
	remedy := "raise --memory, or give it less to keep (max_delay, shorter windows, fewer keys)"
	if j.checkpointer.writer != nil {
		remedy += "; the next run goes on from the last checkpoint"
	}
	j.fail(&OperatorError{largest.Name, fmt.Errorf("%w: it holds %s, and state and queues may take half of %s; %s",
		ErrOutOfMemory, humanize.IBytes(uint64(sizeOf(largest))), humanize.IBytes(uint64(limit)), remedy)})
}

// heapIsFull catches what holders do not count, where the process has a Go memory limit.
func heapIsFull() bool {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	return live[0].Value.Uint64() > uint64(debug.SetMemoryLimit(-1))
}

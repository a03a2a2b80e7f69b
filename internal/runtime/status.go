package runtime

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// Status is an execution at one moment.
type Status struct {
	Name    string        `json:"name"`
	Elapsed time.Duration `json:"elapsed_ns"`
	// Progress is how much of the input has been read, from 0 to 1, or -1 if that is not known.
	Progress float64 `json:"progress"`
	// Diagnosis says in a sentence what the pipeline is waiting for, or what limits it.
	Diagnosis string `json:"diagnosis"`

	Read     int64 `json:"read"`     // rows that sources took in, good or bad
	Written  int64 `json:"written"`  // rows that sinks took, and neither rejected nor dropped
	Rejected int64 `json:"rejected"` // rows in the rejects file
	Dropped  int64 `json:"dropped"`  // by on_error or on_suspend

	RejectsFile string `json:"rejects_file,omitempty"`
	FirstReject string `json:"first_reject,omitempty"`

	// Checkpoint is nil for a run that keeps none.
	Checkpoint *CheckpointStatus `json:"checkpoint,omitempty"`

	Operators []OperatorStatus `json:"operators"`

	taken    int64
	restored totals
}

// Taken returns the rows that sinks took, whatever became of them. Unlike Written, it never falls within an execution.
func (s Status) Taken() int64 { return s.taken }

// totals is the counts of a [Status].
type totals struct{ read, taken, written, rejected, dropped int64 }

// SinceResuming returns the status without the rows of the runs that this one resumes, so
// that every count starts at zero. A restart from a checkpoint starts them again.
func (s Status) SinceResuming() Status {
	s.Read, s.taken, s.Written = s.Read-s.restored.read, s.taken-s.restored.taken, s.Written-s.restored.written
	s.Rejected, s.Dropped = s.Rejected-s.restored.rejected, s.Dropped-s.restored.dropped
	s.Operators, s.restored = slices.Clone(s.Operators), totals{}
	for i := range s.Operators {
		op := &s.Operators[i]
		op.RowsIn, op.RowsOut = op.RowsIn-op.restored.In, op.RowsOut-op.restored.Out
		op.Rejected, op.Dropped, op.restored = op.Rejected-op.restored.Rejected, op.Dropped-op.restored.Dropped, checkpoint.Counts{}
	}
	return s
}

// OperatorStatus is one operator's figures, over all its partitions.
type OperatorStatus struct {
	Name       string         `json:"name"`
	Type       string         `json:"type"`
	State      operator.State `json:"state"`
	Finished   bool           `json:"finished"`
	Partitions int            `json:"partitions"`

	RowsIn   int64 `json:"rows_in"`
	RowsOut  int64 `json:"rows_out"`
	Rejected int64 `json:"rejected"`
	Dropped  int64 `json:"dropped"`

	// Rows a second, and the share of its partitions' time spent in its own code, of late.
	RateIn  float64 `json:"rate_in"`
	RateOut float64 `json:"rate_out"`
	Busy    float64 `json:"busy"`

	QueuedRows  int64      `json:"queued_rows"` // waiting in front of it
	QueuedBytes int64      `json:"queued_bytes"`
	Blocked     bool       `json:"blocked"` // it has no room downstream
	Watermark   *time.Time `json:"watermark"`

	StateBytes     int64 `json:"state_bytes"` // in memory
	StateDiskBytes int64 `json:"state_disk_bytes"`
	// StateLookups counts the keys that it has asked its state for, and StateMisses those that were sought on disk.
	StateLookups int64 `json:"state_lookups"`
	StateMisses  int64 `json:"state_misses"`

	Counters map[string]int64             `json:"counters,omitempty"`
	Gauges   map[string]int64             `json:"gauges,omitempty"`
	Tags     map[string]map[string]string `json:"tags,omitempty"`

	busy     time.Duration
	restored checkpoint.Counts
	// lately is the counts of the time that the rates cover, and unsent those since about when it last sent a row on.
	lately, unsent checkpoint.Counts
}

// HitRate returns the share of lookups that memory has answered, which is 1 before the first.
func (s OperatorStatus) HitRate() float64 {
	return 1 - float64(min(s.StateMisses, s.StateLookups))/float64(max(s.StateLookups, 1))
}

func (e *Execution) status() Status {
	rejects := e.rejects.status()
	status := Status{Name: e.plan.Name, Progress: e.progress(), Rejected: rejects.RowsIn, restored: totals{rejected: rejects.restored.In}}
	for _, v := range e.declared {
		op := v.status()
		status.Operators, status.Dropped = append(status.Operators, op), status.Dropped+op.Dropped
		if status.restored.dropped += op.restored.Dropped; v.IsSource() {
			status.Read += op.RowsOut + op.Rejected + op.Dropped
			status.restored.read += op.restored.Out + op.restored.Rejected + op.restored.Dropped
		}
		for _, n := range v.nodes[len(v.nodes)-1] {
			if v.IsSink() {
				counts := n.counts()
				status.Written, status.restored.written = status.Written+writtenOf(counts), status.restored.written+writtenOf(n.restored)
				status.taken, status.restored.taken = status.taken+counts.In, status.restored.taken+n.restored.In
			}
		}
	}
	if first := e.firstReject.Load(); first != nil {
		status.FirstReject = *first
	}
	e.mu.Lock()
	e.rates.fill(e.clock(), status.Operators)
	e.mu.Unlock()
	status.Diagnosis = e.diagnose(status.Operators)
	status.Operators = e.asShown(status.Operators)
	return status
}

// writtenOf takes a sink's counts. A row may be rejected before it is counted as taken.
func writtenOf(c checkpoint.Counts) int64 { return max(0, c.In-c.Rejected-c.Discarded) }

// asShown leaves out plumbing, and makes one of a deferred composite's children that
// have the same name.
func (e *Execution) asShown(operators []OperatorStatus) (shown []OperatorStatus) {
	places := map[string]int{}
	for i, v := range e.declared {
		if at, seen := places[v.Name]; seen {
			shown[at].add(operators[i])
		} else if !v.Hidden {
			places[v.Name], shown = len(shown), append(shown, operators[i])
		}
	}
	return shown
}

func (s *OperatorStatus) add(other OperatorStatus) {
	if s.Finished {
		s.State, s.Finished, s.Watermark = other.State, other.Finished, other.Watermark
	} else if !other.Finished && s.Watermark != nil && (other.Watermark == nil || other.Watermark.Before(*s.Watermark)) {
		s.Watermark = other.Watermark
	}
	s.Partitions, s.Busy, s.Blocked = s.Partitions+other.Partitions, max(s.Busy, other.Busy), s.Blocked || other.Blocked
	s.RowsIn, s.RowsOut, s.RateIn, s.RateOut = s.RowsIn+other.RowsIn, s.RowsOut+other.RowsOut, s.RateIn+other.RateIn, s.RateOut+other.RateOut
	s.Rejected, s.Dropped, s.StateBytes = s.Rejected+other.Rejected, s.Dropped+other.Dropped, s.StateBytes+other.StateBytes
	s.StateDiskBytes, s.StateLookups, s.StateMisses = s.StateDiskBytes+other.StateDiskBytes, s.StateLookups+other.StateLookups, s.StateMisses+other.StateMisses
	s.QueuedRows, s.QueuedBytes = s.QueuedRows+other.QueuedRows, s.QueuedBytes+other.QueuedBytes
	s.restored.In, s.restored.Out = s.restored.In+other.restored.In, s.restored.Out+other.restored.Out
	s.restored.Rejected, s.restored.Dropped = s.restored.Rejected+other.restored.Rejected, s.restored.Dropped+other.restored.Dropped
	for name, value := range other.Counters {
		s.Counters[name] += value
	}
	for name, value := range other.Gauges {
		s.Gauges[name] += value
	}
}

func (e *Execution) progress() float64 {
	var done, total int64
	for _, v := range e.vertices {
		if v.IsSource() && v.total.Load() == 0 && !v.finished() {
			return -1
		}
		done, total = done+v.done.Load(), total+v.total.Load()
	}
	return min(1, float64(done)/float64(max(total, 1)))
}

func sumOf(nodes []*node, meter func(*node) *atomic.Int64) (sum int64) {
	for _, n := range nodes {
		sum += meter(n).Load()
	}
	return sum
}

func (v *vertex) status() OperatorStatus {
	last := v.nodes[len(v.nodes)-1]
	s := OperatorStatus{
		Name: v.Name, Type: v.Definition.Type, State: v.state(), Finished: v.finished(),
		RowsIn:   sumOf(v.nodes[0], func(n *node) *atomic.Int64 { return &n.rowsIn }),
		RowsOut:  sumOf(last, func(n *node) *atomic.Int64 { return &n.rowsOut }),
		Counters: map[string]int64{}, Gauges: map[string]int64{},
	}
	var watermark int64 = tuple.AfterTime
	for _, n := range v.allNodes() {
		s.Partitions = max(s.Partitions, n.partition+1)
		s.Rejected += n.rejected.Load()
		s.Dropped += n.dropped.Load() + n.discarded.Load()
		s.restored.Rejected, s.restored.Dropped = s.restored.Rejected+n.restored.Rejected, s.restored.Dropped+n.restored.Dropped+n.restored.Discarded
		if n.step.Index == 0 {
			s.restored.In += n.restored.In
		}
		if n.step == v.Last() {
			s.restored.Out += n.restored.Out
		}
		s.StateBytes, s.StateDiskBytes = s.StateBytes+n.stateBytes.Load(), s.StateDiskBytes+n.diskBytes.Load()
		s.StateLookups, s.StateMisses = s.StateLookups+n.lookups.Load(), s.StateMisses+n.misses.Load()
		s.busy += time.Duration(n.busy.Load())
		s.Blocked = s.Blocked || n.blocked.Load() && n.step == v.Last()
		rows, bytes := n.queued()
		s.QueuedRows, s.QueuedBytes = s.QueuedRows+rows, s.QueuedBytes+bytes
		if !n.finished.Load() {
			watermark = min(watermark, n.shownWatermark.Load())
		}
		addNumbers(s.Counters, &n.counters)
		if inst := n.current.Load(); inst != nil {
			addNumbers(s.Gauges, &inst.gauges)
		}
	}
	if watermark >= tuple.MinTimestamp && watermark <= tuple.MaxTimestamp {
		s.Watermark = new(time.UnixMicro(watermark).UTC())
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	s.Tags = maps.Clone(v.tags)
	return s
}

// queued returns what waits in front of the node.
func (n *node) queued() (rows, bytes int64) {
	rows, bytes = n.parkedRows.Load(), n.parkedBytes.Load()
	if inbox := n.task.inbox; inbox != nil && inbox.node == n {
		for _, l := range inbox.lanes {
			rows, bytes = rows+l.rows.Load(), bytes+l.size.Load()
		}
	}
	return rows, bytes
}

func addNumbers(sums map[string]int64, numbers *sync.Map) {
	for key := range numbers.Range {
		name, _ := key.(string)
		sums[name] += numberIn(numbers, name).Load()
	}
}

package runtime

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
)

const (
	keptRejects     = 20      // of each operator
	keptRejectBytes = 2 << 10 // of each text in one
	keptCheckpoints = 120
)

// Flow is the figures of one link.
type Flow struct {
	Rows       int64 `json:"rows"`        // sent since the execution began
	QueuedRows int64 `json:"queued_rows"` // waiting on the link
	// Pressure is how full its fullest queue is, from 0 to 1. At 1 the producer has to wait.
	Pressure float64 `json:"pressure"`
}

// Flows returns the figures of each path. It never waits for a task.
func (e *Execution) Flows(paths []plan.Path) []Flow {
	sent, waiting := map[*plan.OutPort]int64{}, map[*plan.Edge]Flow{}
	wait := func(edge *plan.Edge, rows, bytes int64) {
		waiting[edge] = waiting[edge].with(Flow{QueuedRows: rows, Pressure: min(1, float64(bytes)/backlogLimit)})
	}
	for _, n := range e.nodes {
		for _, out := range n.outputs {
			sent[out.port] += out.sent.Load()
			for _, r := range out.routes {
				for _, q := range r.queues {
					wait(r.edge, q.rows.Load(), q.size.Load())
				}
			}
		}
		edges := n.step.Edges()
		for _, edge := range edges {
			// What is parked presses on every edge, and does not say which one it came by.
			wait(edge, 0, n.parkedBytes.Load())
			if len(edges) == 1 {
				wait(edge, n.parkedRows.Load(), 0)
			}
			if edge.Exchange == plan.Fused && n.blocked.Load() {
				wait(edge, 0, backlogLimit) // a direct call has no queue, and passes the pressure on
			}
		}
	}
	flows := make([]Flow, len(paths))
	for i, path := range paths {
		for _, port := range path.Ports {
			flows[i].Rows += sent[port]
		}
		for _, edge := range path.Edges {
			flows[i] = flows[i].with(waiting[edge])
		}
	}
	return flows
}

func (f Flow) with(other Flow) Flow {
	return Flow{f.Rows + other.Rows, f.QueuedRows + other.QueuedRows, max(f.Pressure, other.Pressure)}
}

// Settings returns the settings in force of an operator. A composite has none.
func (e *Execution) Settings(name string) ([]setting.Value, error) {
	if _, err := e.plan.Select(name); err != nil {
		return nil, err
	}
	for _, v := range e.declared {
		if v.Name == name {
			v.mu.Lock()
			config := v.config
			v.mu.Unlock()
			return append(setting.Values(config), setting.Values(v.Options)...), nil
		}
	}
	return nil, nil
}

// Rejection is a row that was rejected. Long texts are cut short.
type Rejection struct {
	At       time.Time       `json:"at"`
	Operator string          `json:"operator"`
	Reason   operator.Reason `json:"reason"`
	Message  string          `json:"message"`
	Position string          `json:"position,omitempty"`
	Data     string          `json:"data,omitempty"`
}

func (n *node) remember(reject operator.Reject) {
	n.rejections.add(keptRejects, Rejection{
		time.Now(), n.vertex.Name, reject.Reason, Shorten(reject.Message), Shorten(reject.Position), Shorten(reject.Data),
	})
}

// Shorten cuts the text of a reject for showing. It copies what it cuts, so that the long text is not kept alive.
func Shorten(text string) string {
	if len(text) <= keptRejectBytes {
		return text
	}
	return strings.ToValidUTF8(text[:keptRejectBytes], "") + "…"
}

// LatestRejects returns the last rejects of an operator or a composite, the newest first.
func (e *Execution) LatestRejects(name string) ([]Rejection, error) {
	operators, err := e.plan.Select(name)
	var latest []Rejection
	for _, n := range e.nodes {
		if slices.Contains(operators, n.vertex.Operator) {
			latest = append(latest, n.rejections.list()...)
		}
	}
	slices.SortStableFunc(latest, func(a, b Rejection) int { return a.At.Compare(b.At) })
	slices.Reverse(latest)
	return latest[:min(len(latest), keptRejects)], err
}

// TakenCheckpoint is a checkpoint that a run has committed.
type TakenCheckpoint struct {
	Number  uint64        `json:"number"`
	At      time.Time     `json:"at"`
	Took    time.Duration `json:"took_ns"`
	Written int64         `json:"written"` // bytes that were new in it
}

// Checkpoints returns the last checkpoints of all the run's executions, the oldest first.
func (r *Run) Checkpoints() []TakenCheckpoint { return r.checkpoints.list() }

// ring keeps the last items that were added. Any goroutine may use it.
type ring[T any] struct {
	mu     sync.Mutex
	items  []T
	oldest int
}

func (r *ring[T]) add(limit int, item T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.items) < limit {
		r.items = append(r.items, item)
		return
	}
	r.items[r.oldest], r.oldest = item, (r.oldest+1)%limit
}

// list returns a copy of the items, the oldest first.
func (r *ring[T]) list() []T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Concat(r.items[r.oldest:], r.items[:r.oldest])
}

// Tags returns a copy of an operator's tags.
func (e *Execution) Tags(op *plan.Operator) map[string]map[string]string {
	v := e.vertices[slices.Index(e.plan.Operators, op)]
	v.mu.Lock()
	defer v.mu.Unlock()
	tags := maps.Clone(v.tags)
	for name, values := range tags {
		tags[name] = maps.Clone(values)
	}
	return tags
}

package runtime

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/rejects"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

func (i *instance) Reject(reject operator.Reject) error {
	var record tuple.RecordID
	if i.node.source != nil {
		record = recordOf(i.node.vertex)
	}
	return i.reject(reject, record)
}

func (i *instance) RejectRow(row tuple.Row, reason operator.Reason, cause error) error {
	if _, transient := errors.AsType[*operator.PassingError](cause); transient {
		return i.mistake(cause) // it is no fault of the row
	}
	if err := i.checkMayEmit(); err != nil || row.Weight() < 0 {
		return err
	}
	reject, record := operator.Reject{Reason: reason, Message: cause.Error()}, row.Record()
	if reject.Position, reject.Data = i.node.task.locate(record); reject.Position == "" {
		record = 0
	}
	if reject.Data == "" {
		// A fused neighbour may have passed more columns than a queue would; they are left
		// out, so that rejects read the same at any parallelism.
		if in := i.node.step.In; len(in) == 1 && in[0].Schema.Equal(row.Batch.Schema) {
			row.Batch = usedColumns(row.Batch, in[0].Used)
		}
		reject.Data = string(text.AppendRowJSON(nil, row))
	}
	return i.reject(reject, record)
}

func (i *instance) reject(reject operator.Reject, record tuple.RecordID) error {
	if err := i.checkMayEmit(); err != nil {
		return err
	}
	n := i.node
	redactor := n.vertex.redactor.Load()
	reject.Message = strings.ToValidUTF8(redactor.Text(reject.Message), "\uFFFD")
	reject.Position, reject.Data = strings.ToValidUTF8(redactor.Text(reject.Position), "\uFFFD"), rejects.EncodeData(reject.Data)
	policy := n.vertex.Options.OnError
	if n.vertex.Steps[0].Plan.Source.Strict && policy.IsDefault(reject.Reason) {
		n.execution.awaitEarlierChunks(n)
		return i.mistake(fmt.Errorf("%s (the table would be wrong without it; to go on regardless, set on_error: reject)", describe(reject)))
	}
	switch policy.For(reject.Reason) {
	case operator.DropRows:
		n.discarded.Add(1)
		return nil
	case operator.FailRun:
		n.execution.awaitEarlierChunks(n)
		return i.mistake(errors.New(describe(reject)))
	}
	n.remember(reject)
	n.rejected.Add(1)
	out := n.errorsOutput()
	if edges := out.port.Edges; len(edges) > 0 && edges[0].To.Step.Operator.IsRejects {
		n.announce(reject)
	}
	values, pending := [...]string{n.vertex.Name, string(reject.Reason), reject.Message, reject.Position, reject.Data}, out.pendingRows()
	for column, vector := range pending.Columns {
		switch {
		case vector == nil:
		case values[column] == "":
			vector.AppendNull()
		default:
			vector.AppendString(values[column])
		}
	}
	pending.AppendRecord(record)
	return i.endRow(out, pending.Size() >= tuple.BatchBytes)
}

func describe(reject operator.Reject) string {
	if reject.Position == "" {
		return fmt.Sprintf("%s, in the row %.300s", reject.Message, reject.Data)
	}
	return reject.Position + ": " + reject.Message
}

// usedColumns returns a view of b in which the other columns are pruned.
func usedColumns(b *tuple.Batch, used []bool) *tuple.Batch {
	view := &tuple.Batch{Schema: b.Schema, Columns: make([]*tuple.Vector, len(b.Columns)), Times: b.Times, Len: b.Len}
	for i, column := range b.Columns {
		if used[i] {
			view.Columns[i] = column
		}
	}
	return view
}

const (
	// rejectLogInterval is the least time between two log lines for one kind of reject.
	rejectLogInterval = time.Minute
	// mostRejectKinds is how many an operator tells apart. The others count as one.
	mostRejectKinds = 8
)

// rejectLog is when each kind of an operator's rejects was last logged.
type rejectLog struct {
	mu    sync.Mutex
	kinds map[rejectKind]*loggedRejects
}

// rejectKind has the start of the message, which names the setting or the column.
type rejectKind struct {
	reason  operator.Reason
	subject string
}

type loggedRejects struct {
	at    time.Time
	since int // rejects that have come since
}

// announce tells of a reject that goes to the file. An endless run has no end at which to do that.
func (n *node) announce(reject operator.Reject) {
	if n.execution.firstReject.Load() == nil {
		n.execution.firstReject.CompareAndSwap(nil, new(Shorten(n.vertex.Name+": "+describe(reject))))
	}
	if !n.step.Errors.Endless {
		return
	}
	if count, due := n.vertex.rejectLog.add(reject, time.Now()); due {
		n.execution.logger.Warn("a row was rejected: "+Shorten(describe(reject)), "operator", n.vertex.Name, "reason", reject.Reason, "since_last_logged", count)
	}
}

// add reports whether a reject is to be logged, and how many of its kind that line stands for.
func (l *rejectLog) add(reject operator.Reject, now time.Time) (count int, due bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	kind := rejectKind{reason: reject.Reason}
	if subject, _, found := strings.Cut(reject.Message, ": "); found && reject.Reason != operator.Late {
		kind.subject = subject
	}
	if l.kinds == nil {
		l.kinds = map[rejectKind]*loggedRejects{}
	}
	if l.kinds[kind] == nil && len(l.kinds) >= mostRejectKinds {
		kind.subject = ""
	}
	logged := cmp.Or(l.kinds[kind], new(loggedRejects))
	l.kinds[kind] = logged
	if logged.since++; now.Sub(logged.at) < rejectLogInterval {
		return 0, false
	}
	count, *logged = logged.since, loggedRejects{at: now}
	return count, true
}

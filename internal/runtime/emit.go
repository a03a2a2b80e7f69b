package runtime

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

var errCannotEmit = errors.New("an instance can emit only after it has started, and until it shuts down")

// mistake fails the run for an operator's misuse of the SDK, even if the operator
// then ignores the error.
func (i *instance) mistake(err error) error {
	i.node.check(err)
	return err
}

func (i *instance) output(port int) (*output, error) {
	if outputs := i.node.declaredOutputs(); port >= 0 && port < len(outputs) {
		return outputs[port], nil
	}
	return nil, fmt.Errorf("there is no output port %d; it has %d", port, len(i.node.step.Out))
}

func (i *instance) mustOutput(port int) *output {
	out, err := i.output(port)
	if err != nil {
		panic(err)
	}
	return out
}

func (i *instance) openOutput(port int) (*output, error) {
	if !i.mayEmit.Load() {
		return nil, errCannotEmit
	}
	out, err := i.output(port)
	if err != nil {
		return nil, i.mistake(err)
	}
	return out, nil
}

func (i *instance) Emit(port int, b *tuple.Batch) error {
	out, err := i.openOutput(port)
	if err != nil {
		return err
	}
	if err := out.checkBatch(b); err != nil {
		return i.mistake(err)
	}
	i.flushOutput(out)
	i.sendRows(out, b)
	return i.node.job.ctx.Err()
}

func (i *instance) EmitRow(port int, row tuple.Row) error {
	if outputs := i.node.outputs; i.mayEmit.Load() && uint(port) < uint(len(outputs)) && outputs[port].loan.add(row) {
		return nil
	}
	return i.copyRow(port, row)
}

func (i *instance) copyRow(port int, row tuple.Row) error {
	out, err := i.openOutput(port)
	if err != nil {
		return err
	}
	if err := out.checkSchema(row.Batch); err != nil {
		return i.mistake(err)
	}
	timed := row
	if len(row.Batch.Times) == 0 && i.row.Batch != nil {
		timed = i.row
	}
	if out.port.Timed && len(timed.Batch.Times) == 0 {
		return i.mistake(fmt.Errorf("emitted a row with no event time to port %s, whose rows have one", out.port.Name))
	}
	pending := out.pendingRows()
	for column, values := range pending.Columns {
		if values != nil {
			values.AppendRange(row.Batch.Columns[column], row.Index, row.Index+1)
		}
	}
	if out.port.Timed {
		pending.Times = append(pending.Times, timed.Batch.Times[timed.Index])
	}
	if err = i.endRow(out); row.Batch == i.row.Batch && i.hooks.ReuseRows {
		out.loan.batch, out.loan.room = row.Batch, i.node.job.batchSize-pending.Len-1
	}
	return err
}

// pendingRows returns the rows that were emitted one at a time.
func (o *output) pendingRows() *tuple.Batch {
	if o.pending == nil {
		o.pending = o.newBatch()
	}
	o.endLoan()
	return o.pending
}

func (i *instance) endRow(out *output) error {
	if out.pending.Len++; out.pending.Len < i.node.job.batchSize {
		return nil
	}
	i.flushOutput(out)
	return i.node.job.ctx.Err()
}

func (i *instance) EmitMark(port int) error {
	out, err := i.openOutput(port)
	if err != nil {
		return err
	}
	i.sendMark(out)
	return i.node.job.ctx.Err()
}

func (i *instance) sendMark(out *output) {
	if !out.port.UsesMarks() {
		return
	}
	i.flushOutput(out)
	echo := i.echoing && !out.echoed
	out.echoed = out.echoed || echo
	out.send(message{kind: markMessage, chunk: i.node.chunk, echo: echo})
}

// flushRows sends on the rows that were emitted one at a time.
func (i *instance) flushRows() {
	for _, out := range i.node.outputs {
		i.flushOutput(out)
	}
}

func (i *instance) flushOutput(out *output) {
	if out.pending != nil && out.pendingRows().Len > 0 {
		i.sendRows(out, out.pending)
		out.pending.Reset()
	}
}

func (i *instance) sendRows(out *output, b *tuple.Batch) {
	if n := i.node; n.source != nil && out == n.outputs[0] {
		n.source.emitUnsplit(b)
	} else {
		n.sendRows(out, b)
	}
}

func (n *node) sendRows(out *output, b *tuple.Batch) {
	if b.Len == 0 {
		return
	}
	if out != n.errorsOutput() {
		n.rowsOut.Add(int64(b.Len))
	}
	if out.port.Model {
		if out.modelRows += b.Len; out.modelRows > 1 {
			n.check(fmt.Errorf("emitted more than one value to the model port %s", out.port.Name))
		}
	}
	out.sendRows(b, n.chunk, n.job.batchSize)
}

func (i *instance) NewRow(port int) *tuple.Builder {
	out := i.mustOutput(port)
	if out.builder == nil {
		out.builder = tuple.NewBuilder(out.port.Schema)
	}
	out.builder.Reset()
	return out.builder
}

func (i *instance) NewBatch(port int) *tuple.Batch { return i.mustOutput(port).newBatch() }
func (i *instance) Used(port int) []bool           { return i.mustOutput(port).port.Used }
func (i *instance) Connected(port int) bool        { return len(i.mustOutput(port).port.Edges) > 0 }
func (i *instance) UsesMarks(port int) bool        { return i.mustOutput(port).port.UsesMarks() }
func (i *instance) HoldWatermark(t int64)          { i.node.holdAt = t }

func (i *instance) Reject(reject operator.Reject) error {
	if !i.mayEmit.Load() {
		return errCannotEmit
	}
	n := i.node
	redactor := n.member.redactor.Load()
	reject.Message, reject.Position = redactor.Text(reject.Message), redactor.Text(reject.Position)
	switch n.member.Options.OnError.For(reject.Reason) {
	case operator.DropRows:
		n.discarded.Add(1)
		return nil
	case operator.FailRun:
		n.job.awaitEarlierChunks(n)
		return i.mistake(errors.New(describe(reject)))
	}
	n.remember(reject)
	n.rejected.Add(1)
	out := n.errorsOutput()
	if edges := out.port.Edges; len(edges) > 0 && edges[0].To.Step.Operator.Name == plan.RejectsName && n.job.firstReject.Load() == nil {
		n.job.firstReject.CompareAndSwap(nil, new(n.member.Name+": "+describe(reject)))
	}
	values := [...]string{n.member.Name, string(reject.Reason), reject.Message, reject.Position, reject.Data}
	for column, vector := range out.pendingRows().Columns {
		switch {
		case vector == nil:
		case values[column] == "":
			vector.AppendNull()
		default:
			vector.AppendString(strings.ToValidUTF8(values[column], "\uFFFD"))
		}
	}
	return i.endRow(out)
}

func describe(reject operator.Reject) string {
	if reject.Position == "" {
		return fmt.Sprintf("%s, in the row %.300s", reject.Message, reject.Data)
	}
	return reject.Position + ": " + reject.Message
}

func (i *instance) RejectRow(row tuple.Row, reason operator.Reason, cause error) error {
	// A fused neighbour may have passed more columns than a queue would; they are left
	// out, so that rejects read the same at any parallelism.
	if in := i.node.step.In; len(in) == 1 && in[0].Schema.Equal(row.Batch.Schema) {
		row.Batch = usedColumns(row.Batch, in[0].Used)
	}
	return i.Reject(operator.Reject{Reason: reason, Message: cause.Error(), Data: string(text.AppendRowJSON(nil, row))})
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

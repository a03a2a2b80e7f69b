package file

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/rivo/uniseg"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/exec/changes"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/internal/terminal"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/background"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// planView returns the plan of a write that shows a terminal the table which a log stands for.
// That of an endless stream is redrawn in place, and that of a finite one is printed whole at its end.
func planView(tc *operator.Typecheck, to target) (operator.Plan, error) {
	in := tc.Inputs[0]
	b, ordering := expr.NewBuilder(expr.ScopeOf(tc, in)), expr.Ordering{}
	for _, key := range in.Facts.Order {
		ordering = append(ordering, expr.OrderKey{Program: b.Column(key.Column), Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	for column := 1; column < in.Schema.Len(); column++ {
		ordering = append(ordering, expr.OrderKey{Program: b.Column(column)})
	}
	schema, err := tuple.NewSchema(in.Schema.Fields()[1:]...)
	tc.Report("", err)
	tally, err := state.DeclareValue[viewTally]("tally", state.Unkeyed)
	if tc.Report("", err); tc.Report("", b.Err()) || tc.Failed() {
		return operator.Plan{}, nil
	}
	rows := changes.Declare("table", changes.Shape{Ordered: true, Columns: schema.Fields(), Meaning: "rows in the order of " + ordering.String()})
	return operator.Plan{State: []state.Spec{rows.Spec, tally.Spec}, Pinned: true, New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
		v := &view{
			c: c, rows: rows.Open(c, nil), viewTally: tally.Open(c.Store()), order: ordering.SortKey().NewEvaluator(),
			encoder: tableEncoder{schema}, page: tuple.NewBatch(schema), records: tuple.NewVector(tuple.Bytes),
		}
		if c.Recovery().Standby {
			return operator.Instance{}, nil
		} else if in.Endless {
			return v.redrawing(terminal.ScreenOf(to.stdout))
		}
		return v.printing(to)
	}}, nil
}

type viewTally struct {
	Count   int64
	IsWhole bool // no row has come since the end of an epoch
}

// view keeps a table in order.
type view struct {
	c    operator.Context
	rows *changes.Bag
	*viewTally
	order     *expr.Evaluator
	isCurrent bool // the screen has been given the table as it is

	encoder     tableEncoder
	failed      expr.Failures
	weights     []int64
	ids, copies []int32
	page        *tuple.Batch
	records     *tuple.Vector
}

func (v *view) add(_ context.Context, _ int, b *tuple.Batch) error {
	v.weights, v.isCurrent, v.IsWhole = v.weights[:0], false, false
	for row := range b.Len {
		weight := int64(1)
		if b.Columns[0].StringAt(row) == operator.Delete {
			weight = -1
		}
		v.weights, v.Count = append(v.weights, weight), v.Count+weight
	}
	v.rows.Apply(nil, v.order.Eval(b, &v.failed), &tuple.Batch{Columns: b.Columns[1:], Weights: v.weights, Len: b.Len})
	return nil
}

// encode returns some rows as the records of a [table].
func (v *view) encode(ids []int32) []byte {
	v.page.Reset()
	v.rows.Decode(ids, v.page.Columns)
	v.page.Len = len(ids)
	v.records.Reset()
	v.encoder.Encode(v.records, v.page)
	return v.records.Data
}

func (v *view) printing(to target) (operator.Instance, error) {
	drain, err := background.OpenDrain(v.c, func() (background.Consumer[byte], error) { return tableConsumer(to.stdout, v.encoder), nil })
	var from []byte // the first item that has not been printed
	var printed int64
	return operator.Instance{Batch: v.add, Finish: func(ctx context.Context) error {
		if err := drain.Ready(); err != nil {
			return err
		}
		v.ids, v.copies = v.rows.Read(v.rows.Pin(nil, 1)[0], from, v.c.BatchSize(), v.ids[:0]), v.copies[:0]
		for _, id := range v.ids {
			for ; printed < v.rows.Count(id) && len(v.copies) < v.c.BatchSize(); printed++ {
				v.copies = append(v.copies, id)
			}
			if printed < v.rows.Count(id) {
				break
			}
			from, printed = statestore.After(bytes.Clone(v.rows.Item(id))), 0
		}
		if len(v.ids) == 0 {
			return drain.Finish(ctx)
		}
		drain.Put(v.encode(v.copies))
		return operator.Later{}
	}}, err
}

// picture is the first rows of a table.
type picture struct {
	records []byte
	total   int64
}

// painter draws the latest picture, no more often than a [table] gathers rows.
type painter struct {
	screen  terminal.Screen
	encoder tableEncoder
	latest  atomic.Pointer[picture] // nil once it is drawn
	frame   terminal.Frame
}

func (v *view) redrawing(screen terminal.Screen) (operator.Instance, error) {
	p, err := operator.Session(v.c, func() (*painter, error) { return &painter{screen: screen, encoder: v.encoder}, nil })
	if err != nil {
		return operator.Instance{}, err
	}
	drain, err := background.OpenDrain(v.c, func() (background.Consumer[struct{}], error) {
		return background.Consumer[struct{}]{
			Limit: 1 << 30, Linger: tableLinger,
			Take: func(context.Context, []struct{}) error { return p.paint() }, Close: func(bool) error { return p.paint() },
		}, nil
	})
	show := func(context.Context) error {
		if v.IsWhole = true; !v.isCurrent {
			_, height := screen.Size()
			v.ids, v.isCurrent = v.rows.ReadRows(v.rows.Pin(nil, 1)[0], height, v.ids[:0]), true
			p.latest.Store(&picture{bytes.Clone(v.encode(v.ids)), v.Count})
			drain.Put(make([]struct{}, 1))
		}
		return drain.Ready()
	}
	instance := operator.Instance{Batch: v.add, Epoch: show, Finish: drain.Finish}
	if v.IsWhole { // after a resume, the next epoch may be a long way off
		instance.PortsReady = show
	}
	return instance, err
}

func (p *painter) paint() error {
	shown := p.latest.Swap(nil)
	if shown == nil {
		return nil
	}
	// The header takes two lines, and the count and the cursor one each.
	width, height := p.screen.Size()
	records := slices.Collect(bytes.Lines(shown.records))
	records = records[:min(len(records), max(height-4, 0))]
	t := newTable(p.encoder)
	lines := strings.Split(string(t.layOut(bytes.Join(records, nil))), "\n")
	lines[len(lines)-1] = "(" + countOf(shown.total, "row") + ")"
	if rest := shown.total - int64(len(records)); rest > 0 {
		lines[len(lines)-1] = "… and " + countOf(rest, "more row")
	}
	for i, line := range lines {
		lines[i] = cutTo(line, width-1)
	}
	return writeError("stdout", p.screen.Draw(&p.frame, lines))
}

func countOf(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(n), noun, "")
}

// cutTo keeps a line from wrapping, after which it could not be drawn over.
func cutTo(line string, width int) string {
	if line = strings.TrimRight(line, " "); uniseg.StringWidth(line) <= width {
		return line
	}
	end := 0
	for clusters := uniseg.NewGraphemes(line); clusters.Next(); {
		if width -= clusters.Width(); width < 1 {
			break
		}
		_, end = clusters.Positions()
	}
	return line[:end] + "…"
}

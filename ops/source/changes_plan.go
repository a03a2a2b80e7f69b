package source

import (
	"context"
	"slices"

	"github.com/weirstream/weir/internal/exec/changes"
	"github.com/weirstream/weir/internal/facts"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/spill"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// A source of changes has two steps. The first decodes in every partition, and gives edits: the
// columns of a record, and then those below. The second applies them to a [Table], in order.
const (
	actionColumn      = iota
	transactionColumn // a hash of its id, or 0
	identityColumn    // stands for the key if none is named
	noteColumn        // the columns that keep their values, or the name of a table
	controlColumns
)

var controlFields = [controlColumns]tuple.Field{
	{Name: "$action", Type: tuple.Int}, {Name: "$transaction", Type: tuple.Int}, {Name: "$identity", Type: tuple.Bytes}, {Name: "$note", Type: tuple.Bytes},
}

// action is an [Edit] or one of the kinds below, with flags. Checkpoints have these numbers.
type action int64

const (
	truncates action = 8 + iota
	// The rest are no edits of the table.
	namesTable
	endsTransaction // the bits from countShift on say after how many events
	isPassedOver
	kindMask = 1<<4 - 1
)

const (
	isJoined   action = 1 << (4 + iota) // the next edit is part of the same event
	mustMatch                           // a delete that finds no row shows a wrong table
	isCreated                           // by an insert, and not by an update
	countShift = 8
)

func (a action) kind() action      { return a & kindMask }
func (a action) is(edit Edit) bool { return a.kind() == action(edit) }

// unknownTime is that of an edit which has none. It moves no watermark.
const unknownTime = tuple.MinTimestamp

// tableState is the streams and the state of the second step.
type tableState struct {
	edits, output *tuple.Schema
	keyedBy       []int // columns of the edits
	rows, spared  TableSpec
	held          state.Spec
	progress      state.ValueSpec[progress]
}

func (r *changeRules) declare() (err error) {
	r.edits = changes.UniquelyNamed(slices.Concat(r.Schema.Fields(), controlFields[:]))
	var fields []tuple.Field
	for _, column := range r.columns {
		fields = append(fields, r.Schema.Field(column))
	}
	if r.output, err = tuple.NewSchema(fields...); err != nil {
		return err
	}
	if r.keyedBy = r.key; r.key == nil {
		r.keyedBy = []int{r.control(identityColumn)}
	} else if r.table >= 0 {
		r.keyedBy = append([]int{r.table}, r.key...)
	}
	key := changes.TypesOf(r.edits, r.keyedBy)
	r.rows, r.spared, r.held = DeclareTable("table", r.output, key), DeclareTable("spared rows", r.output, key), spill.Declare("held edits", r.edits, r.isTimed())
	r.held.Migrate = nil // a column that was not saved would be wrong, and not just null
	r.progress, err = state.DeclareValue[progress]("progress", state.Unkeyed)
	return err
}

func (r *changeRules) control(column int) int { return r.Schema.Len() + column }

// addTable makes the plan of a source of records that of a source of changing rows.
func (r *changeRules) addTable(plan *operator.Plan) {
	timing, isEndless := operator.Untimed, plan.Source.Endless
	if r.isTimed() {
		timing = operator.Timed
	}
	plan.Outputs = []operator.Output{{Schema: r.edits, Time: timing}}
	plan.Source.Lossless, plan.Source.Strict = true, true
	holds := isEndless && r.Form == Debezium && !r.ComeWhole
	reads := append([]int{r.control(actionColumn)}, r.keyedBy...)
	if r.Form == Debezium {
		reads = append(reads, r.control(noteColumn))
	}
	if holds {
		reads = append(reads, r.control(transactionColumn))
	}
	if r.table >= 0 {
		reads = append(reads, r.table)
	}
	// A deleted row's columns say nothing of the time of its change, so there are no facts.
	output := operator.Output{Schema: r.output, Mode: operator.Changing, Facts: new(facts.Stream)}
	for _, column := range r.columns {
		output.Origins = append(output.Origins, operator.CopyOf(column))
	}
	for i := 0; i < len(r.keyedBy) && r.key != nil; i++ {
		output.Key = append(output.Key, slices.Index(r.columns, r.keyedBy[i]))
	}
	plan.Then = &operator.Plan{
		Inputs: []operator.Input{{Prune: true, Reads: reads}}, Outputs: []operator.Output{output},
		State: []state.Spec{r.rows.Spec, r.spared.Spec, r.held, r.progress.Spec},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			a, err := r.newApplier(c, reads, holds)
			instance := operator.Instance{Batch: a.take, Epoch: a.applyAll, Finish: a.finish}
			if !isEndless && !r.ComeWhole {
				instance.InTransaction = func() bool { return true }
			} else if holds {
				instance.InTransaction = func() bool { return !a.HasBegun }
			}
			return instance, err
		},
	}
}

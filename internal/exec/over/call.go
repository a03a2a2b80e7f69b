package over

import (
	"errors"
	"slices"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/internal/exec/accumulate"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// method is how a call's results are found.
type method uint8

const (
	rowNumber method = iota
	rank
	denseRank
	picking    // one row of the frame has the result
	cumulating // the frame only grows, so one group takes in each row once
	stacking   // the frame slides over sums
	rereading  // each frame is read anew
)

var ranks = map[string]method{"row_number": rowNumber, "rank": rank, "dense_rank": denseRank}

// call is one window function.
type call struct {
	accumulate.Call // with no plan, unless it is an aggregate
	frame
	method method
	nth    int // the place in the frame that is picked, from 0
	field  tuple.Field
	text   string
}

func (q *query) addCall(tc *operator.Typecheck, text expr.SQL) (err error) {
	items, mistake := syntax.ParseList(string(text))
	if mistake != nil {
		return mistake
	}
	written := items[0].Value
	c := call{field: tuple.Field{Name: items[0].Alias, Type: tuple.Int}, text: written.String()}
	c.Filter = accumulate.EveryRow
	var isRank bool
	if c.method, isRank = ranks[written.Text]; !isRank {
		if written.Over == nil || written.Over.Frame == nil {
			return errors.New("a call needs its frame")
		}
		if c.frame, err = q.compileFrame(written.Over.Frame); err == nil {
			err = q.compileFunction(&c, written, agg.LibraryOf(tc))
		}
	}
	q.calls = append(q.calls, c)
	return err
}

func (q *query) compileFunction(c *call, written *syntax.Expr, library agg.Library) error {
	use, err := expr.CompileAggregate(written, q.scope)
	if err != nil {
		return err
	}
	if use.Name == "nth_value" {
		nth, _ := use.Args[1].Constant()
		c.method, c.nth, c.Args, c.field.Type = picking, int(nth.Ints[0]-1), []int{q.columnOf(use.Args[0])}, use.Args[0].Type()
		return nil
	}
	if err := use.Resolve(library.Resolver()); err != nil {
		return err
	}
	var inputs []*expr.Program
	if c.Plan, inputs, err = library.Prepare(use); err != nil {
		return err
	}
	if use.Filter != nil {
		c.Filter = q.columnOf(use.Filter)
	}
	b := expr.NewBuilder(q.scope)
	for _, input := range inputs {
		if _, plain := input.Column(); use.Filter != nil && !plain {
			input = b.Call("case", use.Filter, input, b.Parse("null")) // so that it cannot fail where it does not count
		}
		c.Args = append(c.Args, q.columnOf(input))
	}
	switch c.field.Type = use.Type; {
	case c.start.wanders || c.end.wanders:
		c.method = rereading
	case c.start.kind == unbounded && c.exclude == "":
		c.method = cumulating
	case c.Growing || c.Bulky:
		c.method = rereading
	default:
		c.method = stacking
	}
	return b.Err()
}

func (c *call) hasFrame() bool { return c.method >= picking }

func (c *call) emptyForm() (form []*tuple.Vector) {
	for _, t := range c.Partial {
		form = append(form, tuple.NewVector(t))
	}
	return form
}

// waitsForRows reports whether a result may have to wait for later rows, however far time moves.
func (q *query) waitsForRows(c call) bool {
	return c.hasFrame() && (c.end.kind == unbounded || c.end.kind == byRows && c.end.rows > 0 || c.end.kind == byValue && q.take != OnTime)
}

// reach returns how far in time the frames of RANGE go, back and ahead.
func (q *query) reach() (back, ahead int64) {
	for _, c := range q.calls {
		back, ahead = max(back, -c.start.distance), max(ahead, c.end.distance)
	}
	return back, ahead
}

// forgetsKeys reports whether a key's earlier rows cease to matter as time passes.
func (q *query) forgetsKeys() bool {
	return q.take == OnTime && !slices.ContainsFunc(q.calls, func(c call) bool { return !c.hasFrame() || c.start.kind != byValue })
}

package window_test

import (
	"context"
	"log"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/window"
)

// Leaders passes on the first row of each window.
type Leaders struct{ Port window.Port }

func (Leaders) Define() operator.Definition {
	return operator.Definition{Type: "leaders", Inputs: operator.In(), Outputs: operator.Out()}
}

func (l Leaders) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	plan := l.Port.Typecheck(tc, "window", 0)
	return operator.Plan{
		Inputs:  []operator.Input{plan.Input()},
		Outputs: []operator.Output{{Schema: tc.Inputs[0].Schema, Time: operator.Untimed}},
		State:   plan.State(),
		Notes:   plan.Notes(),
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			w, err := plan.Open(c, window.Listener{Trigger: func(p window.Partition) error {
				for row := range p.Rows() {
					return c.EmitRow(0, row)
				}
				return nil
			}})
			return w.Instance(), err
		},
	}, nil
}

func ExamplePort() {
	p := weir.New("leaders")
	numbers := p.Add("numbers", ops.Generate{Count: new(int64(10))})
	leaders := p.Add("leaders", Leaders{window.Port{Window: window.Spec{Slide: window.Count(4), Every: window.Count(3)}}}, numbers)
	p.Add("out", ops.Write{Path: "-", Format: "jsonl"}, leaders)
	if _, err := p.Run(context.Background(), weir.Config{}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// {"n":0}
	// {"n":2}
	// {"n":5}
}

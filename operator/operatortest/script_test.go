package operatortest

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

func TestWrongScriptsFail(t *testing.T) {
	one, two := `1s {"n":1}`, `2s {"n":2}`
	for message, script := range map[string][]Step{
		"after the last step: the rows of out": {Rows(one)},
		"step 2 (ExpectNothing":                {Rows(one), ExpectNothing()},
		`+{"n":2}`:                             {Rows(two, one), Expect(`{"n":1}`)},
		`-3s {"n":1}`:                          {Rows(one), Expect(`3s {"n":1}`)},
		"the rows of out differ":               {Rows(one, two), Expect(two, one)},
		"-mark":                                {Rows(one), Expect(one, MarkLine)},
		"step 4 (Expect":                       {Rows(one), Mark(), Rows(two), Expect(two, MarkLine, one).InAnyOrder()},
		"the watermark of out is 1s, not 2s":   {Watermark("1s"), ExpectWatermark("2s")},
		"is {n: int}, not {n: float}":          {ExpectSchema("n: float")},
		"the rejects differ":                   {ExpectRejects(operator.Reject{})},
		"has not finished":                     {ExpectFinished()},
		"has not failed":                       {ExpectFailure()},
		"it went wrong":                        {Do(func() error { return errors.New("it went wrong") })},
		`unknown output "outt"`:                {Expect().From("outt")},
		"is not a row of {n: int}":             {Rows(`1s {"m":1}`)},
		"neither a timestamp":                  {Rows(`soon {"n":1}`)},
		"if their input is timed":              {Rows(`{"n":1}`)},
		"must be from 2s":                      {Watermark("2s"), Watermark("1s")},
		"no such input":                        {Rows(one).On(1)},
		"the input has ended":                  {End(), Rows(one)},
	} {
		expectCaught(t, Example{Operator: echo, Inputs: timedNumbers, Script: script}, message)
	}
}

func TestEachInputHasItsOwnWatermarkAndEnd(t *testing.T) {
	Example{
		Operator: custom{inputs: []string{"left", "right"}, needs: operator.Input{Distribution: operator.ByHash, Keys: []int{0}}, build: passOn},
		Inputs:   []Input{timedNumbers[0], {Schema: "n: int", Timed: true, Endless: true}},
		Script: []Step{
			Rows(`2s {"n":1}`), Rows(`1s {"n":1}`).On(1),
			Expect(`2s {"n":1}`, `1s {"n":1}`),
			Watermark("3s"), Watermark("9s").On(1),
			ExpectWatermark("3s"),
			End().On(0),
			ExpectWatermark("9s"),
			End(),
			ExpectFinished(),
		},
	}.Run(t)
}

func TestPartitionsKeepOrderWithinAKeyOnly(t *testing.T) {
	keyed := Example{
		Operator: custom{needs: operator.Input{Distribution: operator.ByHash, Keys: []int{0}}, build: passOn},
		Inputs:   timedNumbers,
	}
	a1, a2, b := `1s {"n":1}`, `2s {"n":1}`, `1s {"n":2}`
	keyed.Script = []Step{Rows(a1, a2, b), Mark(), Expect(a2, a1, b, MarkLine)}
	expectCaught(t, keyed, "differ")
	keyed.Script = []Step{Rows(a1, a2, b), Mark(), Expect(b, a1, a2, MarkLine)}
	expectCaught(t, keyed, "differ", "row by row", "at once", "suspended", "restarted")
}

func TestTheClockMovesOnlyWhenAsked(t *testing.T) {
	marker := custom{build: func(c operator.Context) operator.Instance {
		return operator.Instance{PortsReady: func(context.Context) error {
			_, err := c.Schedule(operator.Schedule{After: time.Hour, Every: time.Hour}, func(context.Context) error { return c.EmitMark(0) })
			return err
		}}
	}}
	Example{Operator: marker, Inputs: numbers, NoRestart: "a new instance has a new schedule", Script: []Step{
		Advance(time.Hour - 1), ExpectNothing(),
		Advance(1), Expect(MarkLine),
		Advance(2 * time.Hour), Expect(MarkLine, MarkLine),
	}}.Run(t)
}

// relay is a source that emits the length of each delivery, at that many seconds.
type relay struct{}

func (relay) Define() operator.Definition {
	return operator.Definition{Type: "relay", Outputs: operator.Out()}
}

func (relay) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	return operator.Plan{
		Source:  operator.Source{Endless: true, Receives: true, MaxDelay: new(time.Duration)},
		Outputs: []operator.Output{{Schema: tuple.MustSchema("n: int"), Time: operator.Timed}},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			return operator.Instance{
				Pull: func(context.Context) error { return operator.Later{Wait: operator.UntilWoken} },
				Receive: func(_ context.Context, delivery operator.Delivery) error {
					b, n := c.NewBatch(0), int64(len(delivery.Records))
					b.Columns[0].Ints, b.Times, b.Len = []int64{n}, []int64{n * 1e6}, 1
					return c.Emit(0, b)
				},
			}, nil
		},
	}, nil
}

func TestLateRowsAreRejectsUnlessExpected(t *testing.T) {
	for name, late := range map[string]Step{
		"reject": ExpectRejects(operator.Reject{Reason: operator.Late}),
		"port":   Expect(`1s {"n":1}`).From(operator.LatePort),
	} {
		t.Run(name, Example{Operator: relay{}, Script: []Step{
			Deliver(operator.Delivery{Records: []byte("xx")}), Expect(`2s {"n":2}`),
			Deliver(operator.Delivery{Records: []byte("x")}), late,
		}}.Run)
	}
}

func TestALoosePatternLeavesARejectForAStricterOne(t *testing.T) {
	matches := pairUp([]operator.Reject{{}, {Data: "a"}, {Data: "c"}}, []operator.Reject{{Data: "a"}, {Data: "b"}})
	if matches[0] != 1 || matches[1] != 0 || matches[2] != -1 {
		t.Errorf("got %v", matches)
	}
}

func TestMistakes(t *testing.T) {
	words := []Input{{Schema: "n: string"}}
	ExpectMistakes(t, echo, words, `column "n" is string`)
	for want, err := range map[string]error{
		"found no mistake":         findMistakes(echo, numbers, nil),
		"does not mention `other`": findMistakes(echo, words, []string{"other"}),
		"the typecheck failed":     Example{Operator: echo, Inputs: words}.try(t, ways[0]),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

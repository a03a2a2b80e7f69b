package ops_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/ops/internal/opstest"
)

type number struct{ N int64 }

func numbers(count int) []number {
	values := make([]number, count)
	for i := range values {
		values[i].N = int64(i)
	}
	return values
}

func TestGoSourcesKeepOrder(t *testing.T) {
	want := numbers(500)
	opstest.EachLayout(t, func(t *testing.T, config weir.Config) {
		channel := make(chan number, 3)
		go func() {
			defer close(channel)
			for _, value := range want {
				channel <- value
			}
		}()
		for name, source := range map[string]ops.GoSource[number]{
			"slice": ops.FromSlice(want), "seq": ops.FromSeq(slices.Values(want)), "channel": ops.FromChan(channel),
		} {
			var got []number
			same := ops.Func(func(n number) (number, error) { return n, nil }).Parallel()
			opstest.Run(t, config, source, same, ops.ToSlice(&got)).Expect(t, "")
			if !slices.Equal(got, want) {
				t.Errorf("%s gave %v", name, got)
			}
		}
	})
}

func TestChannelsPassEachValueAtOnce(t *testing.T) {
	in, out := make(chan number), make(chan number)
	job := opstest.Start(t, weir.Config{}, ops.FromChan(in), ops.ToChan(out))
	for _, value := range numbers(20) {
		in <- value
		if got := <-out; got != value {
			t.Fatalf("sent %v, received %v", value, got)
		}
	}
	close(in)
	if _, open := <-out; open {
		t.Error("the output is still open")
	}
	job.Wait(t).Expect(t, "")
}

func TestToChanHoldsThePipelineBack(t *testing.T) {
	opstest.EachLayout(t, func(t *testing.T, config weir.Config) {
		out := make(chan number)
		job := opstest.Start(t, config, upTo(2000), ops.ToChan(out))
		var got []number
		for value := range out {
			got = append(got, value)
		}
		job.Wait(t).Expect(t, "")
		if !slices.Equal(got, numbers(2000)) {
			t.Errorf("received %d values, or not in order", len(got))
		}
	})
}

func TestToChanIsClosedWhenTheRunFails(t *testing.T) {
	out := make(chan number)
	job := opstest.Start(t, weir.Config{}, ops.FromSeq(func(func(number) bool) { panic("no numbers") }), ops.ToChan(out))
	if _, open := <-out; open {
		t.Error("a value came from nowhere")
	}
	job.Wait(t).ExpectFailure(t, "no numbers")
}

func TestGoSourceRejects(t *testing.T) {
	type reading struct {
		At   *time.Time
		Name string
	}
	at := func(seconds int64) *time.Time { return new(time.Unix(seconds, 0)) }
	source := ops.FromSlice([]reading{{at(10), "a"}, {at(11), "\xff"}, {nil, "timeless"}, {at(1), "old"}, {at(12), "b"}}).
		Timed(ops.Time{EventTime: "at", MaxDelay: new(time.Second)})
	opstest.EachLayout(t, func(t *testing.T, config weir.Config) {
		result := opstest.Run(t, config, source, ops.Map{Select: expr.Select("name")}, printed)
		result.Expect(t, "name\na\nb\n")
		result.ExpectRejects(t, `decode|value 1|column "name"|`, `error|value 2|event_time: it is null|timeless`,
			`late|value 3||{"at":"1970-01-01T00:00:01Z","name":"old"}`)
	})
}

func TestFlatFuncKeepsTimesAndRejectsWholeRows(t *testing.T) {
	type word struct{ Word string }
	repeat := ops.FlatFunc(func(n number) ([]word, error) {
		switch n.N {
		case 3:
			return []word{{"lost"}}, errors.New("not three")
		case 4:
			return []word{{"lost"}, {"\xff"}}, nil
		}
		return slices.Repeat([]word{{strings.Repeat("x", int(n.N))}}, int(n.N)), nil
	})
	source := ops.Generate{Count: new(int64(5)), Time: ops.Time{EventTime: "epoch_ms(n)"}}
	opstest.EachLayout(t, func(t *testing.T, config weir.Config) {
		result := opstest.Run(t, config, source, repeat, ops.Map{Set: expr.Select("epoch_ms(event_time()) as ms")}, printed)
		result.Expect(t, "word,ms\nx,1\nxx,2\nxx,2\n")
		result.ExpectRejects(t, `error||not three|{"n":3}`, `error||column "word"|{"n":4}`)
	})
}

func TestToFuncErrors(t *testing.T) {
	failAtTwo := func(err error) operator.Operator {
		return ops.ToFunc(func(n number) error {
			if n.N == 2 {
				return err
			}
			return nil
		})
	}
	full := errors.New("the shelf is full")
	opstest.Run(t, weir.Config{}, upTo(4), failAtTwo(full)).ExpectFailure(t, full.Error())
	opstest.Run(t, weir.Config{}, upTo(4), failAtTwo(operator.BadRow(full))).ExpectRejects(t, `error||the shelf is full|{"n":2}`)
	opstest.Run(t, weir.Config{}, ops.Generate{}, failAtTwo(operator.ErrNoReader)).Expect(t, "")
}

func TestGoTypesAreChecked(t *testing.T) {
	type wrong struct{ N, Missing string }
	chain := []operator.Operator{upTo(1), ops.ToSlice(new([]wrong))}
	opstest.ExpectMistakes(t, weir.Config{}, chain, `column "n" is int`, `unknown column "missing"`)
}

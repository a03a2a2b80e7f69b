package runtime

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

var numbers = tuple.MustSchema("n: int")

// rowsAt returns rows whose values are their event times.
func rowsAt(times ...int64) *tuple.Batch {
	b := tuple.NewBatch(numbers)
	b.Columns[0].Ints, b.Times, b.Len = slices.Clone(times), times, len(times)
	return b
}

var signals = map[string]messageKind{"barrier": barrierMessage, "mark": markMessage, "final": finalMessage}

// queueOf returns a queue with batches of four, and a message for each word of a script: rows
// such as 1,2, a watermark such as @5, or a signal. A ! says that the instance has begun on it.
func queueOf(ports int, needs operator.Input, script string) *inputQueue {
	var in []*plan.InPort
	for port := range ports {
		in = append(in, &plan.InPort{Index: port, Needs: needs, Stream: operator.Stream{Schema: numbers, Timed: true}, Used: []bool{true}})
	}
	q := newInputQueue(in, 4, false)
	for word := range strings.FieldsSeq(script) {
		word, begun := strings.CutSuffix(word, "!")
		var times []int64
		for digits := range strings.SplitSeq(strings.TrimPrefix(word, "@"), ",") {
			t, _ := strconv.ParseInt(digits, 10, 64)
			times = append(times, t)
		}
		if kind, ok := signals[word]; ok {
			q.park(message{kind: kind, begun: begun})
		} else if word[0] == '@' {
			q.park(message{kind: watermarkMessage, watermark: times[0], begun: begun})
		} else {
			q.park(message{batch: rowsAt(times...), begun: begun})
		}
	}
	return &q
}

// drain empties a queue into a script.
func drain(q *inputQueue) string {
	var words []string
	for ; q.first() != nil; q.removeFirst() {
		switch m := q.first(); m.kind {
		case rowsMessage:
			words = append(words, strings.ReplaceAll(strings.Trim(fmt.Sprint(m.batch.Times), "[]"), " ", ","))
		case watermarkMessage:
			words = append(words, fmt.Sprint("@", m.watermark))
		default:
			for word, kind := range signals {
				if kind == m.kind {
					words = append(words, word)
				}
			}
		}
	}
	return strings.Join(words, " ")
}

func TestParkedMessagesAreJoined(t *testing.T) {
	for script, want := range map[string]string{
		"1 2,3 4 5":   "1,2,3,4 5",
		"1 @1 2 @2":   "1,2 @2",
		"@1! @2":      "@1 @2",
		"1 mark 2":    "1 mark 2",
		"1 barrier 2": "1 barrier 2",
	} {
		if got := drain(queueOf(1, operator.Input{}, script)); got != want {
			t.Errorf("%q comes out as %q, not %q", script, got, want)
		}
	}
}

func TestABarrierOvertakesOnlyWhatARestoreBringsBack(t *testing.T) {
	for _, c := range []struct {
		ports            int
		passesWatermarks bool
		script, want     string
		saved            int // batches
	}{
		{1, false, "1,2,3 4,5 barrier 6", "barrier 1,2,3 4,5 6", 2},
		{1, false, "1 mark barrier", "1 mark barrier", 0},
		{1, false, "1 @1 barrier", "1 @1 barrier", 0},
		{1, true, "1 @1 barrier", "barrier 1 @1", 1},
		{1, true, "@1! 2 barrier", "@1 2 barrier", 0},
		{1, false, "1 final barrier", "barrier 1 final", 1},
		{2, false, "final barrier", "final barrier", 0},
		{2, false, "final! barrier", "barrier final", 0},
	} {
		q := queueOf(c.ports, operator.Input{}, c.script)
		if saved, got := len(q.overtake(c.passesWatermarks)), drain(q); got != c.want || saved != c.saved {
			t.Errorf("%+v: got %q with %d batches saved", c, got, saved)
		}
	}
}

func TestAnInstanceSeesOnlyRowsThatAreOnTimeAndNotDone(t *testing.T) {
	for _, c := range []struct {
		rejectsLate        bool
		done               int
		rows, want, places string
	}{
		{false, 0, "4,9,5", "[4 9 5]", "[]"},
		{false, 1, "4,9,5", "[9 5]", "[]"},
		{true, 0, "4,9,3,5", "[9 5]", "[1 3]"},
		{true, 2, "4,9,3,5", "[5]", "[3]"},
		{true, 0, fmt.Sprint("6,", int64(tuple.MaxTimestamp)+1), "[6]", "[0]"},
	} {
		q := queueOf(1, operator.Input{RejectsLate: c.rejectsLate}, c.rows)
		q.first().done = c.done
		if rows, places := q.present(q.first(), q.first().batch.Len, 5); fmt.Sprint(rows.Columns[0].Ints) != c.want || fmt.Sprint(places) != c.places {
			t.Errorf("%+v at watermark 5: got %v from places %v", c, rows.Columns[0].Ints, places)
		}
	}
}

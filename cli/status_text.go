package cli

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/admin"
	"github.com/weirstream/weir/internal/terminal"
)

func describeRuns(runs []admin.Run) string {
	rows := make([][]string, len(runs))
	for i, run := range runs {
		pid := strconv.Itoa(run.PID)
		if run.Status == nil {
			rows[i] = []string{"", pid, "", "", "", "", "It does not answer; it is frozen, or still starting."}
			continue
		}
		rows[i] = []string{
			run.Name, pid, run.Elapsed.Truncate(time.Second).String(),
			humanize.Comma(run.Read), humanize.Comma(run.Written), unlessZero(run.Rejected), run.Diagnosis,
		}
	}
	return table([]column{
		{"PIPELINE", left}, {"PID", right}, {"UP", right}, {"READ", right}, {"WRITTEN", right}, {"REJECTED", right}, {"STATUS", left},
	}, rows)
}

func describeRun(run admin.Run) string {
	rows := make([][]string, len(run.Operators))
	var numbers strings.Builder
	for i, op := range run.Operators {
		rows[i] = operatorRow(op)
		if named := slices.Concat(namedNumbers(op.Counters), namedNumbers(op.Gauges)); len(named) > 0 {
			fmt.Fprintf(&numbers, "%s: %s\n", op.Name, strings.Join(named, "  "))
		}
	}
	blocks := []string{
		fmt.Sprintf("%s (process %d)  %s\n", run.Name, run.PID, progressLine(*run.Status)),
		table(operatorColumns, rows), numbers.String(), describeCheckpoint(run.Checkpoint, time.Now()), terminal.Line(run.Diagnosis) + "\n",
	}
	return strings.Join(slices.DeleteFunc(blocks, func(block string) bool { return block == "" }), "\n")
}

// describeCheckpoint returns nothing for a run that keeps none.
func describeCheckpoint(c *weir.CheckpointStatus, now time.Time) string {
	if c == nil {
		return ""
	}
	var text strings.Builder
	switch {
	case c.Number == 0:
		fmt.Fprintf(&text, "No checkpoint yet in %s.\n", c.Store)
	case c.Standby:
		fmt.Fprintf(&text, "Standby at checkpoint %d in %s.\n", c.Number, c.Store)
	case c.At.IsZero():
		fmt.Fprintf(&text, "Checkpoint %d in %s.\n", c.Number, c.Store)
	default:
		fmt.Fprintf(&text, "Checkpoint %d in %s, %s ago; it took %s and wrote %s.\n", c.Number, c.Store,
			now.Sub(c.At).Round(100*time.Millisecond), c.Took.Round(100*time.Microsecond), humanize.Bytes(uint64(c.Written)))
	}
	if c.Waiting != "" {
		fmt.Fprintf(&text, "The next one waits: %s.\n", terminal.Line(c.Waiting))
	}
	if c.Restored > 0 && !c.Standby {
		fmt.Fprintf(&text, "Resumed from checkpoint %d.\n", c.Restored)
	}
	if c.Restarts > 0 {
		fmt.Fprintf(&text, "Restarts after transient failures: %d.\n", c.Restarts)
	}
	return text.String()
}

var operatorColumns = []column{
	{"OPERATOR", left}, {"TYPE", left}, {"STATE", left}, {"IN", right}, {"OUT", right}, {"IN/S", right}, {"OUT/S", right},
	{"BUSY", right}, {"QUEUED", right}, {"REJECTED", right}, {"DROPPED", right}, {"STATE SIZE", right}, {"ON DISK", right}, {"HIT RATE", right},
	{"WATERMARK", left},
}

func operatorRow(op weir.OperatorStatus) []string {
	state := string(op.State)
	if op.Finished {
		state = "finished"
	} else if op.Blocked {
		state += ", blocked"
	}
	var busy, size, onDisk, hitRate, watermark string
	if op.Busy >= 0.01 {
		busy = fmt.Sprintf("%.0f%%", 100*op.Busy)
	}
	if op.StateBytes > 0 {
		size = humanize.Bytes(uint64(op.StateBytes))
	}
	if op.StateDiskBytes > 0 {
		onDisk = humanize.Bytes(uint64(op.StateDiskBytes))
	}
	if op.StateMisses > 0 {
		hitRate = fmt.Sprintf("%.0f%%", 100*op.HitRate())
	}
	if op.Watermark != nil {
		watermark = op.Watermark.Format("2006-01-02T15:04:05.999Z07:00")
	}
	return []string{
		op.Name, op.Type, state, humanize.Comma(op.RowsIn), humanize.Comma(op.RowsOut), rate(op.RateIn), rate(op.RateOut),
		busy, humanize.Comma(op.QueuedRows), unlessZero(op.Rejected), unlessZero(op.Dropped), size, onDisk, hitRate, watermark,
	}
}

func rate(perSecond float64) string {
	switch {
	case perSecond < 10:
		return humanize.Ftoa(math.Round(10*perSecond) / 10)
	case perSecond < 10e3:
		return humanize.Comma(int64(math.Round(perSecond)))
	case perSecond < 999.5e3:
		return fmt.Sprintf("%.0fk", perSecond/1e3)
	}
	return fmt.Sprintf("%.1fM", perSecond/1e6)
}

func unlessZero(count int64) string {
	if count == 0 {
		return ""
	}
	return humanize.Comma(count)
}

func namedNumbers(numbers map[string]int64) (named []string) {
	for _, name := range slices.Sorted(maps.Keys(numbers)) {
		named = append(named, terminal.Line(name)+"="+humanize.Comma(numbers[name]))
	}
	return named
}

package operatortest

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/jsonl"
	"github.com/weirstream/weir/internal/testkit"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// parseRows reads rows as a script writes them. All have event times, or none.
func parseRows(schema *tuple.Schema, lines []string) (*tuple.Batch, error) {
	// As if inferred, so that a misspelt column is refused.
	decoder, err := jsonl.Format{}.NewDecoder(format.DecodeOptions{Schema: schema, Inferred: true, Fixed: schema.Fields()})
	if err != nil {
		return nil, err
	}
	rows, row := tuple.NewBatch(schema), tuple.NewBatch(schema)
	for _, line := range lines {
		at, object, _ := strings.Cut(line, "{")
		record := "{" + strings.ReplaceAll(object, "\n", " ")
		bad, err := decoder.Decode(format.Chunk{Data: []byte(record), Header: &format.Header{}, Line: 1}, row)
		if len(bad) > 0 {
			err = errors.New(bad[0].Message())
		}
		at, weight := cutWeight(at)
		if row.Weights = []int64{weight}; err == nil && weight == 0 {
			err = errors.New("its weight is zero, or too large")
		}
		if at = strings.TrimSpace(at); err == nil && at != "" {
			row.Times = []int64{0}
			row.Times[0], err = parseTime(at)
		}
		if err != nil {
			return nil, fmt.Errorf("%s is not a row of {%s}: %w", line, schema, err)
		}
		rows.AppendRange(row, 0, 1)
	}
	if len(rows.Times) > 0 && len(rows.Times) < rows.Len {
		return nil, errors.New("some of the rows have an event time, and some have none")
	}
	if !slices.ContainsFunc(rows.Weights, func(weight int64) bool { return weight != 1 }) {
		rows.Weights = nil
	}
	return rows, nil
}

var signedEnd = regexp.MustCompile(`(?:^|\s)([+-])(\d*)$`)

// cutWeight takes the weight off the end of what comes before a row.
func cutWeight(before string) (rest string, weight int64) {
	parts := signedEnd.FindStringSubmatch(before)
	if parts == nil {
		return before, 1
	}
	weight, err := strconv.ParseInt(parts[1]+cmp.Or(parts[2], "1"), 10, 64)
	if err != nil {
		weight = 0
	}
	return strings.TrimSuffix(before, parts[0]), weight
}

// renderChanges writes what some changes add up to, in the order of their text.
func renderChanges(rows []tuple.Row) []byte {
	var lines []string
	for _, change := range testkit.Net(rows) {
		lines = append(lines, fmt.Sprintf("%s × %+d\n", text.AppendRowJSON(nil, change.Row), change.Count))
	}
	slices.Sort(lines)
	return []byte(strings.Join(lines, ""))
}

func parseTime(s string) (int64, error) {
	if sinceEpoch, err := time.ParseDuration(s); err == nil {
		return sinceEpoch.Microseconds(), nil
	}
	if micros, ok := text.ParseTimestamp([]byte(s), time.UTC); ok {
		return micros, nil
	}
	return 0, fmt.Errorf("%q is neither a timestamp nor a duration since 1970", s)
}

// timeText writes a time as a script would.
func timeText(micros int64) string {
	const day = int64(24 * time.Hour / time.Microsecond)
	switch {
	case micros == tuple.BeforeTime:
		return "the start of time"
	case micros == tuple.AfterTime:
		return "the end of time"
	case -day < micros && micros < day:
		return (time.Duration(micros) * time.Microsecond).String()
	default:
		return string(text.AppendTimestamp(nil, micros))
	}
}

// isMark reports whether a recorded row stands for a window mark.
func isMark(row tuple.Row) bool { return row.Batch == nil }

func rowText(row tuple.Row, timed bool) string {
	if isMark(row) {
		return MarkLine
	}
	object := string(text.AppendRowJSON(nil, row))
	if times := row.Batch.Times; timed && len(times) > 0 {
		return timeText(times[row.Index]) + " " + object
	}
	return object
}

func keyText(row tuple.Row, columns []int) string {
	var key []byte
	for _, column := range columns {
		key = append(text.AppendJSON(key, row.Batch.Columns[column], row.Index), ',')
	}
	return string(key)
}

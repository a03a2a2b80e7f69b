package csv

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/format/internal/names"
	"github.com/weirstream/weir/internal/format/internal/scalar"
)

// A table may have a row that is no data: units or more names under the header, or totals at
// the end. It would make columns text, or be counted twice, so inference asks what is meant.

// leastRows is how many other rows it takes for one to stand out.
const leastRows = 2

var totalsLabel = regexp.MustCompile(`(?i)^((grand|sub)[ -]?)?(totals?|sum|summe|gesamt|totaal|totale|合計|合计):?$`)

// edges is the first and last rows of one stream.
type edges struct {
	columns     []int // by field, its place in the evidence
	rows        int
	first, last []string // first is nil unless it is all words, and has been left out of the evidence
}

// noteEdges looks at the table's block, and returns the first of its rows to take as evidence.
func (in *inferrer) noteEdges() (from int) {
	t := &in.table
	if !in.inferred || len(t.rows) == 0 {
		return 0
	}
	e := &in.edges[len(in.edges)-1]
	if e.rows == 0 {
		if row := in.values(0); !slices.ContainsFunc(row, isNoWord) {
			e.first, from = row, 1
			for field, column := range in.columns {
				start, end := t.cells(field).at(0)
				content, quoted := t.content(t.data[start:end])
				in.evidence[column].filled = in.evidence[column].filled || !isNullText(in.nulls, content, quoted)
			}
		}
	}
	e.rows, e.last = e.rows+len(t.rows), in.values(len(t.rows)-1)
	return from
}

// values gives nulls as "".
func (in *inferrer) values(row int) []string {
	values := make([]string, len(in.columns))
	for field := range values {
		start, end := in.table.cells(field).at(row)
		if content, _ := in.table.content(in.table.data[start:end]); !isNullWord(in.nulls, bytes.TrimSpace(content)) {
			values[field] = string(bytes.TrimSpace(content))
		}
	}
	return values
}

func isNoWord(value string) bool {
	return value != "" && (strings.ContainsAny(value, "0123456789") || scalar.Classify([]byte(value)) != scalar.Text)
}

// settleEdges notes the first row that may be no data, and takes in the rows that were left out.
func (in *inferrer) settleEdges() {
	for _, e := range in.edges {
		if in.stray == nil && e.rows > leastRows {
			in.stray = in.checkFirstRow(e)
		}
		if in.stray == nil && e.rows > leastRows {
			in.stray = in.checkLastRow(e)
		}
	}
	for i, e := range in.edges {
		for field, value := range e.first {
			if value != "" {
				in.observeValue(&in.evidence[e.columns[field]], []byte(value))
			}
		}
		in.edges[i].first = nil
	}
}

// checkFirstRow wants two columns of values under the row, since one may just be text.
func (in *inferrer) checkFirstRow(e edges) error {
	typed, example := 0, -1
	for field, value := range e.first {
		if column := &in.evidence[e.columns[field]]; column.declared != 0 && value != "" {
			return nil // the user has seen to it
		} else if holds(&column.point, ^scalar.Text) || holds(&column.comma, ^scalar.Text) {
			if typed++; value != "" && example < 0 {
				example = field
			}
		}
	}
	if typed < 2 || example < 0 {
		return nil
	}
	return fmt.Errorf("the row under the header looks like units or more names: it has %.60q in column %q, whose other values are not text; "+
		"to have it rejected give that column's type in `types`, to keep it give string, or to take it as the header set `skip`",
		e.first[example], in.names[e.columns[example]])
}

func (in *inferrer) checkLastRow(e edges) error {
	label := slices.IndexFunc(e.last, func(value string) bool { return value != "" })
	if label < 0 || !totalsLabel.MatchString(e.last[label]) || in.evidence[e.columns[label]].declared != 0 {
		return nil
	}
	sums := slices.DeleteFunc(slices.Clone(e.last[label+1:]), func(value string) bool { return value == "" })
	if len(sums) == 0 || slices.ContainsFunc(sums, func(value string) bool {
		return scalar.ClassifyNumber([]byte(value), '.')&scalar.ClassifyNumber([]byte(value), ',') == scalar.Text
	}) {
		return nil
	}
	return fmt.Errorf("the last row looks like totals: it has %q in column %q; give that column's type in `types`, "+
		"and the row is rejected, or if that is string it is kept, and `where` can leave it out", e.last[label], in.names[e.columns[label]])
}

// checkSecondHeader asks about a row that has the header's names, but not as the header has them.
func (in *inferrer) checkSecondHeader(row int) {
	t := &in.table
	start, end := t.cells(0).at(row)
	first, _ := t.content(t.data[start:end])
	isName := func(name string) bool { return strings.EqualFold(name, string(first)) }
	if in.stray != nil || t.width < 2 || !slices.ContainsFunc(in.header.Names, isName) {
		return
	}
	if !slices.Contains(names.Match(in.values(row), in.header.Names), -1) {
		in.stray = fmt.Errorf("the row %q is a second header, in another order or spelling; read the files that were joined apart, with a glob",
			scalar.Excerpt(t.rows[row].Of(t.data)))
	}
}

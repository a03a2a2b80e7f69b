package expr_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weirstream/weir/expr"
)

var duckDB = flag.String("duckdb", "", "rewrite the results in testdata/duckdb.txt with this DuckDB binary")

const referenceFile = "testdata/duckdb.txt"

// reference is an expression, and what DuckDB gives for each row of the fixture.
type reference struct {
	heading   string // the comment lines before it
	sql       string
	duckDBSQL string // if it must be spelt differently there
	results   []string
}

func readReferences(t testing.TB) (references []reference) {
	t.Helper()
	content, err := os.ReadFile(referenceFile)
	if err != nil {
		t.Fatal(err)
	}
	heading := ""
	for line := range strings.Lines(string(content)) {
		trimmed := strings.TrimSpace(line)
		if trimmed == "" || trimmed[0] == '#' {
			heading += line
		} else if other, ok := strings.CutPrefix(trimmed, "duckdb: "); ok {
			references[len(references)-1].duckDBSQL = other
		} else if line[0] == '\t' {
			references[len(references)-1].results = strings.Split(trimmed, "\t")
		} else {
			references, heading = append(references, reference{heading: heading, sql: trimmed}), ""
		}
	}
	return references
}

func TestAgreesWithDuckDB(t *testing.T) {
	references, batch := readReferences(t), fixture(t)
	if *duckDB != "" {
		rewriteReferences(t, references)
	}
	for _, ref := range references {
		program, err := expr.Compile(expr.SQL("("+ref.sql+")::string"), expr.Scope{Schema: batch.Schema})
		if err != nil {
			t.Errorf("%s: %v", ref.sql, err)
			continue
		}
		want := slices.Repeat(ref.results, fixtureRows/len(ref.results))
		for _, size := range []int{fixtureRows, 2, 1} {
			if got := resultsInPieces(program, batch, size); !slices.EqualFunc(got, want, sameResult) {
				t.Errorf("%s, in batches of %d\n got %s\nwant %s", ref.sql, size, got, want)
				break
			}
		}
	}
}

// sameResult lets long floats differ in their last bits, as two maths libraries do.
func sameResult(got, want string) bool {
	a, errA := strconv.ParseFloat(strings.Trim(got, `"`), 64)
	b, errB := strconv.ParseFloat(strings.Trim(want, `"`), 64)
	isLongFloat := errA == nil && errB == nil && strings.Index(want, ".") > 0 && strings.Index(want, ".") < 6 && len(want) > 15
	return got == want || isLongFloat && math.Abs(a-b) <= 1e-13*math.Abs(b)
}

// rewriteReferences asks for each row alone, since an error fails a whole query.
func rewriteReferences(t *testing.T, references []reference) {
	t.Helper()
	var script strings.Builder
	script.WriteString(".bail off\nSET TimeZone='UTC'; SET lambda_syntax='ENABLE_SINGLE_ARROW';\n")
	for row := range fixtureRows {
		fmt.Fprintf(&script, "create table row%d as select ", row)
		for _, column := range fixtureColumns {
			fmt.Fprintf(&script, `(%s)[%d] as "%s", `, column[1], row+1, column[0])
		}
		script.WriteString(";\n")
	}
	for i, ref := range references {
		references[i].results = slices.Repeat([]string{"ERROR"}, fixtureRows)
		for row := range fixtureRows {
			fmt.Fprintf(&script, "select %d as Reference, %d as Row, (%s)::varchar as Result from row%[2]d;\n",
				i, row, cmp.Or(ref.duckDBSQL, ref.sql))
		}
	}
	command := exec.Command(*duckDB, "-jsonlines")
	command.Stdin = strings.NewReader(script.String())
	output, err := command.Output() // fails if any query does
	if len(output) == 0 {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(output)) {
		var answer struct {
			Reference, Row int
			Result         *string
		}
		if err := json.Unmarshal([]byte(line), &answer); err != nil {
			t.Fatal(err)
		}
		result := "NULL"
		if answer.Result != nil {
			result = strconv.Quote(*answer.Result)
		}
		references[answer.Reference].results[answer.Row] = result
	}
	writeReferences(t, references)
}

func writeReferences(t *testing.T, references []reference) {
	t.Helper()
	var content strings.Builder
	for _, ref := range references {
		content.WriteString(ref.heading + ref.sql + "\n")
		if ref.duckDBSQL != "" {
			content.WriteString("\tduckdb: " + ref.duckDBSQL + "\n")
		}
		if len(slices.Compact(slices.Clone(ref.results))) == 1 {
			ref.results = ref.results[:1]
		}
		content.WriteString("\t" + strings.Join(ref.results, "\t") + "\n")
	}
	if err := os.WriteFile(referenceFile, []byte(content.String()), 0o644); err != nil {
		t.Fatal(err)
	}
}

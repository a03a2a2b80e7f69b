//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var queries = strings.Fields("q0 q1 q2 q3 q4 q5 q6 q7 q8 q9 q10 q11 q12 q13 q14 q15 q16 q17 q18 q19 q20 q21 q22")

const (
	notInFlink = "q6"
	toFolder   = "q10"
	byClock    = "q12"

	// warmUpEvents is enough for the JVM to compile every path that a row takes.
	warmUpEvents = 500_000
)

// streams maps the files of events to what finds their views in DuckDB's SQL.
var streams = map[string]*regexp.Regexp{
	"person.csv":  regexp.MustCompile(`(FROM|JOIN) people\b`),
	"auction.csv": regexp.MustCompile(`(FROM|JOIN) auctions\b`),
	"bid.csv":     regexp.MustCompile(`(FROM|JOIN) bids\b`),
}

// A nexmarkRun holds what its queries share.
type nexmarkRun struct {
	*bench
	db                  duckdb
	flink               *flink // nil with --no-flink
	data, warmUp, empty string // folders of events
}

// nexmark counts the CPU time of Weir and of Flink on the same files.
func (b *bench) nexmark(ctx context.Context, names []string) (err error) {
	n := &nexmarkRun{bench: b}
	if n.db, err = b.duckdb(ctx); err != nil {
		return err
	}
	for folder, events := range map[*string]int{&n.data: b.events, &n.warmUp: min(b.events, warmUpEvents), &n.empty: 0} {
		if *folder, err = b.generate(ctx, "nexmark", "nexmark/gen", "events", events); err != nil {
			return err
		}
	}
	if !b.noFlink {
		if n.flink, err = b.startFlink(ctx); err != nil {
			return err
		}
		defer n.flink.close()
	}
	section("Nexmark, beside Flink "+flinkVersion, fmt.Sprintf(
		"Both read the same CSV files of %s events and discard the results, except in q10. Neither takes checkpoints.\n"+
			"Rows are the events in the files that a query reads. Weir's CPU time is that of the whole process, the median of %s.\n"+
			"Flink's is that of one job in a warm JVM, less the same job over no rows and less JIT compilation.\n"+
			"Weir's results equal DuckDB's.", grouped(b.events), b.rounds()))
	heading("query", "rows", "rows a CPU second, Weir", "rows a CPU second, Flink", "Weir ÷ Flink", "peak MB, Weir")
	speeds := panel{title: "Speed on Nexmark ÷ Flink's", measure: "by CPU time"}
	for _, query := range names {
		ratio, err := n.compare(ctx, query)
		if err != nil {
			return fmt.Errorf("%s: %w", query, err)
		}
		if ratio > 0 {
			speeds.bars = append(speeds.bars, bar{query, ratio})
		}
	}
	if len(speeds.bars) > 0 {
		fmt.Printf("\nWeir ÷ Flink over %d queries: geometric mean %.1f, least %.1f (%s).\n", len(speeds.bars), speeds.mean(), speeds.least().ratio, speeds.least().name)
		b.panels = append(b.panels, speeds)
	}
	if b.checkFlink {
		fmt.Printf("Flink's results equal DuckDB's too, apart from %s, which is not checked.\n", byClock)
	}
	return nil
}

// compare prints a query's row. It returns Weir's speed over Flink's, or 0 if Flink has no figure.
func (n *nexmarkRun) compare(ctx context.Context, query string) (ratio float64, err error) {
	want, err := n.answer(n.data, "nexmark/duckdb/source.sql", "nexmark/duckdb/"+query+".sql")
	if err != nil {
		return 0, err
	}
	rows := 0
	for file, view := range streams {
		if view.MatchString(want.query) {
			lines, err := preload(filepath.Join(n.data, file))
			if err != nil {
				return 0, err
			}
			rows += lines
		}
	}
	if err := n.checkWeir(ctx, query, want); err != nil {
		return 0, fmt.Errorf("in Weir: %w", err)
	}
	costs, _, err := n.race(ctx, n.pipeline(query, "sink=discard"))
	if err != nil {
		return 0, err
	}
	rate := func(seconds float64) string { return grouped(int(float64(rows)/seconds/1000+0.5) * 1000) }
	flinkRate, flinkRatio := "–", "–"
	if n.flink != nil && query != notInFlink {
		seconds, err := n.timeFlink(ctx, query, want)
		if err != nil {
			return 0, fmt.Errorf("in Flink: %w", err)
		}
		if seconds > 0 {
			ratio = seconds / costs[0].cpu
			flinkRate, flinkRatio = rate(seconds), fixed(ratio, 1)
		} else {
			flinkRate = "too few events to tell"
		}
	}
	row(query, grouped(rows), rate(costs[0].cpu), flinkRate, flinkRatio, fixed(costs[0].megabytes, 0))
	return ratio, nil
}

func (n *nexmarkRun) pipelineFile(query string) string {
	return n.path("nexmark/weir/" + query + ".yaml")
}

// pipeline is the command that runs a query in Weir, with any results in "out".
func (n *nexmarkRun) pipeline(query string, params ...string) []string {
	args := []string{n.weir, "run", n.pipelineFile(query)}
	for _, param := range append(params, "data="+n.data, "out=out") {
		args = append(args, "-p", param)
	}
	return args
}

func (n *nexmarkRun) checkWeir(ctx context.Context, query string, want answer) error {
	dir, err := n.scratch()
	if err != nil {
		return err
	}
	text, err := os.ReadFile(n.pipelineFile(query))
	if err != nil {
		return err
	}
	params := []string{"sink=write"}
	if bytes.Contains(text, []byte("${every}")) {
		params = append(params, "every=0s") // only the final results
	}
	if _, err := output(ctx, dir, n.pipeline(query, params...)...); err != nil {
		return err
	}
	files := "out"
	switch query {
	case toFolder:
		files = "out/*/*/*.csv"
	case byClock:
		files = "totals.csv"
		const totals = "COPY (SELECT bidder, sum(bid_count) FROM read_csv('out') GROUP BY bidder) TO 'totals.csv'"
		if _, err := output(ctx, dir, n.db.command(totals)...); err != nil {
			return err
		}
	}
	return n.db.check(ctx, dir, want, files, true)
}

// timeFlink returns a query's warm CPU seconds, and with --check-flink checks its results.
func (n *nexmarkRun) timeFlink(ctx context.Context, query string, want answer) (float64, error) {
	dir, err := n.scratch()
	if err != nil {
		return 0, err
	}
	var job flinkJob
	for _, run := range []struct {
		script     *string
		input, out string
	}{{&job.warmUp, n.warmUp, "warm-up"}, {&job.empty, n.empty, "empty"}, {&job.measured, n.data, "out"}} {
		script, err := n.sql(run.input, "flink/settings.sql", "nexmark/flink/source.sql", "nexmark/flink/"+query+".sql")
		if err != nil {
			return 0, err
		}
		*run.script = strings.ReplaceAll(script, "@OUT@", filepath.Join(dir, run.out))
	}
	seconds, err := n.flink.warmCPU(job)
	// At the end of input, Flink drops the windows that the clock has not closed.
	if err != nil || !n.checkFlink || query == byClock {
		return seconds, err
	}
	if query == toFolder {
		want.query = "SELECT * EXCLUDE (dt, hm) FROM (" + want.query + ")" // Only the folders' names hold these.
		return seconds, n.db.check(ctx, dir, want, "out/*/*/part-*", false)
	}
	if err := n.flink.run(job.measured, filepath.Join(dir, "flink.csv")); err != nil {
		return 0, err
	}
	return seconds, n.db.check(ctx, dir, want, "flink.csv", true)
}

//go:build linux

package main

import (
	"context"
	"fmt"
	"strings"
)

// boundedQueries are those of Nexmark whose results are plain rows, and whose state is freed as time passes.
var boundedQueries = strings.Fields("q0 q1 q2 q5 q7 q8 q11 q13 q14 q21 q22")

// nexmarkSQL times each as a query and as its pipeline file.
func (b *bench) nexmarkSQL(ctx context.Context, names []string) (err error) {
	n := &nexmarkRun{bench: b}
	if n.db, err = b.duckdb(ctx); err != nil {
		return err
	}
	if n.data, err = b.generate(ctx, "nexmark", "nexmark/gen", "events", b.events); err != nil {
		return err
	}
	section("Nexmark from SQL, beside pipeline files", fmt.Sprintf(
		"Whole processes read %s events and discard the results. Figures are medians of %s. The results equal DuckDB's.", grouped(b.events), b.rounds()))
	heading("query", "wall time, SQL ÷ pipeline", "CPU time, SQL ÷ pipeline", "peak MB, SQL", "peak MB, pipeline")
	for _, query := range names {
		if err := n.compareSQL(ctx, query); err != nil {
			return fmt.Errorf("%s: %w", query, err)
		}
	}
	return nil
}

func (n *nexmarkRun) compareSQL(ctx context.Context, query string) error {
	views, err := n.sql(n.data, "nexmark/sql/source.sql")
	if err != nil {
		return err
	}
	text, err := n.sql(n.data, "nexmark/sql/"+query+".sql")
	if err != nil {
		return err
	}
	into := func(sink string) []string {
		return []string{n.weir, "sql", "-p", "data=" + n.data, "--", views + "INSERT INTO " + sink + text}
	}
	want, err := n.answer(n.data, "nexmark/duckdb/source.sql", "nexmark/duckdb/"+query+".sql")
	if err != nil {
		return err
	}
	dir, err := n.scratch()
	if err != nil {
		return err
	}
	if _, err := output(ctx, dir, into("write('out', format := csv) ")...); err != nil {
		return err
	}
	if err := n.db.check(ctx, dir, want, "out", true); err != nil {
		return err
	}
	costs, _, err := n.race(ctx, into("discard() "), n.pipeline(query, "sink=discard"))
	if err == nil {
		row(query, fixed(costs[0].wall/costs[1].wall, 2), fixed(costs[0].cpu/costs[1].cpu, 2), fixed(costs[0].megabytes, 0), fixed(costs[1].megabytes, 0))
	}
	return err
}

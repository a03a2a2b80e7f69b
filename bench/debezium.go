//go:build linux

package main

import (
	"context"
	"fmt"
	"path/filepath"
)

var logQueries = []string{"totals", "revenue", "enriched"}

// debezium times queries that are kept current over one log of changes.
func (b *bench) debezium(ctx context.Context, names []string) error {
	db, err := b.duckdb(ctx)
	if err != nil {
		return err
	}
	data, err := b.generate(ctx, "changes", "debezium/gen", "changes", b.events)
	if err != nil {
		return err
	}
	section("A log of changes", fmt.Sprintf("The log has %s of Debezium's events. Weir's figures are medians of %s, beside Flink %s.", grouped(b.events), b.rounds(), flinkVersion))
	heading("query", "changes a CPU second, Weir", "Flink", "Weir ÷ Flink")
	for _, name := range names {
		file := "debezium/queries/" + name + ".sql"
		script, err := b.sql("", "debezium/weir.sql")
		if err != nil {
			return err
		}
		want, err := b.answer(data, "debezium/duckdb.sql", file)
		if err != nil {
			return err
		}
		costs, dir, err := b.race(ctx, []string{"sh", "-c", `exec "$@" < "$0"`, filepath.Join(data, "log.jsonl"), b.weir, "sql", script + "COPY (" + want.query + ") TO 'view.csv'"})
		if err == nil {
			err = db.checkChanges(ctx, dir, want, "view.csv")
		}
		flinks := []string{"–", "–"}
		if err == nil && !b.noFlink {
			var seconds float64
			seconds, err = b.flinkSeconds(ctx, b.events, func(events int) (string, error) {
				data, err := b.generate(ctx, "changes", "debezium/gen", "changes", events)
				if err != nil {
					return "", err
				}
				return b.sql(data, "flink/settings.sql", "debezium/flink.sql", file)
			})
			flinks = []string{grouped(int(float64(b.events) / seconds)), fixed(seconds/costs[0].cpu, 1)}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		row(name, grouped(int(float64(b.events)/costs[0].cpu)), flinks[0], flinks[1])
	}
	return nil
}

//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var tpchViews = strings.Fields("v1 v3 v5 v10 v18")

const viewTransactions = 200

// views times what a transaction costs a view, and what computing the view again costs DuckDB.
func (b *bench) views(ctx context.Context, names []string) error {
	db, err := b.duckdb(ctx)
	if err != nil {
		return err
	}
	data, err := b.makeTPCH(ctx, db)
	if err != nil {
		return err
	}
	keep := filepath.Join(b.work, "keep")
	if _, err := output(ctx, b.root, "go", "build", "-o", keep, b.path("views/keep")); err != nil {
		return err
	}
	section("Views of changing tables", fmt.Sprintf("There are %s orders. Each of %d transactions inserts or deletes a thousandth of them, with their lines. "+
		"The last results equal DuckDB's.", grouped(b.orders), viewTransactions))
	heading("TPC-H query", "CPU ms a transaction, Weir", "CPU ms to compute it again, DuckDB", "DuckDB ÷ Weir")
	for _, name := range names {
		query, err := b.sql("", "views/queries/"+name+".sql")
		if err != nil {
			return err
		}
		kept, again, err := b.timeView(ctx, db, keep, data, query)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		row("q"+name[1:], fixed(1000*kept, 2), fixed(1000*again, 0), fixed(again/kept, 0))
	}
	return nil
}

// makeTPCH returns a folder with the tables as Parquet files.
func (b *bench) makeTPCH(ctx context.Context, db duckdb) (string, error) {
	folder := filepath.Join(b.cache, fmt.Sprint("orders-", b.orders))
	if _, err := os.Stat(folder); err == nil {
		return folder, nil
	}
	script, err := b.sql(strconv.Itoa(b.orders), "views/tables.sql")
	if err == nil {
		_, err = output(ctx, b.cache, db.command(script+"EXPORT DATABASE 'orders.draft' (FORMAT parquet)")...)
	}
	if err != nil {
		return "", err
	}
	return folder, os.Rename(filepath.Join(b.cache, "orders.draft"), folder)
}

var timerLine = regexp.MustCompile(`(?m)^Run Time \(s\): real \S+ user (\S+) sys (\S+)`)

func (b *bench) timeView(ctx context.Context, db duckdb, keep, data, query string) (kept, again float64, err error) {
	dir, err := b.scratch()
	if err != nil {
		return 0, 0, err
	}
	printed, err := output(ctx, dir, keep, "-data", data, "-transactions", strconv.Itoa(viewTransactions), query)
	if err == nil {
		kept, err = strconv.ParseFloat(printed, 64)
	}
	if err != nil {
		return 0, 0, err
	}
	var tables string
	for table, key := range map[string]string{"orders": "o_orderkey", "lineitem": "l_orderkey", "customer": "1", "supplier": "1", "nation": "1", "region": "1"} {
		tables += fmt.Sprintf("CREATE TABLE %s AS FROM '%s' WHERE NOT (%s %% 1000 BETWEEN 2 AND %d AND %[3]s %% 2 = 0);\n",
			table, strings.ReplaceAll(filepath.Join(data, table+".parquet"), "'", "''"), key, viewTransactions)
	}
	if err := db.checkChanges(ctx, dir, answer{tables, query}, "view.csv"); err != nil {
		return 0, 0, err
	}
	command := slices.Concat(db.command(tables), []string{"-c", ".timer on"}, slices.Repeat([]string{"-c", query}, 2+b.runs))
	if printed, err = output(ctx, dir, command...); err != nil {
		return 0, 0, err
	}
	var times []float64
	for _, match := range timerLine.FindAllStringSubmatch(printed, -1) {
		user, _ := strconv.ParseFloat(match[1], 64)
		system, _ := strconv.ParseFloat(match[2], 64)
		times = append(times, user+system)
	}
	if len(times) != 2+b.runs {
		return 0, 0, fmt.Errorf("DuckDB did not print its times: %.200s", printed)
	}
	return kept, median(times[2:]), nil
}

// checkChanges is [duckdb.check] for the table that a file of changes adds up to.
func (d duckdb) checkChanges(ctx context.Context, dir string, want answer, file string) error {
	rows := func(change string) string {
		return fmt.Sprintf("SELECT * EXCLUDE (_change) FROM read_csv('%s', all_varchar = true) WHERE _change = '%s'", file, change)
	}
	if _, err := output(ctx, dir, d.command(fmt.Sprintf("COPY (%s EXCEPT ALL %s) TO 'table.csv'", rows("insert"), rows("delete")))...); err != nil {
		return err
	}
	return d.check(ctx, dir, want, "table.csv", true)
}

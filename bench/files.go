//go:build linux

package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

var workloads = []string{"w1", "w2", "w3", "w4", "w5", "w1-json", "w2-json"}

// A workload is a job over the file of trades.
type workload struct {
	weir []string // the command, but for its parameter out
	want answer
}

func (b *bench) workload(ctx context.Context, name string) (w workload, err error) {
	folder, err := b.generate(ctx, "trades", "gen", "rows", b.rows)
	if err != nil {
		return w, err
	}
	query, json := strings.CutSuffix(name, "-json")
	input, source := filepath.Join(folder, "trades.csv"), "duckdb/source_csv.sql"
	if json {
		input, source = filepath.Join(folder, "trades.jsonl"), "duckdb/source_json.sql"
	}
	w.weir = []string{b.weir, "run", b.path("weir/" + query + ".yaml"), "-p", "input=" + input}
	if w.want, err = b.answer(input, source, "duckdb/"+query+".sql"); err != nil {
		return w, err
	}
	_, err = preload(input)
	return w, err
}

func (w workload) command(out string, flags ...string) []string {
	return slices.Concat(w.weir, []string{"-p", "out=" + out}, flags)
}

// files times Weir and DuckDB from a file to a CSV file.
func (b *bench) files(ctx context.Context, names []string) error {
	db, err := b.duckdb(ctx)
	if err != nil {
		return err
	}
	columns := []string{"workload", "Weir, s", "DuckDB, s", "Weir's wall time ÷ DuckDB's", "peak MB, Weir", "peak MB, DuckDB"}
	also := strings.Fields(b.also)
	if len(also) > 0 {
		columns = append(columns, "wall time with `"+b.also+"` ÷ without")
	}
	section("Beside DuckDB "+duckdbVersion, fmt.Sprintf(
		"Whole processes turn a file of %s trades into a CSV file, with the same rows. Figures are medians of %s.", grouped(b.rows), b.rounds()))
	heading(columns...)
	speeds := panel{title: "Speed on files ÷ DuckDB's", measure: "by wall time"}
	for _, name := range names {
		w, err := b.workload(ctx, name)
		if err != nil {
			return err
		}
		results := []string{"weir.csv"}
		commands := [][]string{
			w.command("weir.csv"),
			db.command(fmt.Sprintf("SET preserve_insertion_order = false; %s COPY (%s) TO 'duckdb.csv'", w.want.views, w.want.query)),
		}
		if len(also) > 0 {
			results, commands = append(results, "also.csv"), append(commands, w.command("also.csv", also...))
		}
		costs, dir, err := b.race(ctx, commands...)
		if err != nil {
			return err
		}
		if err := db.checkAll(ctx, dir, w.want, results...); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		weir, peer := costs[0], costs[1]
		cells := []string{name, fixed(weir.wall, 2), fixed(peer.wall, 2), fixed(weir.wall/peer.wall, 2), fixed(weir.megabytes, 0), fixed(peer.megabytes, 0)}
		if len(also) > 0 {
			cells = append(cells, fixed(costs[2].wall/weir.wall, 2))
		}
		row(cells...)
		speeds.bars = append(speeds.bars, bar{name, peer.wall / weir.wall})
	}
	fmt.Printf("\nWeir's wall time ÷ DuckDB's: geometric mean %.2f, worst %.2f (%s).\n", 1/speeds.mean(), 1/speeds.least().ratio, speeds.least().name)
	b.panels = append(b.panels, speeds)
	return nil
}

// cores times Weir confined to one core, and to two.
func (b *bench) cores(ctx context.Context, names []string) error {
	db, err := b.duckdb(ctx)
	if err != nil {
		return err
	}
	cpus, err := allowedCPUs()
	if err != nil {
		return err
	}
	if len(cpus) < 2 {
		section("Two cores against one", "Not measured: there is only one core.")
		return nil
	}
	section("Two cores against one", fmt.Sprintf(
		"Wall time of Weir under `taskset`, over %s trades. The last column shows how much the cores hinder each other: "+
			"it is the speed of two separate runs, one on each core. Figures are medians of %s.", grouped(b.rows), b.rounds()))
	heading("workload", "one core, s", "two cores, s", "speed on two ÷ on one", "two separate runs ÷ one")
	for _, name := range names {
		w, err := b.workload(ctx, name)
		if err != nil {
			return err
		}
		on := func(count int, out string) []string {
			return append([]string{"taskset", "-c", strings.Join(cpus[:count], ",")}, w.command(out)...)
		}
		const sideBySide = `a=$1 b=$2; shift 2; taskset -c $a "$@" -p out=a.csv & taskset -c $b "$@" -p out=b.csv && wait $!`
		apart := slices.Concat([]string{"sh", "-c", sideBySide, "sh"}, cpus[:2], w.weir)
		costs, dir, err := b.race(ctx, on(1, "one.csv"), on(2, "two.csv"), apart)
		if err != nil {
			return err
		}
		if err := db.checkAll(ctx, dir, w.want, "one.csv", "two.csv"); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		row(name, fixed(costs[0].wall, 2), fixed(costs[1].wall, 2), fixed(costs[0].wall/costs[1].wall, 2), fixed(2*costs[0].wall/costs[2].wall, 2))
	}
	return nil
}

func allowedCPUs() (cpus []string, err error) {
	var set unix.CPUSet
	if err := unix.SchedGetaffinity(0, &set); err != nil {
		return nil, err
	}
	for cpu := 0; len(cpus) < set.Count(); cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, strconv.Itoa(cpu))
		}
	}
	return cpus, nil
}

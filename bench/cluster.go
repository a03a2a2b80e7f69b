//go:build linux

package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

const clusterPort = "18181"

// onFlink compares w2 in Weir's tasks on a Flink cluster with w2 in Flink's own SQL.
func (b *bench) onFlink(ctx context.Context, _ []string) error {
	trades, err := b.generate(ctx, "trades", "gen", "rows", b.rows)
	if err != nil {
		return err
	}
	full := filepath.Join(trades, "trades.csv")
	sql, err := b.w2InSQL(ctx, full)
	if err != nil {
		return err
	}
	weir, err := b.w2OnCluster(ctx, full)
	if err != nil {
		return err
	}
	section("On a Flink cluster", fmt.Sprintf("CPU seconds of w2 over %s trades, less those of the same job over no rows, and of JIT compilers. "+
		"Weir's count the JobManager, two TaskManagers and the workers, with a checkpoint each second and a checked output file; "+
		"Flink SQL runs in one JVM, with no checkpoints, and discards its rows.", grouped(b.rows)))
	heading("Weir on Flink", "Flink SQL", "Weir ÷ Flink SQL")
	row(fixed(weir, 2), fixed(sql, 2), fixed(weir/sql, 3))
	return nil
}

func (b *bench) w2InSQL(ctx context.Context, trades string) (float64, error) {
	bare, empty := filepath.Join(b.work, "bare.csv"), filepath.Join(b.work, "empty.csv")
	if err := cmp.Or(copyWithoutHeader(trades, bare), os.WriteFile(empty, nil, 0o600)); err != nil {
		return 0, err
	}
	script := func(input string) (string, error) {
		return b.sql(input, "flink/settings.sql", "flink/source.sql", "flink/w2.sql")
	}
	overAll, err := script(bare)
	overNone, emptyErr := script(empty)
	if err = cmp.Or(err, emptyErr); err != nil {
		return 0, err
	}
	f, err := b.startFlink(ctx)
	if err != nil {
		return 0, err
	}
	defer f.close()
	return f.warmCPU(flinkJob{warmUp: overAll, empty: overNone, measured: overAll})
}

func copyWithoutHeader(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	lines := bufio.NewReader(source)
	if _, err = lines.ReadString('\n'); err == nil {
		_, err = io.Copy(target, lines)
	}
	return errors.Join(err, target.Close())
}

// w2OnCluster follows w2InSQL, which has installed Flink and the JDK.
func (b *bench) w2OnCluster(ctx context.Context, trades string) (seconds float64, err error) {
	home, jdk := filepath.Join(b.work, "cluster"), filepath.Join(b.cache, "jdk/lib/jvm")
	with := func(args ...string) []string {
		return append([]string{"env", "FLINK_HOME=" + filepath.Join(b.cache, "flink/pyflink"), "JAVA_HOME=" + jdk, "PATH=" + jdk + "/bin:" + os.Getenv("PATH")}, args...)
	}
	script := filepath.Join(b.root, "flink/local-cluster")
	defer func() {
		_, stopErr := output(context.WithoutCancel(ctx), b.work, script, "stop", home)
		err = cmp.Or(err, stopErr)
	}()
	address, err := output(ctx, b.work, with(script, "start", home, clusterPort)...)
	if err != nil {
		return 0, err
	}
	w, err := b.workload(ctx, "w2")
	dir, scratchErr := b.scratch()
	if err = cmp.Or(err, scratchErr, os.WriteFile(filepath.Join(dir, "none.csv"), []byte("ts,symbol,account,price,qty,venue\n"), 0o600)); err != nil {
		return 0, err
	}
	var costs [4]float64 // the first two warm the cluster up
	for i, input := range []string{trades, "none.csv", "none.csv", trades} {
		before, err := clusterCPU(home)
		if err == nil {
			_, err = output(ctx, dir, with(w.command("weir.csv", "--flink", address, "-p", "input="+input)...)...)
		}
		after, cpuErr := clusterCPU(home)
		if err = cmp.Or(err, cpuErr); err != nil {
			return 0, err
		}
		costs[i] = after - before
	}
	db, err := b.duckdb(ctx)
	if err != nil {
		return 0, err
	}
	return costs[3] - costs[2], db.checkAll(ctx, dir, w.want, "weir.csv")
}

func clusterCPU(home string) (total float64, err error) {
	files, err := filepath.Glob(filepath.Join(home, "*.pid"))
	for _, file := range files {
		id, readErr := os.ReadFile(file)
		seconds, cpuErr := jvmCPU(strings.TrimSpace(string(id)))
		total, err = total+seconds, cmp.Or(err, readErr, cpuErr)
	}
	return total, err
}

//go:build unix

package crashtest

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	orderCount = 120_000
	// slowRate keeps rows waiting in front of the throttle, so that checkpoints overtake them.
	slowRate = 40_000
	fullRate = 1_000_000_000
)

// orders is the input of orders.yaml, and what an undisturbed run makes of it.
type orders struct {
	path string
	want map[string][]string
}

// newOrders writes rows that are out of order by up to a second, and some bad and late ones.
func newOrders(t *testing.T) orders {
	random, folder := rand.New(rand.NewPCG(*seed, 0)), t.TempDir()
	text := []byte("id,at,user,amount\n")
	for id := range orderCount {
		at := time.UnixMilli(1_700_000_000_000 + 10*int64(id) - random.Int64N(1000)).UTC()
		amount := fmt.Sprint(random.IntN(1000))
		switch random.IntN(300) {
		case 0:
			at = at.Add(-time.Minute)
		case 1:
			amount = "lots"
		}
		text = fmt.Appendf(text, "%d,%s,u%d,%s\n", id, at.Format(time.RFC3339Nano), random.IntN(200), amount)
	}
	o := orders{path: filepath.Join(folder, "orders.csv")}
	succeed(t, os.WriteFile(o.path, text, 0o600))
	start(t, folder, "orders.yaml", "-p", "input="+o.path).wait(statusRejects)
	o.want = results(t, folder)
	rejects := o.want["rejects.jsonl"]
	if got := len(o.want["rows.csv"]) - 1 + len(rejects); got != orderCount {
		t.Fatalf("an undisturbed run accounts for %d rows of %d", got, orderCount)
	}
	for _, reason := range []string{`"reason":"late"`, `"reason":"decode"`} {
		if !slices.ContainsFunc(rejects, func(line string) bool { return strings.Contains(line, reason) }) {
			t.Fatalf("no reject has %s", reason)
		}
	}
	return o
}

func (o orders) run(t *trial, rate int, args ...string) *process {
	return t.run("orders.yaml", append(args, "-p", "input="+o.path, "-p", fmt.Sprint("rate=", rate))...)
}

// compare fails unless the trial's outputs are those of the undisturbed run.
func (o orders) compare(t *trial) {
	t.Helper()
	got := results(t.T, t.folder)
	if names, want := slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(o.want)); !slices.Equal(names, want) {
		t.Fatalf("the outputs are %v, want %v", names, want)
	}
	for name, want := range o.want {
		lines, same := got[name], 0
		for same < min(len(lines), len(want)) && lines[same] == want[same] {
			same++
		}
		if same < max(len(lines), len(want)) {
			t.Fatalf("%s has %d lines, want %d; line %d is %q, want %q",
				name, len(lines), len(want), same+1, lines[same:min(same+1, len(lines))], want[same:min(same+1, len(want))])
		}
	}
}

// results returns the lines of each output, of which a folder is one. Those that have
// no order are sorted.
func results(t *testing.T, folder string) map[string][]string {
	outputs := map[string][]string{}
	for path, text := range visibleFiles(t, folder) {
		name, _, _ := strings.Cut(path, "/")
		outputs[name] = slices.AppendSeq(outputs[name], strings.Lines(text))
	}
	for name, lines := range outputs {
		if name != "rows.csv" && name != "sorted.csv" {
			slices.Sort(lines)
		}
	}
	return outputs
}

// visibleFiles returns what a reader of the outputs would see, by path.
func visibleFiles(t *testing.T, folder string) map[string]string {
	out, files := os.DirFS(filepath.Join(folder, "out")), map[string]string{}
	succeed(t, fs.WalkDir(out, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.Contains("/"+path, "/.") {
			return err
		}
		text, err := fs.ReadFile(out, path)
		files[path] = string(text)
		return err
	}))
	return files
}

package file_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/changetest"
	"github.com/weirstream/weir/internal/opstest"
	"github.com/weirstream/weir/internal/terminal"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/ops/source"
	"github.com/weirstream/weir/tuple"
)

var events = ops.Input{Schema: tuple.MustSchema(changetest.LogSchema), Changes: source.Changes{Form: source.Debezium}}

// tableIn reads back the log that a write has shown.
func tableIn(t *testing.T, read ops.Read, tables []string) string {
	read.Schema, read.Changes = events.Schema, source.Changes{Form: source.ChangeLog}
	screen := changetest.NewScreen(tables)
	opstest.Run(t, weir.Config{}, read, screen).Expect(t, "")
	return screen.Shown(t)
}

func TestFilesShowOnlyWholeEpochs(t *testing.T) {
	for name, write := range map[string]ops.Write{
		"growing":     {Path: "out.csv"},
		"by size":     {Path: "out/", RollSize: 150, RollAfter: 20 * time.Second},
		"by age":      {Path: "out/", RollAfter: 2500 * time.Millisecond, Format: "csv"},
		"partitioned": {Path: "out/", RollSize: 200, RollAfter: 7 * time.Second, PartitionBy: []string{"_table", "n"}},
	} {
		for seed := range uint64(2) {
			t.Run(fmt.Sprint(name, seed), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					r, write, config := rand.New(rand.NewPCG(seed, 3)), write, opstest.Stateful(t)
					log, folder := changetest.NewLog(r, 12, changetest.LogStyle{}), t.TempDir()
					if config.BatchSize, write.Path = 2, folder+"/"+write.Path; seed == 0 {
						config.State = nil
					}
					job := opstest.Start(t, config, events, write)
					shown := func(pause time.Duration) string {
						time.Sleep(pause)
						synctest.Wait()
						if !slices.ContainsFunc(filesBelow(t, folder), func(name string) bool { return filepath.Base(name)[0] != '.' }) {
							return ""
						}
						return tableIn(t, ops.Read{Path: write.Path}, log.Tables)
					}
					for i := 1; i < len(log.Ends); i++ {
						job.Send(t, operator.Delivery{Records: log.Lines(log.Ends[i-1], log.Ends[i])}).Expect(t, "")
						if shown(1100 * time.Millisecond); seed > 0 && r.IntN(4) == 0 {
							job.Stop(t).Expect(t, "")
							job = opstest.Start(t, config, events, write)
						}
					}
					if got, want := shown(30*time.Second), log.Tables[len(log.Tables)-1]; got != want {
						t.Errorf("in the end it shows\n%s\nand not\n%s", got, want)
					}
					job.Stop(t).Expect(t, "")
				})
			})
		}
	}
}

func theObjectsOfAnEpochWaitForEachOther(t *testing.T, p prefix) {
	var isHeld, hasCome, isOtherThere atomic.Bool
	isHeld.Store(true)
	write := p.behind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.Contains(r.URL.Path, "name=b") && isHeld.Load() {
			hasCome.Store(true)
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
			return
		}
		if server.ServeHTTP(w, r); r.Method == http.MethodPut && strings.Contains(r.URL.Path, "name=a") {
			isOtherThere.Store(true)
		}
	}).write("")
	write.PartitionBy, write.RollSize = []string{"name"}, 1
	config := opstest.Stateful(t)
	job := opstest.Start(t, config, scores, write)
	job.Send(t, operator.Delivery{Records: slices.Concat(score("a", 1).Records, []byte("\n"), score("b", 2).Records)}).Expect(t, "")
	for range 2 { // the second time after a restore
		await(t, "one upload has ended and one is held", func() bool { return hasCome.Load() && isOtherThere.Load() })
		for range 5 {
			job.Checkpoint(t, "")
		}
		if names := p.names(t); len(names) > 0 {
			t.Fatalf("%q show by themselves", names)
		}
		job.Crash(t)
		job.Wait(t)
		hasCome.Store(false)
		job = opstest.Start(t, config, scores, write)
	}
	job.Crash(t)
	job.Wait(t)
	isHeld.Store(false)
	job = opstest.Start(t, config, scores, write)
	await(t, "both show", func() bool { return len(p.names(t)) == 2 })
	job.Stop(t).Expect(t, "")
}

// screen is a terminal of 8 lines that keeps its frames.
type screen struct {
	mu     sync.Mutex
	frames []string
}

func (*screen) Write([]byte) (int, error) { return 0, io.ErrShortWrite }
func (*screen) Size() (columns, rows int) { return 20, 8 }

func (s *screen) Draw(_ *terminal.Frame, lines []string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.frames = append(s.frames, strings.Join(lines, "\n"))
	return nil
}

func (s *screen) expect(t *testing.T, frames ...string) {
	t.Helper()
	time.Sleep(200 * time.Millisecond)
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.frames, frames) {
		t.Errorf("it has drawn %q\nand not %q", s.frames, frames)
	}
	s.frames = nil
}

var scores = ops.Input{Schema: tuple.MustSchema("name: string, n: int"), Changes: source.Changes{Form: source.Upserts, Key: []string{"name"}}}

func score(name string, n int) operator.Delivery {
	return operator.Delivery{Records: fmt.Appendf(nil, `{"name":"%s","n":%d}`, name, n)}
}

func TestATerminalShowsTheTable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, shown := opstest.Stateful(t), new(screen)
		config.Stdout, config.Terminal, config.StateMemory = shown, true, 1
		chain := []operator.Operator{scores, ops.SQL{Query: "select n, name from step0 order by n desc"}, ops.Write{Path: "-"}}
		job := opstest.Start(t, config, chain...)
		for n, name := range []string{"a", "b", "a"} {
			job.Send(t, score(name, n%2+n/2)).Expect(t, "")
		}
		shown.expect(t, "n  name\n-  ----\n1  a\n1  b\n(2 rows)")
		for _, name := range []string{"c", `\u001b[2J`, "日本語の長い名前です", "d"} {
			job.Send(t, score(name, 10)).Expect(t, "")
		}
		const full = " n  name\n--  --------------…\n10  \\x1b[2J\n10  c\n10  d\n10  日本語の長い名…\n… and 2 more rows"
		shown.expect(t, full)
		job.Stop(t).Expect(t, "")
		job = opstest.Start(t, config, chain...)
		shown.expect(t, full)
		job.Stop(t).Expect(t, "")
		config.Terminal = false
		opstest.ExpectRefusal(t, config, chain, "terminal")
	})
}

func TestAFrameTakesThePlaceOfTheLast(t *testing.T) {
	t.Setenv("TERM", "xterm")
	synctest.Test(t, func(t *testing.T) {
		job := opstest.Start(t, weir.Config{Terminal: true}, scores, ops.Write{Path: "-"})
		job.Send(t, score("a", 1)).Expect(t, "")
		time.Sleep(time.Second)
		job.Send(t, operator.Delivery{Records: score("a", 2).Records, End: true}).Expect(t, "")
		job.Wait(t).Expect(t, "name  n\n----  -\na     1\n(1 row)\n\r\x1b[4A\x1b[Jname  n\n----  -\na     2\n(1 row)\n")
	})
}

func TestATerminalGetsAllOfAFiniteTable(t *testing.T) {
	log := "_change,n\n" + strings.Repeat("insert,2\ninsert,1\n", 30) + "insert,3\ndelete,1\n"
	opstest.EachLayout(t, func(t *testing.T, config weir.Config) {
		config.Terminal, config.Stdin = true, bytes.NewReader([]byte(log))
		read := ops.Read{Path: "-", Changes: source.Changes{Form: source.ChangeLog}}
		opstest.Run(t, config, read, ops.Write{Path: "-"}).Expect(t, "n\n-\n"+strings.Repeat("1\n", 29)+strings.Repeat("2\n", 30)+"3\n")
	})
}

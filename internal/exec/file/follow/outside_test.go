package follow_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
)

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (s *scene) text(path string) string {
	text, err := os.ReadFile(path)
	must(s.T, err)
	return string(text)
}

// replace puts a longer copy in a file's place, as rsync does.
func (s *scene) replace(path, more string) {
	s.add(".part", s.text(path)+more)
	s.rename(".part", path)
}

// compress does as gzip does, which keeps the file's time.
func (s *scene) compress(path string) {
	info, err := os.Stat(path)
	must(s.T, err)
	var archive bytes.Buffer
	w := gzip.NewWriter(&archive)
	_, err = w.Write([]byte(s.text(path)))
	must(s.T, err)
	must(s.T, w.Close())
	s.add(path+".gz", archive.String())
	must(s.T, os.Chtimes(path+".gz", info.ModTime(), info.ModTime()))
	s.remove(path)
}

// age gives a file a time some hours from when it was written.
func (s *scene) age(path string, hours time.Duration) {
	info, err := os.Stat(path)
	must(s.T, err)
	must(s.T, os.Chtimes(path, time.Time{}, info.ModTime().Add(hours*time.Hour)))
}

func numbered(from, to int) string {
	var text strings.Builder
	for n := from; n < to; n++ {
		fmt.Fprintf(&text, "line-%d\n", n)
	}
	return text.String()
}

func (s *scene) expectNumbers(wait time.Duration, from, to int) {
	s.Helper()
	s.expectAfter(wait, strings.Fields(numbered(from, to))...)
}

// expectFailure waits a minute for the run to fail.
func (s *scene) expectFailure(parts ...string) {
	s.Helper()
	time.Sleep(time.Minute)
	result := s.stop()
	for _, part := range parts {
		result.ExpectFailure(s.T, part)
	}
}

func TestALongerCopyIsReadFromWhereTheFileWas(t *testing.T) {
	eachWay(t, func(s *scene, change func(func())) {
		change(func() { s.replace("app.log", "c\n") })
		s.expect("c")
		change(func() {
			s.add("app.log", "d\n")
			s.replace("app.log", "e\n")
		})
		s.expectAfter(time.Second, "d", "e")
	})
}

func TestALongerCopyMayBeWrittenInPlace(t *testing.T) {
	inScene(t, func(s *scene) {
		s.add("app.log", numbered(0, 400))
		s.follow("app.log")
		s.expectNumbers(time.Second, 0, 400)
		s.truncate("app.log")
		for _, part := range []string{"", numbered(0, 100), numbered(100, 200), numbered(200, 300), numbered(300, 402)} {
			s.expectAfter(time.Second)
			s.add("app.log", part)
		}
		s.expectNumbers(time.Minute, 400, 402)
	})
}

func TestFilesKeepTheirPlacesOnAnotherDisk(t *testing.T) {
	inScene(t, func(s *scene) {
		must(s.T, os.Mkdir("logs", 0o777))
		s.add("logs/a.log", "a\n")
		s.add("logs/b.log", "b\n")
		s.follow("logs/*.log")
		s.expect("a", "b")
		s.stop()
		s.rename("logs", "unmounted")
		s.start()
		s.expectAfter(time.Minute)
		must(s.T, os.CopyFS("logs", os.DirFS("unmounted")))
		s.add("logs/a.log", "c\n")
		s.expectAfter(time.Minute, "c")

		s.add("logs/b.log", "d")
		s.rename("logs", "away")
		s.expectAfter(time.Minute)
		s.rename("away", "logs")
		s.add("logs/b.log", "e\n")
		s.expectAfter(time.Minute, "de")
	})
}

// remounted is a read whose saved positions have another device's number.
type remounted struct{ ops.Read }

func (r remounted) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	const device = 24 // where a position has it
	plan, err := r.Read.Typecheck(tc)
	build := plan.New
	plan.New = func(ctx context.Context, c operator.Context) (operator.Instance, error) {
		return build(ctx, editing{c, func(position []byte) { position[device]++ }})
	}
	return plan, err
}

type editing struct {
	operator.Context
	edit func(position []byte)
}

func (e editing) Split(name string) operator.Split { return edited{e.Context.Split(name), e.edit} }

type edited struct {
	operator.Split
	edit func(position []byte)
}

func (e edited) Position() []byte {
	position := e.Split.Position()
	e.edit(position)
	return position
}

func TestFilesKeepTheirPlacesWhenTheirDeviceGetsAnotherNumber(t *testing.T) {
	inScene(t, func(s *scene) {
		s.add("a.log", "a\n")
		s.add("b.log", "b\n")
		s.follow("*.log")
		s.expect("a", "b")
		s.stop()
		s.rename("b.log", "old.log")
		s.add("a.log", "c\n")
		s.add("old.log", "d\n")
		s.run(remounted{s.chain[0].(ops.Read)}, s.chain[1])
		s.expectAfter(time.Minute, "c", "d")
	})
}

func TestAFileThatHasGoneBackFailsTheRun(t *testing.T) {
	for name, text := range map[string]string{"shorter": numbered(0, 300), "changed": numbered(0, 300) + numbered(1000, 1200)} {
		t.Run(name, func(t *testing.T) {
			inScene(t, func(s *scene) {
				s.add("app.log", numbered(0, 400))
				s.follow("app.log")
				s.expectNumbers(time.Second, 0, 400)
				s.stop()
				must(s.T, os.WriteFile("app.log", []byte(text), 0o666))
				s.start()
				s.expectFailure("app.log starts as it did", "400 lines")
				must(s.T, os.WriteFile("app.log", []byte(numbered(0, 401)), 0o666))
				s.start()
				s.expectNumbers(time.Minute, 400, 401)
			})
		})
	}
}

func TestTheRestIsReadFromAnArchive(t *testing.T) {
	for name, rotate := range map[string]func(*scene){
		"renamed": func(s *scene) { s.rename("app.log", "app.log.1") },
		"copied": func(s *scene) {
			s.copy("app.log", "app.log.1")
			s.truncate("app.log")
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachWay(t, func(s *scene, change func(func())) {
				change(func() {
					s.add("app.log", numbered(0, 3000))
					rotate(s)
					s.compress("app.log.1")
				})
				s.expectNumbers(time.Minute, 0, 3000)
				change(func() {
					s.rename("app.log.1.gz", "app.log.2.gz")
					s.add("app.log", "c\n")
				})
				s.expect("c")
			})
		})
	}
}

func TestSeveralRotationsWhileDownLoseNothing(t *testing.T) {
	for _, names := range [][3]string{
		{"app.log.3.gz", "app.log.2.gz", "app.log.1.gz"}, {"app.log.3.gz", "app.log.2.gz", "app.log.1"}, {"app.log.3", "app.log.2", "app.log.1"},
		{"app-20260104.log.gz", "app-20260105.log.gz", "app-20260106.log"},
	} {
		for _, read := range []int{0, 100} {
			t.Run(fmt.Sprint(names, read), func(t *testing.T) {
				inScene(t, func(s *scene) {
					rotate := func(name string, hours time.Duration) {
						s.age("app.log", hours)
						plain, packed := strings.CutSuffix(name, ".gz")
						if s.rename("app.log", plain); packed {
							s.compress(plain)
						}
					}
					s.add("app.log", "before\n")
					rotate(names[0], -1)
					s.add("app.log", numbered(0, read))
					s.follow("app.log")
					s.expectNumbers(time.Second, 0, read)
					s.stop()
					s.add("app.log", numbered(read, 200))
					rotate(names[1], 1)
					s.add("app.log", numbered(200, 300))
					rotate(names[2], 2)
					s.add("app.log", numbered(300, 400))
					s.add("app-2.log", "another\n")
					s.age("app-2.log", 3)
					s.start()
					s.expectNumbers(time.Minute, read, 400)
					s.stop()
					s.start()
					s.expectAfter(time.Minute)
				})
			})
		}
	}
}

func TestAStrangerWithTheIdentityOfAnUnreadFileIsLeftAlone(t *testing.T) {
	inScene(t, func(s *scene) {
		s.add("app.log", "")
		s.follow("app.log")
		s.expectAfter(time.Second)
		s.stop()
		s.add("app.log.1", "a\n")
		s.age("app.log.1", 1)
		s.rename("app.log", "app-2.log") // as when a deleted file's number is used again
		s.add("app-2.log", "another\n")
		s.add("app.log", "b\n")
		s.start()
		s.expectAfter(time.Minute, "a", "b")
	})
}

func TestDailyFilesThatAreCompressedWhileDownAreRead(t *testing.T) {
	inScene(t, func(s *scene) {
		s.add("mon.log", "before\n")
		s.compress("mon.log")
		s.add("tue.log", "a\n")
		s.follow("*.log")
		s.expect("a")
		s.stop()
		s.add("tue.log", "b\n")
		s.add("wed.log", "c\n")
		s.compress("tue.log")
		s.compress("wed.log")
		s.start()
		s.expect("b", "c")
		s.add("thu.log", "d\n")
		s.expect("d")
		s.compress("thu.log")
		s.add("fri.log", "e\n")
		s.compress("fri.log")
		s.expectAfter(time.Minute, "e")
	})
}

func TestACopyThatLacksTheLastLinesIsNotReadAgain(t *testing.T) {
	for _, lines := range []int{1, 200} {
		for _, packed := range []bool{false, true} {
			inScene(t, func(s *scene) {
				s.add("app.log", numbered(0, lines))
				s.follow("app.log")
				s.expectNumbers(time.Second, 0, lines)
				s.copy("app.log", "app.log.1")
				s.age("app.log.1", 1)
				s.add("app.log", "a\n")
				s.expect("a")
				if s.truncate("app.log"); packed {
					s.compress("app.log.1")
				}
				s.add("app.log", "b\n")
				s.expectAfter(time.Minute, "b")
			})
		}
	}
}

func TestAnArchiveThatCannotBeReadIsNamed(t *testing.T) {
	for name, spoil := range map[string]func(*scene){
		"app.log.1.xz": func(s *scene) { s.rename("app.log.1.gz", "app.log.1.xz") },
		"app.log.1.gz": func(s *scene) { must(s.T, os.Truncate("app.log.1.gz", int64(len(s.text("app.log.1.gz"))/2))) },
	} {
		inScene(t, func(s *scene) {
			s.add("app.log", numbered(0, 20_000))
			s.follow("app.log")
			s.expectNumbers(time.Second, 0, 20_000)
			s.stop()
			s.remove("app.log")
			s.add("app.log", "")
			s.add("app.log.1", numbered(0, 30_000))
			s.compress("app.log.1")
			spoil(s)
			s.start()
			s.expectFailure(name)
			s.add("app.log.1", numbered(0, 30_000))
			s.start()
			s.expectNumbers(time.Minute, 20_000, 30_000)
		})
	}
}

func TestLinesThatAreDestroyedUnreadFailTheRun(t *testing.T) {
	inScene(t, func(s *scene) {
		read := ops.Read{Path: "app.log", Follow: true, Format: "lines"}
		s.config.Parallelism, s.config.BatchSize = 1, 1
		s.add("app.log", numbered(0, 100))
		s.run(rationed{read, 1}, ops.Write{Path: "-", Format: "lines"})
		s.expectNumbers(time.Second, 0, 4)
		s.stop()
		must(s.T, os.WriteFile("app.log", []byte("a\n"), 0o666))
		s.follow("app.log")
		s.expectFailure("app.log has gone or was overwritten", "from line 5", "allow_gaps")
		s.expect("a")
		read.AllowGaps = true
		s.chain[0] = read
		s.start()
		s.add("app.log", "b\n")
		s.expectAfter(time.Minute, "b")
	})
}

func TestATruncatedFileKeepsItsHeader(t *testing.T) {
	for _, declared := range []bool{false, true} {
		inScene(t, func(s *scene) {
			read := ops.Read{Path: "a.csv", Follow: true}
			if declared {
				read.Schema = schema(s.T, "n: int, note: string")
			}
			s.add("a.csv", "n;note\n1;x\n")
			s.run(read, ops.Write{Path: "-"})
			s.expect(`{"n":1,"note":"x"}`)
			s.truncate("a.csv")
			s.expectAfter(time.Minute)
			s.add("a.csv", "2;y\n")
			s.expect(`{"n":2,"note":"y"}`)
			s.stop()
			s.add("a.csv", "3;z\nfour;z\n")
			s.start()
			s.expect(`{"n":3,"note":"z"}`)
			s.stop().ExpectRejects(s.T, "decode|a.csv:3||four;z")
			s.truncate("a.csv")
			s.add("a.csv", "note,n\nw,5\n")
			s.start()
			s.expect(`{"n":5,"note":"w"}`)
			s.rename("a.csv", "a.csv.1")
			s.add("a.csv", "v,6\n")
			s.expect(`{"n":6,"note":"v"}`)
			s.stop()
		})
	}
}

func TestARowOfTextIsNotTakenForANewHeader(t *testing.T) {
	inScene(t, func(s *scene) {
		s.add("a.csv", "name,city\n")
		s.run(ops.Read{Path: "a.csv", Follow: true, Schema: schema(s.T, "name: string, city: string")}, ops.Write{Path: "-"})
		s.expectAfter(time.Minute)
		s.truncate("a.csv")
		s.expect()
		s.add("a.csv", "ann,rome\nbo,oslo\n")
		s.expectAfter(time.Minute, `{"name":"ann","city":"rome"}`, `{"name":"bo","city":"oslo"}`)
	})
}

func TestTheHoleOfAWriterThatDoesNotAppendIsPassedOver(t *testing.T) {
	eachWay(t, func(s *scene, change func(func())) {
		change(func() {
			s.truncate("app.log")
			s.add("app.log", strings.Repeat("\x00", 100_000)+"c\n")
		})
		s.expect("c")
		change(func() { s.add("app.log", "d\n") })
		s.expect("d")
	})
}

func TestAFollowedPatternTakesItsFoldersAsTheyAreAndPassesOverBookkeeping(t *testing.T) {
	inScene(t, func(s *scene) {
		must(s.T, os.Mkdir("logs[1]", 0o700))
		s.add("logs[1]/a.log", "one\n")
		s.add("logs[1]/_committed_1", "noise\n")
		s.follow("logs[1]/*")
		s.expect("one")
		s.add("logs[1]/_SUCCESS", "noise\n")
		s.add("logs[1]/b.log", "two\n")
		s.expect("two")
	})
}

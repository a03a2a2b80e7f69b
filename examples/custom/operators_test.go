package main

import (
	"bufio"
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir/operator"
	ot "github.com/weirstream/weir/operator/operatortest"
)

var readings = []ot.Input{{Schema: "sensor: string, celsius: float"}}

func TestDeadband(t *testing.T) {
	ot.Example{
		Operator: Deadband{By: "sensor", Of: "celsius", Width: 1},
		Inputs:   readings,
		Script: []ot.Step{
			ot.Rows(`{"sensor":"a","celsius":0}`, `{"sensor":"b","celsius":0.5}`, `{"sensor":"a","celsius":1}`),
			ot.Expect(`{"sensor":"a","celsius":0}`, `{"sensor":"b","celsius":0.5}`),
			ot.Rows(`{"sensor":"a","celsius":1.5}`, `{"sensor":"a"}`, `{"sensor":"b","celsius":1.5}`),
			ot.Expect(`{"sensor":"a","celsius":1.5}`),
		},
	}.Run(t)
	ot.ExpectMistakes(t, Deadband{By: "censor", Of: "sensor"}, readings, `did you mean "sensor"?`, `column "sensor" is string`)
}

func TestSpool(t *testing.T) {
	var folder string
	arrive := func(name, text string) ot.Step {
		return ot.Do(func() error { return os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600) })
	}
	ot.Example{
		Build: func(t *testing.T) operator.Operator {
			folder = t.TempDir()
			return Spool{Folder: folder, Every: time.Minute, Last: "3"}
		},
		Script: []ot.Step{
			arrive("1", "a\nb\n"), ot.Advance(time.Minute), ot.Expect(`{"line":"a"}`, `{"line":"b"}`),
			ot.Advance(time.Hour), ot.ExpectNothing(),
			arrive("3", "c"), ot.Advance(time.Minute), ot.Expect(`{"line":"c"}`), ot.ExpectFinished(),
		},
	}.Run(t)
}

func TestALineSurvivesAnInterruption(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := net.Pipe()
		go func() {
			_, _ = io.WriteString(server, "first ha")
			time.Sleep(time.Minute)
			_, _ = io.WriteString(server, "lf\nsecond\nthi")
		}()
		reader := &lineReader{conn: client, text: bufio.NewReader(client)}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if lines, _, err := reader.next(ctx); len(lines) > 0 || err == nil {
			t.Fatalf("the interrupted read gave %v, %v", lines, err)
		}
		if lines, _, err := reader.next(t.Context()); !slices.Equal(lines, []Line{{"first half"}, {"second"}}) || err != nil {
			t.Errorf("the next read gave %v, %v", lines, err)
		}
	})
}

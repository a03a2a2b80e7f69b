//go:build linux

package main

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Tables are printed a row at a time, since each row takes seconds.

func section(title, text string) { fmt.Printf("\n## %s\n\n%s\n\n", title, text) }

func heading(columns ...string) {
	row(columns...)
	fmt.Println("|---" + strings.Repeat("|--:", len(columns)-1) + "|")
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func fixed(value float64, decimals int) string { return strconv.FormatFloat(value, 'f', decimals, 64) }

// grouped writes a count with commas between its thousands.
func grouped(count int) string { return humanize.Comma(int64(count)) }

func (o options) rounds() string { return english.Plural(o.runs, "run", "") }

func hardware() string {
	model := runtime.GOARCH
	if name := procField("/proc/cpuinfo", "model name"); name != "" {
		model = name
	}
	kilobytes, _ := strconv.ParseFloat(strings.TrimSuffix(procField("/proc/meminfo", "MemTotal"), " kB"), 64)
	return fmt.Sprintf("Measured on %d cores of %s, with %.0f GiB of memory, Linux and %s.", runtime.NumCPU(), model, kilobytes/(1<<20), runtime.Version())
}

// procField returns a value from a file of "name: value" lines, or "" if there is none.
func procField(path, name string) string {
	text, _ := os.ReadFile(path)
	if match := regexp.MustCompile(`(?m)^` + name + `\s*:\s*(.*)$`).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

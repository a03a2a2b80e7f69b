package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/dustin/go-humanize/english"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/admin"
	"github.com/weirstream/weir/internal/terminal"
)

const barWidth = 20

// progressLine is ASCII, so that its length is its width. What matters most comes
// first, since a narrow terminal cuts it.
func progressLine(status weir.Status) string {
	if admin.IsStandby(status) {
		return status.Elapsed.Truncate(time.Second).String() + "  standing by"
	}
	var bar string
	if status.Progress >= 0 {
		done := min(status.Progress, 1)
		bar = fmt.Sprintf("%3d%% [%-*s] ", int(done*100), barWidth, strings.Repeat("=", int(done*barWidth)))
	}
	line := fmt.Sprintf("%s%s  %s read, %s written",
		bar, status.Elapsed.Truncate(time.Second), humanize.Comma(status.Read), humanize.Comma(status.Written))
	if status.Rejected > 0 {
		line += ", " + humanize.Comma(status.Rejected) + " rejected"
	}
	return line
}

func summary(status weir.Status) string {
	text := fmt.Sprintf("%s read, %s written, %s rejected",
		english.Plural(int(status.Read), "row", ""), humanize.Comma(status.Written), humanize.Comma(status.Rejected))
	if status.Dropped > 0 {
		text += ", " + humanize.Comma(status.Dropped) + " dropped"
	}
	var duplicates int64
	for _, op := range status.Operators {
		duplicates += op.Counters["duplicates"]
	}
	if duplicates > 0 {
		text += ", " + humanize.Comma(duplicates) + " left out as duplicates"
	}
	text += " in " + max(status.Elapsed.Round(time.Millisecond), time.Millisecond).String()
	if status.Rejected > 0 {
		text += fmt.Sprintf("\nRejected rows are in %s. The first:\n  %s", terminal.Line(status.RejectsFile), terminal.Line(status.FirstReject))
	}
	return text
}

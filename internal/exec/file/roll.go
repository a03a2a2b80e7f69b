package file

import (
	"cmp"
	"errors"
	"time"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/file/output"
)

const (
	defaultRollSize  = 128 << 20
	defaultRollAfter = time.Minute
)

// Compression names how rolling files are compressed.
type Compression string

// Choices lists the compressions, for package setting.
func (Compression) Choices() []string { return []string{"gzip", "zstd"} }

func (c Compression) extension() string {
	return map[Compression]string{"gzip": ".gz", "zstd": ".zst"}[c]
}

// checkRolling reports mistakes in the settings that are for a folder.
func (w Write) checkRolling(tc *operator.Typecheck, to target) {
	check := func(setting string, isSet, negative bool) {
		if isSet && to.kind != toFolder {
			tc.Report(setting, errors.New("it is for rolling files; end the path with a / to name their folder"))
		} else if negative {
			tc.Report(setting, errors.New("it cannot be negative"))
		}
	}
	check("roll_size", w.RollSize != 0, w.RollSize < 0)
	check("roll_after", w.RollAfter != 0, w.RollAfter < 0)
	check("partition_by", len(w.PartitionBy) > 0, false)
	check("compression", w.Compression != "" && !isColumnar(cmp.Or(string(w.Format), FormatOf(to.path))), false)
	tc.Report("compression", checkChoice("compression", string(w.Compression), w.Compression.Choices()))
}

func (w Write) roll(formatName string, endless bool) output.Roll {
	roll := output.Roll{Size: cmp.Or(int64(w.RollSize), defaultRollSize), Age: w.RollAfter, Endless: endless}
	if endless {
		roll.Age = cmp.Or(roll.Age, defaultRollAfter)
	}
	if formatName == Lines {
		formatName = "log"
	}
	if roll.Extension = "." + formatName; !isColumnar(formatName) {
		roll.Extension += w.Compression.extension()
	}
	return roll
}

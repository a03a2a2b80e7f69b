package file

import (
	"fmt"
	"slices"
	"strings"
)

// tableLog is where a table format lists the files that make up a table. The table's folder
// also has those that were replaced, and rows that were deleted.
type tableLog struct{ format, folder, suffix string }

var tableLogs = []tableLog{
	{"Delta Lake", "_delta_log/", ""},
	{"Iceberg", "metadata/", ".metadata.json"},
	{"Iceberg", "metadata/", ".metadata.json.gz"},
	{"Hudi", ".hoodie/", ""},
}

// parentOf takes and returns a folder with a slash at its end. That of the topmost is "".
func parentOf(folder string) string {
	return folder[:strings.LastIndexByte(strings.TrimSuffix(folder, "/"), '/')+1]
}

// abovePartitions returns the nearest folder around a path that is not named key=value.
func abovePartitions(path string) string {
	folder := path[:strings.LastIndexByte(path, '/')+1]
	for isPartition(folder[len(parentOf(folder)):]) {
		folder = parentOf(folder)
	}
	return folder
}

// checkNoTable refuses the Parquet files of a table, and its folder. It is given the files that
// were found in a folder, and a way to list the files of any other.
func checkNoTable(folder string, found []string, list func(folder string) []string) error {
	roots := map[string]bool{}
	for _, path := range found {
		if FormatOf(path) == Parquet {
			root := abovePartitions(path)
			roots[root], roots[parentOf(root)] = true, true
		}
	}
	if len(roots) > 0 || len(found) == 0 {
		roots[abovePartitions(folder)] = true
	}
	for root := range roots {
		for _, log := range tableLogs {
			if slices.ContainsFunc(list(root+log.folder), func(name string) bool { return strings.HasSuffix(name, log.suffix) }) {
				return &tableError{root, log.format}
			}
		}
	}
	return nil
}

type tableError struct{ root, format string }

func (e *tableError) Error() string {
	return fmt.Sprintf("%s is a table of %s, whose files also hold rows that were replaced or deleted; "+
		"export it to plain Parquet with a program that reads its log, or name one file", e.root, e.format)
}

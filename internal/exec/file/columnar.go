package file

import (
	"fmt"

	"github.com/weirstream/weir/internal/exec/file/fileio"
	"github.com/weirstream/weir/internal/format/columnar"
)

// The formats that are read and written by column. They come with [Plugins].
const (
	Parquet = "parquet"
	Arrow   = "arrow"
)

// ColumnarFormats are the formats that are read and written by column.
type ColumnarFormats struct {
	Parquet, Arrow columnar.Format
}

func isColumnar(name string) bool { return name == Parquet || name == Arrow }

// Find returns the format [Parquet] or [Arrow], if the program links it.
func (all ColumnarFormats) Find(name string) (columnar.Format, error) {
	found := all.Parquet
	if name == Arrow {
		found = all.Arrow
	}
	if found == nil {
		return nil, fmt.Errorf("this program does not link the format %s; take Registry or Plugins from package github.com/weirstream/weir/ops/all", name)
	}
	return found, nil
}

func checkNotArchived(path, name string) error {
	if fileio.IsArchive(path) {
		return fmt.Errorf("%s: a file of the format %s has its compression inside, and cannot be under %s", path, name, fileio.Extension(path))
	}
	return nil
}

package file

import (
	"errors"
	"fmt"
	"io"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/columnar"
	"github.com/weirstream/weir/internal/format/message"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/file/output"
)

// newSpool is newEncoder for a format that is not text.
func (w Write) newSpool(tc *operator.Typecheck, to target, name string, dialect dialect) format.Encoder {
	if dialect.refuse(tc, name); w.Excel {
		tc.Report("excel", fmt.Errorf("it is for csv and tsv, but the format is %s", name))
	}
	f, err := w.Plugins.binary(name, schemaSettings{w.SchemaFile, w.Message})
	if growing, ok := f.(message.Growing); ok {
		write, err := growing.RecordWriter(tc.Inputs[0].Schema)
		tc.Report("format", err)
		return recordEncoder{write}
	}
	if tc.Report("path", errors.Join(err, checkSealable(to, name))) {
		return nil
	}
	spool, err := columnar.NewSpool(f, tc.Inputs[0].Schema, string(w.Compression))
	if tc.Report("format", err) {
		return nil
	}
	return spool
}

// sealOf returns the seal of a rolling file that was begun in any format and schema, or nil for text.
func (w Write) sealOf(path string) output.Seal {
	name := FormatOf(path)
	if !isColumnar(name) {
		return nil
	}
	return func(file io.Writer, spooled io.Reader, room int) error {
		f, err := w.Plugins.Columnar(name)
		if err != nil {
			return err
		}
		return columnar.SealAny(f, string(w.Compression), file, spooled, room)
	}
}

// checkSealable refuses a target that takes rows as they come.
func checkSealable(to target, name string) error {
	switch to.kind {
	case toWholeFile:
		return checkNotArchived(to.path, name)
	case toFolder:
		return nil
	case toGrowingFile:
		return fmt.Errorf("a file of the format %s cannot grow, and this stream is endless; "+
			"for rolling files, name a folder with a / at the end, and set format: %[1]s", name)
	default:
		return fmt.Errorf("the format %s is written to a file or a folder, and not to %s", name, to.path)
	}
}

package file

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/exec/file/fileio"
	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/source"
)

// files is an input of one or more regular files, in name order.
type files []storedFile

type storedFile struct {
	path string
	size int64 // on disk, at the time of the check

	object *remoteObject // nil for a local file
}

// handle is an open file.
type handle interface {
	io.ReadSeekCloser
	io.ReaderAt
}

func (f storedFile) open() (handle, error) {
	if f.object != nil {
		return f.object.open(), nil
	}
	return os.Open(f.path)
}

func (all files) size() (total int64) {
	for _, f := range all {
		total += f.size
	}
	return total
}

func (all files) paths() []string {
	paths := make([]string, len(all))
	for i, stored := range all {
		paths[i] = stored.path
	}
	return paths
}

func (all files) formatName() (string, error) {
	first, name := all[0].path, FormatOf(unrotated(all[0].path))
	for _, f := range all[1:] {
		if FormatOf(unrotated(f.path)) != name {
			return "", fmt.Errorf("%s and %s seem to be in different formats; narrow the path with a glob, or set format", first, f.path)
		}
	}
	return name, nil
}

func (all files) start() (name string, text []byte, err error) {
	const enough = 4 << 10
	for _, f := range all {
		opened, err := openFile(f)
		if err == nil {
			text, err = io.ReadAll(io.LimitReader(opened, enough))
			opened.close()
		}
		if err != nil || len(text) > 0 {
			return f.path, text, fileio.Named(f.path, err)
		}
	}
	return all[0].path, nil, nil
}

func (all files) plan(rules *source.Rules) operator.Plan {
	plan := rules.Plan(source.Stored)
	plan.Source.ManySplits, plan.ReadsFiles = len(all) > 1, all.paths()
	plan.Source.Extends = func(saved string, splits []string) bool {
		return len(splits) > 0 && !strings.HasSuffix(saved, followedSuffix) && isSubset(splits, all.paths())
	}
	return plan
}

func isSubset(paths, of []string) bool {
	present := slices.Sorted(slices.Values(of))
	return !slices.ContainsFunc(paths, func(path string) bool {
		_, found := slices.BinarySearch(present, path)
		return !found
	})
}

// openedFile reads a file's text, and knows how far it has come.
type openedFile struct {
	file       handle
	compressed bool
	disk       fileio.Meter // the file's bytes
	text       fileio.Meter // the same, decompressed
}

func openFile(stored storedFile) (*openedFile, error) {
	file, err := stored.open()
	if err != nil {
		return nil, err
	}
	f := &openedFile{file: file, compressed: fileio.IsArchive(stored.path), disk: fileio.Meter{Reader: file}}
	if f.text.Reader, err = fileio.Decompress(stored.path, &f.disk); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *openedFile) Read(p []byte) (int, error) { return f.text.Read(p) }

// Seek fails in a compressed file, which tells a chunker to read its way forward.
func (f *openedFile) Seek(offset int64, whence int) (int64, error) {
	if f.compressed {
		return 0, errors.ErrUnsupported
	}
	at, err := f.file.Seek(offset, whence)
	if err == nil {
		f.disk.Offset, f.text.Offset = at, at
	}
	return at, err
}

// endsAt reports whether the text is known to end with this chunk.
func (f *openedFile) endsAt(chunk format.Chunk) bool {
	return f.text.Ended && !chunk.Header.Rewritten && f.text.Offset == chunk.End.Offset
}

// close cannot lose anything, as the file was only read.
func (f *openedFile) close() { _ = f.file.Close() }

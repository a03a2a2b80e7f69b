package file

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/weirstream/weir/internal/exec/file/fileio"
	"github.com/weirstream/weir/internal/exec/file/follow"
	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/jsonl"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/source"
)

// followed is an input of files that are read as they grow, and as they appear.
type followed struct {
	path      string
	allowGaps bool
	// files are those that have a whole line at the time of the check. There may be none.
	files
	names []string // of all files at that time
	array string   // one of them that has no whole line, and starts as a JSON array does
}

// unfollowable has the extensions of files that follow never reads.
var unfollowable = []string{".bz2", ".xz", ".lz4", ".zip", ".parquet", ".arrow", ".arrows", ".feather", ".ipc", ".avro", ".protobuf", ".pb"}

func isUnfollowable(path string) bool { return slices.Contains(unfollowable, fileio.Extension(path)) }

func isNotPlain(path string) bool { return fileio.IsArchive(path) || isUnfollowable(path) }

func cannotFollow(what string) error {
	return fmt.Errorf("follow is for local files of plain text, but %s; leave follow out", what)
}

// findFollowed looks into no file for a read that resumes, since rotation may have left any
// without its header.
func (r Read) findFollowed(resumes bool) (input, error) {
	path := r.Path
	switch info, err := os.Stat(path); {
	case path == "":
		return nil, errNoPath
	case fileio.IsURL(path):
		return nil, cannotFollow(path + " is a URL")
	case isStdin(path), err == nil && !info.IsDir() && !info.Mode().IsRegular():
		return nil, cannotFollow(path + " is a pipe, whose rows flow as they arrive in any case")
	case isNotPlain(path):
		return nil, cannotFollow(path + " is compressed or columnar")
	}
	matches, err := follow.Match(path)
	if err != nil {
		return nil, err
	}
	in := followed{path: path, allowGaps: r.AllowGaps}
	matches = slices.DeleteFunc(matches, in.isBookkeeping)
	in.names = slices.DeleteFunc(slices.Clone(matches), isNotPlain)
	if resumes && len(in.names) == 0 {
		in.names = slices.DeleteFunc(matches, isUnfollowable)
	}
	if resumes {
		return in, nil
	}
	if len(in.names) == 0 && len(matches) > 0 {
		return nil, cannotFollow(matches[0] + " is compressed or columnar")
	}
	for _, name := range in.names {
		if err := in.add(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fileio.Named(name, err)
		}
	}
	return in, nil
}

func (in followed) isBookkeeping(path string) bool {
	return hiddenFrom(filepath.ToSlash(in.path), filepath.Base(path))
}

func (in followed) passesOver(path string) bool {
	return isUnfollowable(path) || in.isBookkeeping(path)
}

// add takes in a file, if it is a regular one with a whole line.
func (in *followed) add(path string) error {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	line, err := bufio.NewReader(file).ReadSlice('\n')
	if err == nil || errors.Is(err, bufio.ErrBufferFull) {
		in.files, err = append(in.files, storedFile{path: path, size: info.Size()}), nil
	} else if errors.Is(err, io.EOF) {
		if err = nil; jsonl.StartsArray(line) {
			in.array = path
		}
	}
	return errors.Join(err, file.Close())
}

func (in followed) paths() []string { return in.names }

// formatName passes over names that tell nothing, as those of rotated files do.
func (in followed) formatName() (string, error) {
	var telling files
	for _, path := range append(slices.Clone(in.names), in.path) {
		if FormatOf(path) != "" {
			telling = append(telling, storedFile{path: path})
		}
	}
	if len(telling) == 0 {
		return "", nil
	}
	return telling.formatName()
}

func (in followed) start() (name string, text []byte, err error) {
	if len(in.files) == 0 {
		return "", nil, fmt.Errorf("%s has no lines yet to tell the format by; set format", in.path)
	}
	return in.files.start()
}

// sample leaves out a last line that is still being written.
func (in followed) sample(f namedFormat, headersOnly bool, visit func(format.Chunk) error) error {
	switch {
	case in.array != "" && f.name == JSONL:
		return fileio.Named(in.array, follow.ErrRewritten)
	case len(in.files) > 0:
		return in.files.sample(f, headersOnly, func(chunk format.Chunk) error {
			if !chunk.Oversize {
				chunk.Data = chunk.Data[:bytes.LastIndexByte(chunk.Data, '\n')+1]
			}
			return visit(chunk)
		})
	case headersOnly:
		return nil
	default:
		return fmt.Errorf("%s has no lines yet to infer the columns from; declare them in schema", in.path)
	}
}

func (in followed) plan(rules *source.Rules) operator.Plan {
	plan := rules.Plan(source.Endless)
	plan.Source.Replays, plan.Source.ManySplits, plan.ReadsFiles = true, true, []string{in.path}
	plan.Watches, plan.Source.Confirms = in.watches, true
	plan.Provided = []string{"its files are only added to, and none is deleted or overwritten before a checkpoint has its last line"}
	plan.Source.Input, plan.Source.Extends = in.path+followedSuffix, in.extends
	return plan
}

// followedSuffix tells its positions from those of a read that does not follow.
const followedSuffix = " (followed)"

// extends reports whether the files of an earlier path are all among its own, under the same names.
func (in followed) extends(saved string, _ []string) bool {
	path, ok := strings.CutSuffix(saved, followedSuffix)
	before, beforeErr := follow.Match(path)
	now, nowErr := follow.Match(in.path)
	before = slices.DeleteFunc(before, followed{path: path}.passesOver)
	return ok && errors.Join(beforeErr, nowErr) == nil && len(before) > 0 && isSubset(before, now)
}

func (in followed) watches(path string) bool {
	whole, _ := filepath.Abs(in.path)
	path, _ = filepath.Abs(path)
	folder, pattern := fileio.SplitPattern(whole)
	below, _ := strings.CutPrefix(filepath.ToSlash(path), folder)
	matches, _ := doublestar.Match(pattern, below)
	if !matches {
		matches, _ = doublestar.Match(pattern, fileio.PlainName(below))
	}
	return (matches || filepath.Dir(path) == whole) && !in.passesOver(path)
}

func (in followed) newScanner(c operator.Context, f format.Format, byTime bool) (scanner, error) {
	return operator.Shared(c, func() (*follow.Follower, error) {
		return follow.New(c, follow.Options{
			Path: in.path, Format: f, ChunkSize: chunkSize(c), ByTime: byTime, AllowGaps: in.allowGaps,
			PassOver: in.passesOver,
		})
	})
}

package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/weirstream/weir/ops/file/output"
	"github.com/weirstream/weir/storage"
)

// findObjects resolves a URL. A key that exists is taken as it is, whatever its characters.
func (r Remotes) findObjects(url string) (files, error) {
	at, err := r.locate(url)
	if err != nil {
		return nil, err
	}
	isGlob := strings.ContainsAny(at.Key, wildcards)
	if isPrefix(at.Key) {
		return objectsInFolder(at)
	}
	object, err := at.Bucket.Stat(context.Background(), at.Key)
	switch {
	case err == nil:
		return files{storedObject(at, object)}, nil
	case isGlob && !errors.Is(err, storage.ErrUnavailable):
		return objectsOfGlob(at)
	case errors.Is(err, fs.ErrNotExist):
		return nil, noSuchObject(at)
	default:
		return nil, output.Named(at.String(), output.MarkPassing(err))
	}
}

func storedObject(in output.Location, object storage.Object) storedFile {
	return storedFile{path: in.Root + object.Key, size: object.Size, object: &remoteObject{in.Bucket, object}}
}

// listObjects returns those under the prefix whose keys are wanted, in name order.
func listObjects(in output.Location, prefix string, deep bool, wanted func(key string) bool) (found files, err error) {
	err = in.Bucket.List(context.Background(), prefix, deep, func(object storage.Object) {
		if wanted(object.Key) {
			found = append(found, storedObject(in, object))
		}
	})
	if err != nil {
		return nil, output.Named(in.String(), output.MarkPassing(err))
	}
	slices.SortFunc(found, func(a, b storedFile) int { return strings.Compare(a.path, b.path) })
	return found, nil
}

func objectsInFolder(folder output.Location) (files, error) {
	found, err := listObjects(folder, folder.Key, false, func(key string) bool { return !strings.HasPrefix(key, folder.Key+".") })
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("the prefix %s holds no objects; to read those further down, write %[1]s**", folder)
	}
	return found, err
}

func objectsOfGlob(pattern output.Location) (files, error) {
	if !doublestar.ValidatePattern(pattern.Key) {
		return nil, fmt.Errorf("%s: %w", pattern, doublestar.ErrBadPattern)
	}
	fixed := strings.IndexAny(pattern.Key, wildcards+`\`)
	deep := strings.Contains(pattern.Key[fixed:], "/") || strings.Contains(pattern.Key, "**")
	found, err := listObjects(pattern, pattern.Key[:fixed], deep, func(key string) bool {
		return doublestar.MatchUnvalidated(pattern.Key, key) && !hiddenFrom(pattern.Key, key)
	})
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("no object matches %s", pattern)
	}
	return found, err
}

// hiddenFrom reports whether the key has a part that starts with a dot which the pattern does not spell out.
func hiddenFrom(pattern, key string) bool {
	for part := range strings.SplitSeq(key, "/") {
		spellsOut := func(want string) bool { return strings.HasPrefix(want, ".") && doublestar.MatchUnvalidated(want, part) }
		if strings.HasPrefix(part, ".") && !slices.ContainsFunc(strings.Split(pattern, "/"), spellsOut) {
			return true
		}
	}
	return false
}

// noSuchObject lists, since the answer to a Stat does not tell a missing bucket from a missing key.
func noSuchObject(at output.Location) error {
	below, err := listObjects(at, at.Key+"/", false, func(string) bool { return true })
	switch {
	case err != nil:
		return err
	case len(below) > 0:
		return fmt.Errorf("%s is a prefix; to read its objects, write %[1]s/", at)
	default:
		return output.Named(at.String(), fs.ErrNotExist)
	}
}

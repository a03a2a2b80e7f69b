package follow

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// A tail that has read nothing may have the identity that a later file is given. If it took
// that file, it would repeat the lines of the tail whose file that one replaces.
func TestAFileThatCameAfterTheListingIsNotTakenOnItsIdentityAlone(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	never := func(string) bool { return false }
	path := filepath.Join(t.TempDir(), "app.log")
	options := Options{Path: path, PassOver: never}
	check(os.WriteFile(path, []byte("1\n"), 0o666))
	before, err := list(options)
	check(err)

	check(os.WriteFile(path+".new", []byte("1\n2\n"), 0o666))
	check(os.Rename(path+".new", path))
	replacement, err := look(path)
	check(err)
	unread := newTail(replacement, nil)
	if found, err := before.locate(unread); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the earlier listing gives %v, %v", found, err)
	}

	after, err := list(options)
	check(err)
	if found, err := after.locate(unread); err != nil || found != replacement {
		t.Errorf("the later listing gives %v, %v", found, err)
	}
}

//go:build unix

package admin

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestUnsafeFoldersAreRefused(t *testing.T) {
	root := shortTempDir(t)
	at := func(name string) string { return filepath.Join(root, name) }
	succeed(t, os.Symlink(root, at("link")))
	succeed(t, os.Mkdir(at("open"), 0o700))
	succeed(t, os.Chmod(at("open"), 0o755))
	cases := map[string]string{at("link"): "is a link", at("link") + "/": "is a link", at("open"): "open to other users"}
	if succeed(t, os.Mkdir(at("foreign"), 0o700)); os.Chown(at("foreign"), os.Geteuid()+1, -1) == nil { // only root can
		cases[at("foreign")] = "belongs to another user"
	}
	for folder, want := range cases {
		t.Setenv(FolderVariable, folder)
		_, err := Listen("p")
		failWith(t, err, want)
		_, err = List(t.Context())
		failWith(t, err, want)
	}
	t.Setenv(FolderVariable, at(strings.Repeat("x", maxPathLength)))
	_, err := Listen("p")
	failWith(t, err, "too long")
}

func TestRunsAreFoundInEitherUsualFolder(t *testing.T) {
	runtime, temporary := shortTempDir(t), shortTempDir(t)
	t.Setenv(FolderVariable, "")
	t.Setenv("TMPDIR", temporary)
	t.Setenv("XDG_RUNTIME_DIR", filepath.Join(runtime, "gone"))
	listen(t, "fallen-back")
	t.Setenv("XDG_RUNTIME_DIR", runtime)
	listen(t, "usual")
	for name, folder := range map[string]string{"usual": runtime, "fallen-back": temporary} {
		client, err := Find(t.Context(), name)
		succeed(t, err)
		info, err := os.Stat(filepath.Dir(client.path))
		succeed(t, err)
		if !strings.HasPrefix(client.path, folder) || info.Mode().Perm() != 0o700 {
			t.Errorf("%s is at %s, in a folder of mode %v", name, client.path, info.Mode())
		}
	}
}

package studio_test

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

type stored struct{ Text, Version string }

func TestOnlyThePageMayCall(t *testing.T) {
	t.Parallel()
	s := newFolder(t, "p.yaml", numbers).studio("p.yaml")
	if !strings.HasPrefix(s.url, "http://127.0.0.1:") {
		t.Errorf("it listens at %s", s.url)
	}
	edited := object{"text": "", "version": call[stored](s, "file", nil).Version}
	for name, spoil := range map[string]func(*http.Request){
		"no token":       func(r *http.Request) { r.Header.Del("Authorization") },
		"a wrong token":  func(r *http.Request) { r.Header.Set("Authorization", "Bearer x"+s.token) },
		"another host":   func(r *http.Request) { r.Host = "studio.example" },
		"another origin": func(r *http.Request) { r.Header.Set("Origin", "http://studio.example") },
	} {
		for _, route := range []string{"GET file", "GET data", "POST begin", "POST check", "POST preview", "POST save", "POST test", "POST run", "POST stop"} {
			method, what, _ := strings.Cut(route, " ")
			request := s.request(method, "/studio/api/"+what, edited)
			spoil(request)
			if status, answer := s.send(request); !slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusMisdirectedRequest}, status) {
				t.Errorf("%s with %s: %d %s", route, name, status, answer)
			}
		}
	}
	s.want("p.yaml", numbers)
}

func TestOnlyANewPipelineFileOfTheFolderIsChosen(t *testing.T) {
	t.Parallel()
	s := newFolder(t, "taken.yaml", numbers, "a.csv", "n\n1\n").studio()
	s.refuses("save", object{"text": numbers}, "no pipeline file")
	s.refuses("test", object{"text": numbers, "stream": "large"}, "no pipeline file")
	s.refuses("begin", object{"name": "p.yaml", "data": "../a.csv"}, "no data file")
	for name, why := range map[string]string{
		"../p.yaml": "in this folder", filepath.Join(t.TempDir(), "p.yaml"): "in this folder", ".hidden.yaml": "hidden",
		"a.csv": "no pipeline file", "p.test.yaml": "no pipeline file", "taken.yaml": "there already",
	} {
		s.refuses("begin", object{"name": name}, why)
	}
}

func TestALinkIsFollowedOnlyWithinTheFolder(t *testing.T) {
	t.Parallel()
	outside, f := newFolder(t, "p.yaml", numbers, "tests.yaml", ""), newFolder(t, "real/p.yaml", numbers)
	succeed(t, os.Symlink(filepath.Join(outside.path, "p.yaml"), filepath.Join(f.path, "out.yaml")))
	succeed(t, os.Symlink(filepath.Join(outside.path, "tests.yaml"), filepath.Join(f.path, "in.test.yaml")))
	succeed(t, os.Symlink("real/p.yaml", filepath.Join(f.path, "in.yaml")))
	out, in := f.studio("out.yaml"), f.studio("in.yaml")
	out.refuses("save", object{"text": "#", "version": call[stored](out, "file", nil).Version}, "only files below")
	in.refuses("test", object{"text": numbers, "stream": "large"}, "only files below")
	outside.want("p.yaml", numbers)
	outside.want("tests.yaml", "")
	call[stored](in, "save", object{"text": "#", "version": call[stored](in, "file", nil).Version})
	f.want("real/p.yaml", "#")
}

func TestAFileThatHasChangedIsNotSavedOver(t *testing.T) {
	t.Parallel()
	s := newFolder(t).studio("p.yaml")
	s.write("p.yaml", "# made meanwhile")
	s.refuses("save", object{"text": numbers}, "another program")
	before := call[stored](s, "file", nil)
	s.write("p.yaml", "# theirs")
	s.refuses("save", object{"text": numbers, "version": before.Version}, "another program")
	s.want("p.yaml", "# theirs")
}

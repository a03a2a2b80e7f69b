// Every code block of the manual is tested, each page's in order, in a copy of testdata/files and examples.
// With no marker, a yaml block is run, or checked if it has a connector; a stream that it lacks is read from NAME.csv.
// Each paragraph of a go block must be in one tested Go file. The weir commands of an sh or console block are run,
// or parsed if they need a server or another run or never end; a console block's output is compared, with ... for any text.
// Any other block fails until the line before it is a marker, <!-- test MODE: ARGUMENT -->, as testBlock lists.
package docs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirstream/weir/admin"
)

// repository is absolute, since the tests change folder.
var repository, _ = filepath.Abs("..")

func TestSnippets(t *testing.T) {
	for _, page := range manual(t) {
		if len(page.blocks) == 0 {
			continue
		}
		t.Run(filepath.Base(page.path), func(t *testing.T) {
			enterWorkFolder(t)
			shell := &shell{folder: "."}
			for _, b := range page.blocks {
				t.Run(fmt.Sprint("line_", b.line), func(t *testing.T) { testBlock(t, shell, b) })
			}
		})
	}
}

func testBlock(t *testing.T, shell *shell, b block) {
	if b.mode != "" && b.argument == "" {
		t.Fatalf("the marker %q needs its argument or reason", b.mode)
	}
	switch b.mode {
	case "":
		testByLanguage(t, shell, b)
	case "with": // FIXTURE: testdata/FIXTURE.yaml is laid over the block, which may be the settings of its "snippet"
		runPipeline(t, complete(t, b.text, readFile(t, "docs/testdata", b.argument+".yaml")))
	case "save": // FILE: the block is that file, for the page's later commands
		shell.save(t, b.argument, b.text)
	case "in": // FILE: the block is part of that file of the repository, which has a test of its own
		if !strings.Contains(squeeze(readFile(t, b.argument)), squeeze(b.text)) {
			t.Errorf("this is not in %s:\n%s", b.argument, b.text)
		}
	case "output": // COMMANDS: the block is part of what they print, whatever their status
		if got := shell.run(t, b.argument, script{mayFail: true}); !shows(got, "...\n"+b.text+"...\n") {
			t.Errorf("got\n%s\nwant in it\n%s", got, b.text)
		}
	case "weir": // REASON: why the block's other programs are passed over
		shell.run(t, commandsOf(b), script{hasOthers: true})
	case "parse": // REASON: why even its weir commands are only parsed
		shell.run(t, commandsOf(b), script{hasOthers: true, parseOnly: true})
	case "skip": // REASON: why nothing can be tested
		t.Skip(b.argument)
	default:
		t.Fatalf("unknown marker %q", b.mode)
	}
}

func testByLanguage(t *testing.T, shell *shell, b block) {
	switch b.language {
	case "yaml":
		runPipeline(t, complete(t, b.text, "{}"))
	case "go":
		findGo(t, b.text)
	case "sh":
		shell.run(t, b.text, script{})
	case "console":
		for _, step := range transcript(b.text) {
			if got := shell.run(t, step.command, script{mayFail: step.output != ""}); !shows(got, step.output) {
				t.Errorf("%s\ngot\n%s\nwant\n%s", step.command, got, step.output)
			}
		}
	default:
		t.Fatalf("this block needs a marker; see testBlock:\n%s", b.text)
	}
}

func enterWorkFolder(t *testing.T) {
	work := t.TempDir()
	for to, from := range map[string]string{".": "docs/testdata/files", "examples": "examples", "bench/weir": "bench/weir"} {
		must(t, os.CopyFS(filepath.Join(work, to), os.DirFS(filepath.Join(repository, from))))
	}
	t.Chdir(work)
	for line := range strings.FieldsSeq(readFile(t, "docs/testdata/variables.env")) {
		name, value, _ := strings.Cut(line, "=")
		t.Setenv(name, value)
	}

	sockets, err := os.MkdirTemp("", "weir") //nolint:usetesting // a socket's path must be short
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(sockets)) })
	t.Setenv(admin.FolderVariable, sockets)
}

// readFile reads a file of the repository.
func readFile(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(repository, filepath.Join(path...)))
	must(t, err)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

package pipefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/plan"
)

// loadFiles writes files to a folder, and loads main.yaml.
func loadFiles(t *testing.T, files map[string]string) *File {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	f, err := Load(filepath.Join(dir, "main.yaml"), registry, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

var nested = map[string]string{
	"main.yaml":    "include: lib/lib.yaml\nparams: {x: outer}\noperators:\n  use: {type: source, x: inner}\n  native: {type: step}",
	"lib/lib.yaml": "composites:\n  source:\n    params: {x: null}\n    inputs: []\n    operators:\n      child: {type: step}",
	"lib/data.txt": "beside the definition",
}

func TestAChildHasItsOwnResourcesAndParameters(t *testing.T) {
	f := loadFiles(t, nested)
	planned, _ := f.Graph.Nodes[0].Operator.Typecheck(nil)
	if data, err := fs.ReadFile(planned.Composite.Resources, "data.txt"); string(data) != nested["lib/data.txt"] {
		t.Errorf("got %q, %v", data, err)
	}
	for name, want := range map[string]string{"use/child": "inner", "native": "outer"} {
		if edited, err := Edit(f, name, step{}, map[string]string{"path": "${x}"}); err != nil || edited.(step).Path != want {
			t.Errorf("%s: got %+v, %v", name, edited, err)
		}
	}
}

func TestAChildOfAGoCompositeIsPlacedAtItsParent(t *testing.T) {
	f := loadFiles(t, nested)
	for name, want := range map[string]string{"native/a/b": "main.yaml:5:3", "use/child/a": "lib.yaml:6:7"} {
		p := &plan.Problem{Operator: name, Setting: "type", Err: errors.New("wrong")}
		f.locate(p)
		if got := fmt.Sprintf("%s:%d:%d", filepath.Base(p.Position.File), p.Position.Line, p.Position.Column); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

// Each file includes the next twice, and its composite holds two of the next one's.
func TestDoublingDoesNotBlowUp(t *testing.T) {
	const levels = 40
	files := map[string]string{fmt.Sprint(levels, ".yaml"): fmt.Sprintf("composites: {c%d: {inputs: [], operators: {}}}", levels)}
	for i := range levels {
		files[fmt.Sprint(i, ".yaml")] = fmt.Sprintf(
			"include: [%[2]d.yaml, ./%[2]d.yaml]\ncomposites: {c%[1]d: {inputs: [], operators: {a: {type: c%[2]d}, b: {type: c%[2]d}}}}", i, i+1)
	}
	files["main.yaml"] = "include: 0.yaml\noperators: {a: {type: step}}"
	if problems := loadFiles(t, files).Report(nil); len(problems) > 0 {
		t.Errorf("unused: %v", problems)
	}
	files["main.yaml"] = "include: 0.yaml\noperators: {a: {type: c0}}"
	if problems := loadFiles(t, files).Report(nil); len(problems) != 1 || !strings.Contains(problems[0].Error(), "more than 10000 operators") {
		t.Errorf("used: %v", problems)
	}
}

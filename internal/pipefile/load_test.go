package pipefile

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

var update = flag.Bool("update", false, "rewrite the expected messages")

const mistakesFile = "testdata/mistakes.txtar"

// step is an operator with a setting of each kind that the loader treats specially.
type step struct {
	Path   string        `weir:"path"`
	Wait   time.Duration `weir:"wait"`
	Schema *tuple.Schema `weir:"schema"`
	Where  expr.SQL      `weir:"where"`
	Select expr.List     `weir:"select"`
}

func (step) Define() operator.Definition { return operator.Definition{Type: "step"} }

func (s step) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	scope := expr.Scope{Schema: tuple.MustSchema("price: float, symbol: string"), Params: tc.Params}
	if s.Where != "" {
		_, err := expr.Compile(s.Where, scope)
		tc.Report("where", err)
	}
	_, err := expr.CompileList(s.Select, scope)
	tc.Report("select", err)
	return operator.Plan{}, nil
}

var registry = operator.Registry{}.With(step{Wait: time.Second})

// problems loads a file, typechecks its operators, and returns what is wrong.
func problems(yaml string, params map[string]string) error {
	f, err := loadText("p.yaml", yaml, registry, params, nil)
	if err != nil {
		return err
	}
	var errs []error
	for _, problem := range f.Report(nil) {
		errs = append(errs, problem)
	}
	for _, node := range f.Graph.Nodes {
		if node.Operator == nil {
			continue
		}
		tc := &operator.Typecheck{Environment: operator.Environment{Params: f.Graph.Params}}
		_, err := node.Operator.Typecheck(tc)
		tc.Report("", err)
		for _, mistake := range tc.Mistakes() {
			problem := &plan.Problem{Operator: node.Name, Setting: mistake.Setting, Err: mistake.Err}
			f.locate(problem)
			errs = append(errs, problem)
		}
	}
	return errors.Join(errs...)
}

func readMistakes(t testing.TB) *txtar.Archive {
	archive, err := txtar.ParseFile(mistakesFile)
	if err != nil {
		t.Fatal(err)
	}
	return archive
}

func TestMistakes(t *testing.T) {
	archive := readMistakes(t)
	for i := 0; i < len(archive.Files); i += 2 {
		input, want := archive.Files[i], &archive.Files[i+1]
		got := fmt.Sprintln(problems(string(input.Data), nil))
		if *update {
			want.Data = []byte(got)
		}
		if got != string(want.Data) {
			t.Errorf("%s: got\n%swant\n%s", input.Name, got, want.Data)
		}
		windows := "\ufeff" + strings.ReplaceAll(string(input.Data), "\n", "\r\n")
		if again := fmt.Sprintln(problems(windows, nil)); again != got {
			t.Errorf("%s: with a BOM and CRLF, got\n%swant\n%s", input.Name, again, got)
		}
	}
	if *update {
		if err := os.WriteFile(mistakesFile, txtar.Format(archive), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestLoadBuildsTheGraph(t *testing.T) {
	f, err := loadText("jobs/daily.yaml", `
params: {file: "${here}/in.csv", who: nobody}
operators:
  a: &base {type: step, path: "${file}", on_error: drop}
  b:
    wait: 1d
    <<: [*base, {path: hidden, wait: 2s}]
    from: {left: a, right: [a.late, c]}
    where: symbol = ${who}
  c: {type: step, from: a, path: "${who}"}
`, registry, map[string]string{"who": "${file}: #"}, nil)
	if err != nil || f.top.problems != nil {
		t.Fatal(err, f)
	}
	drop := operator.Options{OnError: operator.ErrorPolicy{Decode: operator.DropRows, Error: operator.DropRows, Late: operator.DropRows}}
	want := operator.Graph{Nodes: []operator.Node{
		{Name: "a", Operator: step{Path: "jobs/in.csv", Wait: time.Second}, Options: drop},
		{
			Name: "b", Operator: step{Path: "jobs/in.csv", Wait: 24 * time.Hour, Where: "symbol = ${who}"}, Options: drop,
			From: []operator.Link{{Port: "left", From: "a"}, {Port: "right", From: "a.late"}, {Port: "right", From: "c"}},
		},
		{Name: "c", Operator: step{Path: "${file}: #", Wait: time.Second}, From: []operator.Link{{From: "a"}}},
	}}
	if !reflect.DeepEqual(f.Graph.Nodes, want.Nodes) {
		t.Errorf("got  %+v\nwant %+v", f.Graph, want)
	}
}

func TestParameterHasTheTypeOfItsDefault(t *testing.T) {
	t.Setenv("WEIR_TEST", "12")
	for _, c := range []struct{ standard, given, want string }{
		{"5", "", "int 5"},
		{"5", "-1_000", "int -1000"},
		{"0.5", "2", "float 2"},
		{"true", "false", "bool false"},
		{`"5"`, "", "string 5"},
		{"007", "", "string 007"},
		{"no", "", "string no"},
		{"2026-01-05", "", "string 2026-01-05"},
		{"null", "3", "string 3"},
		{"${env:WEIR_TEST}", "", "string 12"},
		{"${env:WEIR_UNSET}", "x", "string x"},
		{"5", "1.5", `p.yaml:2:6: params.x: -p x must have the type of the default, 5: expected an integer, but found "1.5"`},
	} {
		given := map[string]string{}
		if c.given != "" {
			given["x"] = c.given
		}
		f, err := loadText("p.yaml", "params:\n  x: "+c.standard+"\noperators: {a: {type: step}}", registry, given, nil)
		if err != nil {
			t.Fatal(err)
		}
		got := strings.Trim(fmt.Sprint(f.top.problems), "[]")
		if value, ok := f.Graph.Params("x"); ok {
			got += fmt.Sprintf("%s %s", value.Type, strings.TrimSuffix(string(text.Append(nil, value, 0)), ".0"))
		}
		if got != c.want {
			t.Errorf("default %s, given %q: got %s, want %s", c.standard, c.given, got, c.want)
		}
	}
}

func TestBytesThatAreNoText(t *testing.T) {
	for yaml, want := range map[string]string{
		"a: 1\né: \xff":  "p.yaml:2:4: this is not UTF-8",
		"\xff\xfea\x00":  "p.yaml:1:1: this is not UTF-8",
		"a: \x1b[31mred": "p.yaml:1:4: the character U+001B",
	} {
		if got := fmt.Sprint(problems(yaml, nil)); !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %s, want %s", yaml, got, want)
		}
	}
}

func TestLocateTakesTheDeepestNodeThatExists(t *testing.T) {
	f, err := loadText("p.yaml", "\noperators:\n  a:\n    type: step\n    from: [b, c]\n    schema:\n      x.y: int\n", registry, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ operator, setting, want string }{
		{"", "", "2:1"}, {"a", "", "3:3"}, {"a", "path", "3:3"}, {"a", "from", "5:5"},
		{"a", "from.1", "5:15"}, {"a", "schema.z", "6:5"}, {"a", "schema.x.y", "7:12"},
	} {
		p := &plan.Problem{Operator: c.operator, Setting: c.setting, Err: errors.New("wrong")}
		f.locate(p)
		if got := fmt.Sprintf("%d:%d", p.Position.Line, p.Position.Column); got != c.want {
			t.Errorf("%s, %s: got %s, want %s", c.operator, c.setting, got, c.want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	for i, file := range readMistakes(f).Files {
		if i%2 == 0 && !strings.Contains(file.Name, "bomb") {
			f.Add(string(file.Data))
		}
	}
	f.Fuzz(func(t *testing.T, yaml string) {
		err := problems(yaml, nil)
		if err == nil {
			return
		}
		if p, ok := errors.AsType[*plan.Problem](err); !ok || p.Position.Line < 1 || p.Position.Column < 1 {
			t.Errorf("no position: %v", err)
		}
	})
}

package yamledit

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weirstream/weir/setting"
)

// edit takes "set PATH VALUE", "delete PATH" or "rename PATH KEY".
func edit(text, command string) (string, error) {
	words := append(strings.SplitN(command, " ", 3), "")
	switch path := strings.Split(words[1], "."); words[0] {
	case "delete":
		return Delete(text, path)
	case "rename":
		return Rename(text, path, words[2])
	default:
		value, err := Parse(words[2])
		if value != nil {
			value.Quoted = false
			return Set(text, path, value)
		}
		return "", err
	}
}

var edits = []struct{ before, command, after string }{
	{"a:   1 # one\nb: 2\n", "set a 3", "a:   3 # one\nb: 2\n"},
	{"a: 'x' # one", "set a y", `a: 'y' # one`},
	{"a: x\n", `set a "k: v, #1"`, "a: \"k: v, #1\"\n"},
	{"a: x\n", `set a "'US' = c"`, "a: \"'US' = c\"\n"},
	{"a: x\n", `set a "null"`, "a: \"null\"\n"},
	{"a: {é: x, b: y}\n", `set a.b "f(1, 2)"`, "a: {é: x, b: \"f(1, 2)\"}\n"},
	{"a: {b: 1} # c\n", "set a.c.d 2", "a: {b: 1, c: {d: 2}} # c\n"},
	{"a:\n  b: 1 # c\n# on d\nd: 2\n", "set a.c.d 2", "a:\n  b: 1 # c\n  c:\n    d: 2\n# on d\nd: 2\n"},
	{"o:\n  a:\n    b: 1\n", "set o.a.w.t 1m", "o:\n  a:\n    b: 1\n    w: {t: 1m}\n"},
	{"o:\n  a: {t: x}\n\n  b: {t: y}\n", "set o.c {t: z}", "o:\n  a: {t: x}\n\n  b: {t: y}\n\n  c: {t: z}\n"},
	{"o: # none\n", "set o.a x", "o:\n  a: x # none\n"},
	{"# only this", "set o.a.t x", "# only this\no:\n  a:\n    t: x\n"},
	{"a: |\n  one\n  # two\nb: 1\n", `set a "x\n\n y\n"`, "a: |\n  x\n\n   y\nb: 1\n"},
	{"a: x # c\n", `set a "x\ny"`, "a: \"x\\ny\" # c\n"},
	{"a: one\n  two\nb: 1\n", "set a x", "a: x\nb: 1\n"},
	{"a:\n  - x # 1\n  - y # 2\n  - z # 3\n", "set a [x, n, z]", "a:\n  - x # 1\n  - n # 2\n  - z # 3\n"},
	{"a:\n- x # 1\n- z # 3\n", "set a [w, x, z]", "a:\n- w\n- x # 1\n- z # 3\n"},
	{"a:\n  - x # 1\n  - y\n  - z # 3\n", "set a [x, z]", "a:\n  - x # 1\n  - z # 3\n"},
	{"a:\n  x: 1 # 1\n  y: 2\n", "set a {x: 1, z: 3}", "a:\n  x: 1 # 1\n  z: 3\n"},
	{"a:\n  x: 1\n  y: 2\nb: 1\n", "set a {y: 2, x: 1}", "a:\n  y: 2\n  x: 1\nb: 1\n"},
	{"a: &n 1\nb: *n\n", "set a 2", "a: &n 2\nb: *n\n"},
	{"a: &n {x: 1}\nb: {<<: *n}\n", "set b.x 2", "a: &n {x: 1}\nb: {<<: *n, x: 2}\n"},
	{"a: &n {x: 1}\nb: *n\n", "set b.y 2", ""},
	{"a: &n 1\nb: *n\n", "delete a", ""},
	{"a: 1\n\n# on b\nb:\n  c: [1,\n    2] # c\n\nd: 1\n", "delete b", "a: 1\n\n# on b\n\nd: 1\n"},
	{"a: 1\n\nb: 2\n\nc: 3\n", "delete b", "a: 1\n\nc: 3\n"},
	{"a: {b: 1, c: '}''', d: 3}\n", "delete a.c", "a: {b: 1, d: 3}\n"},
	{"a: {b: 1, c: 2}\n", "delete a.b", "a: {c: 2}\n"},
	{"a: {b: 1}\n", "delete a.b", "a: {}\n"},
	{"a:\n  b: 1\n", "delete a.b", "a:\n"},
	{"a:\n  - b: 1\n    c: 2\n", "delete a.0.b", "a:\n  - c: 2\n"},
	{"\"a\": 1 # c\n", "rename a b", "b: 1 # c\n"},
}

func TestEdits(t *testing.T) {
	for _, c := range edits {
		if got, err := edit(c.before, c.command); got != c.after || (err != nil) != (c.after == "") {
			t.Errorf("%s of\n%s\ngives\n%s\n%v", c.command, c.before, got, err)
		}
	}
}

func pathsIn(value *setting.Node, path []string) (paths [][]string) {
	for _, entry := range value.Entries {
		paths = append(paths, pathsIn(entry.Value, append(slices.Clip(path), entry.Key.Text))...)
	}
	for i, item := range value.Items {
		paths = append(paths, pathsIn(item, append(slices.Clip(path), strconv.Itoa(i)))...)
	}
	if len(path) > 0 {
		paths = append(paths, path)
	}
	return paths
}

func drawValue(r *rand.Rand, depth int) *setting.Node {
	switch kind := r.IntN(2 + 2*min(depth, 1)); kind {
	case 2:
		return List(drawValue(r, depth-1), drawValue(r, depth-1))
	case 3:
		return Mapping(Entry(drawValue(r, 0).Text+"1", drawValue(r, depth-1)), Entry("k", drawValue(r, depth-1)))
	}
	var text string
	for range r.IntN(4) {
		text += []string{"a", " ", ":", "#", "-", ",", "'", `"`, `\`, "\n", "é", "}", "null", "*", "\t", "\u2028", strings.Repeat("x", 50)}[r.IntN(17)]
	}
	return Scalar(text)
}

// That the results mean the right thing is checked by the edits themselves.
func TestEveryValueOfTheExamplesCanBeChangedInPlace(t *testing.T) {
	files, _ := filepath.Glob("../../examples/*/*.yaml")
	r, count := rand.New(rand.NewPCG(1, 1)), 0
	for _, file := range files {
		content, err := os.ReadFile(file)
		text := string(content)
		root, _ := Parse(text)
		if err != nil || strings.Contains(text, " &") {
			continue
		}
		for _, path := range pathsIn(root, nil) {
			count++
			value := drawValue(r, 2)
			if _, err := Set(text, path, value); err != nil {
				t.Errorf("%s: setting %q to %s: %v", file, path, Flow(value), err)
			}
			if shorter, err := Delete(text, path); err != nil || len(shorter) >= len(text) {
				t.Errorf("%s: deleting %q: %v", file, path, err)
			}
		}
	}
	if count < 1000 {
		t.Errorf("only %d values were tried", count)
	}
}

func FuzzEdits(f *testing.F) {
	for _, c := range edits {
		f.Add(c.before, c.command)
	}
	f.Fuzz(func(t *testing.T, text, command string) {
		if !strings.Contains(command, " ") {
			return
		}
		if edited, err := edit(text, command); err == nil && strings.HasPrefix(command, "set ") {
			if again, err := edit(edited, command); err == nil && again != edited && !strings.ContainsAny(command, "0123456789") {
				t.Errorf("it gives %q, and a second time %q", edited, again)
			}
		}
	})
}

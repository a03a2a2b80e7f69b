package studio_test

import (
	"strings"
	"testing"
)

type checked struct {
	Text     string
	Problems []struct {
		Operator, Setting, Message string
		Line                       int
	}
	Drawing struct {
		Boxes []struct {
			Name   string
			Fields map[string]string
		}
		Composites []struct{ Type string }
	}
	Palette struct {
		Kinds []struct {
			Type   string
			Fields []struct{ Name, Control string }
		}
	}
}

func check(s server, text string, edit object) checked {
	s.t.Helper()
	return call[checked](s, "check", object{"text": text, "edit": edit, "palette": true})
}

const commented = `name: shop   # its name
params: {least: 10}

composites:
  twice:
    outputs: doubled
    operators:
      doubled: {type: map, from: in, select: n * 2 as n}

operators:
  numbers: {type: generate, count: 6}

  # Only the large.
  large:
    type: filter
    from: numbers   # all of them
    where: 'n > ${least}'

  named:
    type: map
    from: [large, large.else]
    select:
      n: n        # as it is
      half: n / 2
`

func TestAnEditChangesOnlyItsOwnLines(t *testing.T) {
	t.Parallel()
	s := newFolder(t).studio("p.yaml")
	for _, c := range []struct {
		edit    object
		changes []string // old and new in turn
	}{
		{object{"verb": "set", "operator": "large", "setting": "where", "text": "n >= ${least}"}, []string{"n > $", "n >= $"}},
		{object{"verb": "set", "operator": "numbers", "setting": "rate", "text": "5"}, []string{"count: 6", "count: 6, rate: 5"}},
		{object{"verb": "set", "operator": "numbers", "setting": "count", "text": " "}, []string{", count: 6", ""}},
		{object{"verb": "set", "operator": "named", "setting": "select", "text": "n: n\nhalf: n / 2.0"}, []string{"n / 2", "n / 2.0"}},
		{object{"verb": "rename", "operator": "numbers", "text": "source"}, []string{"numbers", "source"}},
		{object{"verb": "rename", "operator": "large", "text": "big"}, []string{"large:", "big:", "[large, large.", "[big, big."}},
		{object{"verb": "disconnect", "operator": "named", "input": "in", "stream": "large.else"}, []string{"[large, large.else]", "large"}},
		{object{"verb": "connect", "operator": "named", "input": "in", "stream": "numbers.out"}, []string{"large.else]", "large.else, numbers]"}},
		{object{"verb": "add", "text": "twice", "stream": "named.out"}, []string{"n / 2\n", "n / 2\n\n  twice:\n    type: twice\n    from: named\n"}},
		{object{"verb": "delete", "operator": "numbers"}, []string{"  numbers: {type: generate, count: 6}\n\n", "", "    from: numbers   # all of them\n", ""}},
	} {
		if got, want := check(s, commented, c.edit).Text, strings.NewReplacer(c.changes...).Replace(commented); got != want {
			t.Errorf("%v gave\n%s\nwant\n%s", c.edit, got, want)
		}
	}
	for why, edit := range map[string]object{
		"another operator": {"verb": "rename", "operator": "large", "text": "named"},
		"made of letters":  {"verb": "rename", "operator": "large", "text": "a: b"},
		"its own rows":     {"verb": "connect", "operator": "large", "input": "in", "stream": "named.out"},
	} {
		s.refuses("check", object{"text": commented, "edit": edit}, why)
	}
}

func TestWhatIsTypedInAFieldComesBackAsText(t *testing.T) {
	t.Parallel()
	s := newFolder(t).studio("p.yaml")
	for _, text := range []string{"a: b # c", "[1] = x", `'it''s' = "b"`, "n > 1\n  and n < 5", "*", "null", "true", "x\nother: {type: write}", "日本語 > 1", "- n"} {
		got := check(s, commented, object{"verb": "set", "operator": "large", "setting": "where", "text": text})
		if boxes := got.Drawing.Boxes; len(boxes) != 3 || boxes[1].Fields["where"] != text {
			t.Errorf("%q gave\n%s", text, got.Text)
		}
	}
}

// A new box has no settings yet, and the rest of the file is still drawn.
func TestEveryTypeCanBeAdded(t *testing.T) {
	t.Parallel()
	s := newFolder(t).studio("p.yaml")
	for _, kind := range check(s, numbers, nil).Palette.Kinds {
		got := check(s, numbers, object{"verb": "add", "text": kind.Type, "stream": "large.out"})
		if len(got.Drawing.Boxes) != 3 {
			t.Errorf("%s: got %+v", kind.Type, got.Problems)
		}
		for _, p := range got.Problems {
			if p.Operator != kind.Type {
				t.Errorf("%s: the mistake %+v is not on its box", kind.Type, p)
			}
		}
	}
}

func TestAMistakeNamesItsBoxFieldAndLine(t *testing.T) {
	t.Parallel()
	s := newFolder(t).studio("p.yaml")
	got := check(s, strings.Replace(commented, "n / 2", "m / 2", 1), nil).Problems
	if len(got) != 1 || got[0].Operator != "named" || !strings.HasPrefix(got[0].Setting, "select") || got[0].Line != 24 {
		t.Errorf("got %+v", got)
	}
	if got := check(s, "operators:\n  a: {type: [\n", nil); len(got.Problems) != 1 || got.Problems[0].Line == 0 || got.Drawing.Boxes != nil {
		t.Errorf("got %+v", got)
	}
}

package jsonl

import (
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/format"
	ft "github.com/weirstream/weir/internal/format/internal/formattest"
	"github.com/weirstream/weir/tuple"
)

func TestWhatOtherProgramsWrite(t *testing.T) {
	const many = 3000
	ft.Run(t, Format{}, map[string]ft.Case{
		"bare NaN": {
			Job:  ft.File(`{"f":NaN,"s":NaN,"l":[Infinity],"j":[NaN,"N",-Infinity]}` + "\n" + `{"f":-Infinity,"s":"x","l":[1],"j":{}}`),
			Rows: []string{`{"f":"NaN","s":null,"l":["Infinity"],"j":["NaN","N","-Infinity"]}`, `{"f":"-Infinity","s":"x","l":[1.0],"j":{}}`},
		},
		"no line ends": {
			Job:  ft.File(`{"v":1}{"v":2} {"w":"}{"}` + "\n" + `{"v":3}{"v":`),
			Rows: []string{`{"v":1,"w":null}`, `{"v":2,"w":null}`, `{"v":null,"w":"}{"}`, `{"v":3,"w":null}`}, Bad: []string{"2: invalid JSON"},
		},
		"a long run of them": {Job: ft.File(strings.Repeat(`{"v":1}`, many)), Rows: slices.Repeat([]string{`{"v":1}`}, many)},
		"a hole":             {Job: ft.File(strings.Repeat("\x00", 100) + `{"v":1}`), Rows: []string{`{"v":1}`}},
	})
}

func TestDeclaredNamesAreHeldAgainstTheKeys(t *testing.T) {
	for _, c := range []struct {
		schema string
		files  []string
		want   string
	}{
		{"amuont: int", []string{`{"amount":4}`}, `declared key "amuont"; did you mean "amount"?`},
		{"l: list<struct<namee: string>>", []string{`{"l":[{"name":"a"}]}`}, `declared key "l[].namee"; did you mean "name"?`},
		{"amount: int, coupon: string", []string{`{"amount":4,"other":1}`}, ""},
		{"amount: int, amounts: int", []string{`{"amount":4}`}, ""},
		{"n: int, amounts: int", []string{`{"amount":4}`, `{"n":"x","amounts":4}`}, ""},
		{"p: float", []string{`{"p":1,"P":2}` + "\n" + `{"P":3}`}, `"p" and "P" differ only in case`},
		{"p: float", []string{`{"p":1,"P":2}` + "\n" + `{"P":3}`, `{"p":1}`}, `"p" and "P" differ only in case`},
		{"p: float", []string{`{"p":1,"P":2}`}, ""},
		{"p: float, P: float", []string{`{"p":1,"P":2}` + "\n" + `{"P":3}`}, ""},
		{"p: float", []string{`{"p":1}`, `{"P":3}`}, ""},
	} {
		survey := Format{}.NewInferrer(format.DecodeOptions{Schema: tuple.MustSchema(c.schema)})
		for _, file := range c.files {
			survey.Add(format.Chunk{Data: []byte(file), Header: new(format.Header)})
		}
		if _, err := survey.Notation(); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("{%s} over %s gives the error %v, want %q", c.schema, c.files, err, c.want)
		}
	}
}

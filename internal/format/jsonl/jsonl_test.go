package jsonl

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	ft "github.com/weirstream/weir/internal/format/internal/formattest"
	"github.com/weirstream/weir/internal/format/internal/scalar"
	"github.com/weirstream/weir/tuple"
)

func TestMain(m *testing.M) { ft.Main(m) }

func TestInference(t *testing.T) {
	for values, want := range map[string]string{
		"1 null -2": "int", "1 2.5 1e3": "float", `1.5 "NaN"`: "float", "true": "bool", `"a" "2026-01-05"`: "string", `"1"`: "string",
		`"2026-01-05"`: "date", `"2026-01-05" "2026-01-05T09:30:00Z"`: "timestamp", "1 12345678901234567890": "string",
		`1 "a"`: "json", "[1] {}": "json", "{}": "json", "null": "json", "1e999": "json", "[]": "list<json>",
		"[] [1] [2.5,null]": "list<float>", `[1,"a"]`: "list<json>", `{"a":1} {"A":[true]}`: "struct<a: int, A: list<bool>>",
	} {
		var file string
		for value := range strings.FieldsSeq(values) {
			file += `{"v":` + value + "}\n"
		}
		if got := ft.Read(t, Format{}, ft.File(file)); got.Schema != "v: "+want || got.Bad != nil {
			t.Errorf("%s gives %q, want every row as %s", values, got, want)
		}
	}
}

func manyKeys(n int) string {
	members := make([]string, n)
	for i := range members {
		members[i] = fmt.Sprintf(`"k%d":1`, i)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func nested(depth int) string {
	return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
}

func TestReading(t *testing.T) {
	ft.Run(t, Format{}, map[string]ft.Case{
		"any order and spacing": {
			Job:  ft.File("\ufeff{\"a\":1,\"b\":\"x\"}\r\n\n { \"b\" : \"y\" , \"\\u0061\" : 2 } \n{\"a\":  3}\n{}"),
			Rows: []string{`{"a":1,"b":"x"}`, `{"a":2,"b":"y"}`, `{"a":3,"b":null}`, `{"a":null,"b":null}`},
		},
		"broken lines": {
			Job: ft.File("{\"v\":1}\n{\"v\":\"x\",\"w\":oops\n7\n{\"v\":2}x\n{\"v\":3\n{\"v\":04}\n"), Rows: []string{`{"v":1}`},
			Bad: []string{`2: invalid JSON at byte 14: unexpected "oops"`, "3: the line is JSON, but not an object", "4: invalid", "5: invalid JSON: it ends", "6: invalid"},
		},
		"escapes": {
			Job:  ft.File(`{"s":"\ud83d\ude00\/\né"}` + "\n" + `{"s":"\ud83d"}` + "\n{\"s\":\"\xff\"}"),
			Rows: []string{`{"s":"😀/\né"}`}, Bad: []string{"half of a surrogate pair", `3: column "s": the text is not valid UTF-8`},
		},
		"last duplicate counts": {Job: ft.File(`{"a":[1],"a":[2,3]}`), Rows: []string{`{"a":[2,3]}`}},
		"declared": {
			Job: ft.Declared("n: int, f: float, s: string, j: json",
				`{"n":"7","f":"0.50","s":1.0,"j":[1, "a b"],"x":0}`+"\n"+`{"f":""}`+"\n"+`{"n":1.5}`),
			Rows: []string{`{"n":7,"f":0.5,"s":"1.0","j":[1,"a b"]}`, `{"n":null,"f":null,"s":null,"j":null}`},
			Bad:  []string{`3: column "n": 1.5 is not of type int`},
		},
		"declared maps": {
			Job: ft.Declared("m: map<int, list<date>>",
				`{"m":{ "2" : ["2026-01-05"], "1":null }}`+"\n"+`{"m":{"x":[]}}`+"\n"+`{"m":{"1":[],"01":[]}}`+"\n"+`{"m":{"1":[7]}}`+"\n"+`{"m":[]}`),
			Rows: []string{`{"m":{"2":["2026-01-05"],"1":null}}`},
			Bad:  []string{`the key "x" is no int`, "the same key twice", "7 at m[][]", "is not of type map<int, list<date>>"},
		},
		"exact names first": {
			Job:  ft.Declared("e: int", `{"E":"x","e":1}`+"\n"+`{"e":2,"E":"x"}`+"\n"+`{"E":3}`),
			Rows: []string{`{"e":1}`, `{"e":2}`, `{"e":3}`},
		},
		"pruned": {
			Job:  ft.Job{Files: []string{"{\"a\":\"\xff\",\"b\":1}"}, Schema: "a: int, b: int", Used: []bool{false, true}},
			Rows: []string{`{"b":1}`},
		},
		"types": {
			Job:  ft.Job{Files: []string{`{"P":"01.5","o":{"x":1,"y":2}}`}, Types: "p: float, o: struct<x: int>, later: int"},
			Rows: []string{`{"P":1.5,"o":{"x":1},"later":null}`},
		},
		"past the sample": {
			Job: ft.Job{Sample: `{"n":1,"o":{"l":[1]}}`, Files: []string{
				`{"n":1.5}` + "\n" + `{"new":true}` + "\n" + `{"o":{"m":1}}` + "\n" + `{"o":{"l":[{}]}}` + "\n" + `{"n":[]}` + "\n" + `{"N":2,"new":null}`,
			}},
			Rows: []string{`{"n":2,"o":null}`},
			Bad:  []string{"`types: {n: float}`", "`types: {new: bool}`", `o has no key "m"`, "{} at o.l[] does not fit", "{n: json}"},
		},
		"a map":         {Job: ft.File(`{"m":` + manyKeys(2000) + "}"), WantSchema: "m: json", Rows: []string{`{"m":` + manyKeys(2000) + "}"}},
		"too many keys": {Job: ft.File(manyKeys(tuple.MaxColumns + 1)), Err: "limit of 16384"},
		"depth": {
			Job:  ft.File(nested(tuple.MaxDepth) + "\n" + nested(tuple.MaxDepth+1)),
			Rows: []string{nested(tuple.MaxDepth)}, Bad: []string{"2: the JSON is nested deeper than the limit of 128"},
		},
		"no objects": {Job: ft.File("oops\n"), Err: "no columns to infer"},
		"an array": {
			Job: ft.File("\n[\n{\"a\":\n\"],\\\"\"},\n7,\n{\"a\":\"\\\\\"},{}\n]"), Rows: []string{`{"a":"],\""}`, `{"a":"\\"}`, `{"a":null}`},
			Bad: []string{"5: the line is JSON, but not an object"},
		},
		"a cut array": {Job: ft.File(`[{"a":1},`), Err: "cut short"},
		"indented":    {Job: ft.File("{\n \"a\": 1\n}\n{\n \"a\": 2\n}"), Rows: []string{`{"a":1}`, `{"a":2}`}},
		"lone CR":     {Job: ft.File("{\"a\":1}\r{\"a\":2}\r"), Rows: []string{`{"a":1}`, `{"a":2}`}},
	})
}

func TestLocate(t *testing.T) {
	got := ft.Read(t, Format{}, ft.File("{\"a\":1}\r\n\nbad\n{}"))
	if want := []string{`1: {"a":1}`, "4: {}"}; !slices.Equal(got.Places, want) {
		t.Errorf("got %q, want %q", got.Places, want)
	}
}

func TestRoundTrip(t *testing.T) { ft.RoundTrip(t, Format{}) }

func drawJSON(t *rapid.T, depth int) any {
	switch rapid.IntRange(0, 3+2*min(depth, 1)).Draw(t, "sort") {
	case 0:
		return rapid.Int32().Draw(t, "int")
	case 1:
		return rapid.Float64Range(-1e15, 1e15).Draw(t, "float")
	case 2:
		return rapid.String().Filter(func(s string) bool { return !scalar.IsNullWord([]byte(s)) }).Draw(t, "string")
	case 3:
		return rapid.SampledFrom([]any{nil, true, false}).Draw(t, "word")
	case 4:
		return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) any { return drawJSON(t, depth-1) }), 0, 3).Draw(t, "list")
	default:
		return drawObject(t, depth-1)
	}
}

func drawObject(t *rapid.T, depth int) map[string]any {
	key := rapid.SampledFrom([]string{"a", "A", "b", "<é>", "a key longer than sixteen bytes"})
	return rapid.MapOfN(key, rapid.Custom(func(t *rapid.T) any { return drawJSON(t, depth) }), 1, 3).Draw(t, "object")
}

// parse reads JSON with encoding/json, leaving out members that are null.
func parse(t rapid.TB, text string) (value any) {
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	dropNulls(value)
	return value
}

func dropNulls(value any) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			dropNulls(element)
		}
	case map[string]any:
		for key, member := range value {
			if dropNulls(member); member == nil {
				delete(value, key)
			}
		}
	}
}

func TestAgainstEncodingJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var lines []string
		for range rapid.IntRange(1, 5).Draw(t, "lines") {
			line, err := json.Marshal(drawObject(t, 2))
			if err != nil {
				t.Fatal(err)
			}
			lines = append(lines, string(line))
		}
		got := ft.Read(t, Format{}, ft.File(strings.Join(lines, "\n")))
		if strings.Contains(got.Err, "but also") {
			t.Skip("a column's type is unclear")
		}
		for _, bad := range slices.Backward(got.Bad) { // for a value of another type than the rest
			if line := int(bad[0] - '0'); strings.Contains(bad, "does not fit the inferred type") {
				lines = slices.Delete(lines, line-1, line)
			}
		}
		if !slices.EqualFunc(got.Rows, lines, func(a, b string) bool { return reflect.DeepEqual(parse(t, a), parse(t, b)) }) {
			t.Fatalf("got %q, want %q", got, lines)
		}
	})
}

// checkAnyValue demands that a line is taken only if encoding/json takes it, and
// that an inferred schema holds what it was inferred from.
func checkAnyValue(t rapid.TB, value string) {
	line := `{"v":` + strings.ReplaceAll(value, "\n", " ") + "}"
	file := "{}\n" + line + "\n" + line
	valid := json.Valid([]byte(line))
	for _, schema := range []string{"v: json", "w: int", "v: int", "v: float", "v: list<struct<a: string>>", ""} {
		got := ft.Read(t, Format{}, ft.Declared(schema, file))
		if !valid && len(got.Rows) > 1 {
			t.Fatalf("%q as {%s} gives %q", line, schema, got)
		}
		holdsAll := schema == "v: json" || schema == "" && !strings.Contains(strings.ToLower(line), `\ud`)
		if holdsAll && valid && utf8.ValidString(line) && len(line) < tuple.MaxDepth && len(got.Rows) != 3 {
			t.Fatalf("%q as {%s} gives %q", line, schema, got)
		}
	}
}

func TestAnyValue(t *testing.T) {
	value := ft.Pieces(8, "1", "0", "-", ".", "e", "[", "]", "{", "}", `"a":`, ",", `"`, `\`, "u00e9", " ", "null", "true", "\xff", "\x00")
	rapid.Check(t, func(t *rapid.T) { checkAnyValue(t, value.Draw(t, "value")) })
}

func FuzzRead(f *testing.F) {
	f.Add(`[{"a":"x\u00e9\n","A":-1.5e3}, null],"w":"2026-01-05"`)
	f.Add("12.5")
	f.Add("[\n{\"a\": [1, \"]\"]\n},2,{}]")
	f.Fuzz(func(t *testing.T, value string) { checkAnyValue(t, value) })
}

func BenchmarkTrades(b *testing.B) {
	ft.Benchmark(b, Format{}, ft.Trades(`{"ts":"%s","symbol":"%s","account":%s,"price":%s,"qty":%s,"venue":"%s"}`+"\n"))
}

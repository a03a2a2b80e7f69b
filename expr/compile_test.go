package expr_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/tuple"
)

func fixtureScope(t testing.TB) expr.Scope {
	params := map[string]string{"who": `'x'' or ''1'' = ''1'`, "rate": "0.1", "since": "'2024-01-01'", "env:N": "3"}
	return expr.Scope{Schema: fixture(t).Schema, Timed: true, Params: func(name string) (*tuple.Vector, bool) {
		if sql, ok := params[name]; ok {
			return compile(t, sql, expr.Scope{}).Constant()
		}
		return nil, false
	}}
}

// TestOwnResults covers what DuckDB lacks, or does otherwise.
func TestOwnResults(t *testing.T) {
	batch, scope := fixture(t), fixtureScope(t)
	for sql, want := range map[string]string{
		"1 / 0":                     "NULL",
		"1.5 // 0":                  "NULL",
		"d % 0":                     "NULL",
		"span / 0":                  "NULL",
		"span / interval 1 minute":  `"90.0"`,
		"2147483647::int + 1":       `"2147483648"`,
		"-9223372036854775808 % -1": `"0"`,
		"0.1 + 0.2":                 `"0.3"`,
		"1e-1 + 2e-1":               `"0.30000000000000004"`,
		"round(i * 1.005, 2)":       `"7.04"`,
		"0.1234567890123456789012345678901234567890": `"0.12345678901234568"`,
		"date(t)":                       `"2026-03-08"`,
		"url_decode('50% off%20now%2')": `"50% off now%2"`,
		"url_decode('%ff' || s)":        "ERROR",
		"hash(-0e0, [{a: -0e0}]) = hash(0e0, [{a: 0e0}])": `"true"`,
		`'["caf\u00e9\/"]'::json = '["café/"]'::json`:     `"true"`,
		"d + 0.1":                   `"12.45"`,
		"d * ${rate}":               `"1.235"`,
		"${who}":                    `"x' or '1' = '1"`,
		"'${who}'":                  `"${who}"`,
		"t > ${since}":              `"true"`,
		"i + ${env:N}":              `"10"`,
		"t + interval ${env:N} day": `"2026-03-11T07:30:00.25Z"`,
		"event_time()":              `"1970-01-01T00:00:00.000001Z"`,
		"list_transform(l, x -> event_time())[3]": `"1970-01-01T00:00:00.000001Z"`,
		"now() > t - interval 10 year":            `"true"`,
		"interval '1h30m' = duration '90m'":       `"true"`,
		"t + interval '1mo'":                      `"2026-04-08T07:30:00.25Z"`,
		"[l]::list<list<float>>":                  `"[[3.0,1.0,2.0]]"`,
		"st::struct<a: string>":                   `"{\"a\":\"1\"}"`,
		"coalesce({a: null}, {a: t}).a":           "NULL",
		"strftime(t::timestamp(9), '%n')":         `"250000000"`,
		"strftime(t, '%H:%M %z', 'Asia/Kolkata')": `"13:00 +05:30"`,
		"to_json(t)":                                                  `"\"2026-03-08T07:30:00.25Z\""`,
		"list_filter(m, e -> e.value > 1) || m":                       `"[{\"key\":\"b\",\"value\":2},{\"key\":\"b\",\"value\":2},{\"key\":\"a\",\"value\":1}]"`,
		"list_reverse(m)::map<string, float>":                         `"{\"a\":1.0,\"b\":2.0}"`,
		"map {'1': i, '01': i}::map(int, int)":                        "ERROR",
		`'{"a": 1}'::map(varchar, int)['a']`:                          `"1"`,
		"list_zip(l, words)[3]":                                       `"{\"v1\":2,\"v2\":null}"`,
		`json_merge_patch('[1]', '{"a": null, "b": 1}')`:              `"{\"b\":1}"`,
		"list_reduce(repeat([s], 40), (a, x) -> a || a)":              "ERROR",
		"json_pretty(repeat('[', i + 5000) || repeat(']', i + 5000))": "ERROR",
		"list_select([repeat(s, 1000)], repeat([1], 1000))":           "ERROR",
		"regexp_extract(s, '(.)', ['x', 'y'])":                        "ERROR",
		"list_resize(l, big)":                                         "ERROR",
		"repeat(l, big)":                                              "ERROR",
		"range(t, t + span, interval 1 microsecond)":                  "ERROR",
		"hash(i, s)":                                  `"9039471541174328219"`,
		"list_distinct([3, 1, 3, null, 2])":           `"[3,1,2]"`,
		`I + "i" /* seven */ -- twice`:                `"14"`,
		"i < 0 and 1 // 0 = 9223372036854775807 + 1":  `"false"`,
		"i > 0 or big + 1 > 0":                        `"true"`,
		"coalesce(i, 'x'::int)":                       `"7"`,
		"if(i = 7, 'x'::int, 0)":                      "ERROR",
		"coalesce(big + 1, 0)":                        "ERROR",
		"t + interval 8000 year":                      "ERROR",
		"t - interval 3000 year":                      "ERROR",
		"t + to_months(big)":                          "ERROR",
		"day + big":                                   "ERROR",
		"to_hours(big)":                               "ERROR",
		"epoch_ms(big)":                               "ERROR",
		"repeat(s, big)":                              "ERROR",
		"lpad(s, big, 'x')":                           "ERROR",
		"range(-big, big)":                            "ERROR",
		"len(range(i, 100007))":                       `"100000"`,
		"replace(s, 'm', repeat('x', 1048576)||'xx')": "ERROR",
	} {
		program, err := expr.Compile(expr.SQL(sql), scope)
		if err != nil {
			t.Errorf("%s: %v", sql, err)
		} else if got := results(program.NewEvaluator(), batch)[0]; got != want {
			t.Errorf("%s = %s, want %s", sql, got, want)
		}
	}
}

// located spells each joined error as item@offset, its unknown column and its cause.
func located(err error) string {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return fmt.Sprint(err)
	}
	var lines []string
	for _, err := range joined.Unwrap() {
		mistake, _ := errors.AsType[*expr.Error](err)
		lines = append(lines, fmt.Sprintf("%s@%d %s: %v", mistake.Item, mistake.Offset, mistake.UnknownColumn, mistake.Err))
	}
	return strings.Join(lines, "\n")
}

func TestMistakes(t *testing.T) {
	scope := fixtureScope(t)
	scope.Timed = false
	for _, c := range [][2]string{
		{"", "expected a value, but the expression ends"},
		{"i +* 2", `@5 : expected an operator or the end of the expression, but found "2"`},
		{"round(f", `@7 : expected a comma or ")"`},
		{"s = 'abc", "@4 : this ' has no closing '"},
		{"t > 5s", "interval '5s'"},
		{"0 < i < 9", "cannot be chained"},
		{"from + 1", `written "from"`},
		{"i::itn", `did you mean "int"`},
		{"spn + wrds", "@0 spn: unknown column \"spn\"; did you mean \"span\"?\n@6 wrds:"},
		{"uper(s)", `did you mean "upper"`},
		{"st.c", `unknown field "c"`},
		{"m[1]", "a key of m is string and 1 is int"},
		{"map {'a': 1, 'a': 2}", "the same key twice"},
		{"map_keys(l)", "map_keys(map) → list"},
		{"map_from_entries(l)", "structs with two fields"},
		{"list_transform(l, (x, k, z) -> x)", "must have 1 or 2 variables"},
		{"left(s, (x, k) -> x)", "a lambda cannot stand here"},
		{"list_reduce(l, 1)", "lambda a, x[, index]: expression"},
		{"list_aggregate(l, 'summ')", `did you mean "sum"`},
		{"struct_insert(st, A := 1)", "replace one with struct_update"},
		{`from_json(j, '{"a": "itn"}')`, `did you mean "int"`},
		{"from_json(j, 'int')", "the structure must be JSON"},
		{"s * 2", "cannot apply * to string and int"},
		{"s = i", "s is string and i is int, which do not mix"},
		{"left(s)", "left(string, count) → string"},
		{"i::timestamp", "use to_timestamp"},
		{"sum(i)", "belongs in the select of an aggregate"},
		{"lag(i) over ()", "a window function cannot stand here"},
		{"event_time()", "set event_time on their source"},
		{"${nope}", "${nope} has no value"},
		{"b and t > '2026-13-01'", "cannot read the string '2026-13-01' as timestamp"},
		{"i + (9223372036854775807 + 1)", "integer overflow"},
		{"interval 1 month", "no fixed length"},
		{"regexp_matches(s, '(')", "missing closing )"},
		{"strptime(s, '%Q')", "unknown specifier %Q"},
		{"strptime(s, '%Y', 'Mars/Olympus')", "unknown time zone"},
		{"t at time zone 'Local'", "differs from machine to machine"},
		{"date_trunc('huor', t)", `did you mean "hour"`},
		{"j->'$.'", "cannot read the JSON path"},
		{"printf('%d', s)", "%d cannot spell s"},
		{"round(d, i)", "must be a constant"},
		{strings.Repeat("(", 100_000), "nested more than 1000 deep"},
		{"i" + strings.Repeat("+i", 2000), "nested more than 1000 deep"},
		{"i::int" + strings.Repeat("[]", 200), "nested more than 128 deep"},
		{strings.Repeat("nullif(", 40) + "i" + strings.Repeat(", 1)", 40), "more than 100000 terms"},
	} {
		if _, err := expr.Compile(expr.SQL(c[0]), scope); !strings.Contains(located(err), c[1]) {
			t.Errorf("%.60s\n got %s\nwant %s", c[0], located(err), c[1])
		}
	}
}

func TestCompileAs(t *testing.T) {
	for _, c := range []struct {
		sql  expr.SQL
		want tuple.Type
		ok   bool
	}{
		{"day", tuple.Timestamp, true},
		{"t::timestamp(9)", tuple.Timestamp, true},
		{"i", tuple.Float, true},
		{"null", tuple.Bool, true},
		{"s", tuple.Timestamp, false},
		{"f", tuple.Int, false},
		{"i", tuple.Bool, false},
	} {
		program, err := expr.CompileAs(c.sql, c.want, fixtureScope(t))
		if c.ok != (err == nil) || c.ok && !program.Type().Equal(c.want) {
			t.Errorf("%s as %s: %v", c.sql, c.want, err)
		}
	}
}

func TestProgramDescribesItself(t *testing.T) {
	scope := fixtureScope(t)
	a, b := compile(t, "UCASE(s)||(I+1*2)", scope), compile(t, `upper("s") || (i + 2)`, scope)
	if a.String() != b.String() || !slices.Equal(a.Reads(), []int{0, 7}) {
		t.Errorf("%s reads %v; the equal expression is %s", a, a.Reads(), b)
	}
	if _, ok := a.Column(); ok {
		t.Errorf("%s is no column", a)
	}
	if column, ok := compile(t, "(F)::double", scope).Column(); !ok || column != 2 {
		t.Errorf("Column() = %d, %v", column, ok)
	}
}

func describe(outputs []expr.Named, err error) string {
	if err != nil {
		return located(err)
	}
	var parts []string
	for _, output := range outputs {
		parts = append(parts, fmt.Sprintf("%s%v", output.Name, output.Program.Reads()))
	}
	return strings.Join(parts, " ")
}

func TestCompileList(t *testing.T) {
	plain := expr.Scope{Schema: tuple.MustSchema("a: int, B: float, st: struct<x: int, y: int>")}
	join := expr.Scope{Schema: tuple.MustSchema("c0: int, c1: int, c2: int, c3: int"), Sides: []expr.Side{
		{Name: "left", Schema: tuple.MustSchema("k: int, a: int")}, {Name: "right", Schema: tuple.MustSchema("k: int, b: int")},
	}}
	for _, c := range []struct {
		scope expr.Scope
		list  expr.List
		want  string
	}{
		{plain, expr.Select("*"), "a[0] B[1] st[2]"},
		{plain, expr.Select("b, round(b, 2) as end, st.X", "a + 1"), "B[1] end[1] x[2] a + 1[0]"},
		{plain, expr.Select("* exclude (b, st), st.* exclude x"), "a[0] y[2]"},
		{plain, expr.Select("a", "1, *"), `1@3 : two columns are named "a"; rename one with as`},
		{plain, expr.List{{Name: "p", SQL: "euros"}, {Name: "q", SQL: "a, b"}},
			"p@0 euros: unknown column \"euros\"; choose from a, B, st\n" +
				`q@1 : expected an operator or the end of the expression, but found ","`},
		{join, expr.Select("left.*, right.k as rk, b, left('xy', a) as l"), "k[0] a[1] rk[2] b[3] l[1]"},
		{expr.Scope{Schema: tuple.MustSchema(`"Bid Price": float, "Date[G]": string, from: int, "1": int`)},
			expr.Select("Bid Price", "Date[G]", "from", "1"), "Bid Price[0] Date[G][1] from[2] 1[]"},
		{join, expr.Select("k"), `0@0 : column "k" could be left.k or right.k`},
	} {
		if got := describe(expr.CompileList(c.list, c.scope)); got != c.want {
			t.Errorf("%v\n got %s\nwant %s", c.list, got, c.want)
		}
	}
}

func TestCompileGrouped(t *testing.T) {
	scope := fixtureScope(t)
	by, err := expr.CompileList(expr.Select("s, i % 2 as parity, st.a as a"), scope)
	if err != nil {
		t.Fatal(err)
	}
	extra := []tuple.Field{{Name: "window_start", Type: tuple.Timestamp}}
	aggregates := expr.AggregateResolver{Names: []string{"count", "max"}, Resolve: func(_ string, args []*expr.Program) (tuple.Type, error) {
		if len(args) == 0 {
			return tuple.Int, nil
		}
		return args[0].Type(), nil
	}}
	for sql, want := range map[expr.SQL]string{
		"count(*) as n, max(f) / COUNT(*) as x, max(F) as y": "n[4] x[4 5] y[5] count(*) max(f)",
		"upper(s) as u, (i%2) + parity as p, st.a as q":      "u[1] p[2] q[3]",
		"max(event_time()) - window_start as age":            "age[0 4] max(event_time())",
		"count(distinct i) filter (where b) as n":            "n[4] count(distinct i) filter (where b)",
		"f + 1":         `0@0 : column "f" has many values in a group; add it to by, or use an aggregate such as first(f)`,
		"max(count(*))": "0@4 : the aggregate count cannot be used inside another aggregate",
		"max(spn)":      `0@4 spn: unknown column "spn"; did you mean "span"?`,
		"cuont(*)":      `0@0 : unknown function "cuont"; did you mean "count"?`,
		"max(*)":        "0@0 : only count(*) takes a *",
	} {
		outputs, calls, grouped, err := expr.CompileGrouped(expr.Select(sql), by, extra, aggregates, scope)
		got := describe(outputs, err)
		for i := range calls {
			got += " " + grouped.Field(len(extra)+len(by)+i).Name
		}
		if got != want {
			t.Errorf("%s\n got %s\nwant %s", sql, got, want)
		}
	}
}

func TestListDecodesEachShape(t *testing.T) {
	scalar := func(text string) *setting.Node { return &setting.Node{Shape: setting.Scalar, Text: text} }
	mapping := func(entries ...setting.Entry) *setting.Node {
		return &setting.Node{Shape: setting.Mapping, Entries: entries}
	}
	list := func(items ...*setting.Node) *setting.Node { return &setting.Node{Shape: setting.List, Items: items} }
	named := mapping(setting.Entry{Key: scalar("x"), Value: scalar("${a} + 1")})
	for want, node := range map[string]*setting.Node{
		"[{ a, b}]":           scalar("a, b"),
		"[{x ${a} + 1}]":      named,
		"[{ a} {x ${a} + 1}]": list(scalar("a"), named),
		`YAML splits this expression at its comma; put it in quotes: x: "round(f, 2)"`: mapping(
			setting.Entry{Key: scalar("x"), Value: scalar("round(f")}, setting.Entry{Key: scalar("2)"), Value: &setting.Node{}}),
		`YAML splits this expression at its comma; put it in quotes: - "left(s, 1)"`: list(scalar("left(s"), scalar("1)")),
	} {
		var decoded expr.List
		err := decoded.DecodeSetting(node, func(node *setting.Node, target any) error {
			*target.(*string) = node.Text
			return nil
		})
		if got := strings.ReplaceAll(fmt.Sprint(decoded), " <nil>}", "}"); got != want && fmt.Sprint(err) != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

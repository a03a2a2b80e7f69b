package syntax_test

import (
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/sql/syntax"
)

var expressions = []string{
	`- - 1 - -x * (a + b) // 2 ^ 3`, `not a is not null and (b or c) = (d between 1 and 2)`, `a not like 'it''s' escape '!' || "odd name"`,
	`case x when 1 then 'a' else {f: [1, 2][1]}.f end::decimal(10, 2)`, `(a < b) is distinct from (c in (1, 2))`, `interval (n + 1) day + date '2020-01-01'`,
	`[x + 1 for x in l if x > ${least}]`, `list_reduce(l, lambda a, b: a + b)`, `map {'a': 1}['a']::map(text, int)`, `"select"."from" at time zone 'UTC'`,
	`sum(distinct x order by y desc nulls first) filter (where z) over (partition by a order by b groups between 1 preceding and unbounded following exclude ties)`,
}

// A plan is saved as text, so what is printed must mean what was parsed.
func FuzzPrintingAnExpression(f *testing.F) {
	for _, text := range expressions {
		if _, err := syntax.ParseExpr(text); err != nil {
			f.Errorf("%s: %v", text, err)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tree, err := syntax.ParseExpr(text)
		if err != nil || tree.Size() > 1000 || tree.Height() > 100 || tree.Contains(func(e *syntax.Expr) bool { return e.Kind == syntax.Star }) {
			return
		}
		again, err := syntax.ParseExpr(tree.String())
		if err != nil || again.String() != tree.String() || again.Size() != tree.Size() {
			t.Fatalf("%s\nis printed as %s\nwhich gives %v, %v", text, tree, again, err)
		}
	})
}

func FuzzParsingAScript(f *testing.F) {
	for _, script := range []string{
		`create or replace view v(a) as from read(path := ${p} || '/x', follow := true) t where a > all (select 1); describe v;`,
		`insert into s(x => [1]) with c as (values (1), (2)) (table c) union all by name select * exclude (a) from c, lateral unnest(l) with ordinality order by all limit 1`,
		`copy (select distinct on (a) b: 1 from a asof left join b using (x) group by rollup (a, (b, c)), cube (d) window w as () qualify true) to 'x' (format csv, header)`,
		`set variable x = 1; explain from hop(t, ts, '1s', '2s') fetch first 2 rows only; drop view if exists v; show views`,
	} {
		if _, mistakes := syntax.ParseScript(script); mistakes != nil {
			f.Errorf("%s: %v", script, mistakes)
		}
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		statements, mistakes := syntax.ParseScript(script)
		for _, mistake := range mistakes {
			if _, _, shown := syntax.Excerpt(script, mistake.Offset); mistake.Offset > len(script) || !strings.HasSuffix(shown, "^") {
				t.Fatalf("%v is at %d", mistake, mistake.Offset)
			}
		}
		// A script's queries become operators by their text.
		for _, s := range statements {
			if s.Query == nil || s.IsTable {
				continue
			}
			if _, err := syntax.ParseQuery(script[s.Query.Offset:s.Query.End]); err != nil {
				t.Fatalf("%q on its own: %v", script[s.Query.Offset:s.Query.End], err)
			}
		}
	})
}

func TestAStatementIsCompleteAtASemicolonOutsideQuotes(t *testing.T) {
	for text, want := range map[string]bool{"select 1;": true, "select 1; -- why\n": true, "select ';": false, "select 1 /* ; */": false, "select 1; select": false} {
		if syntax.IsComplete(text) != want {
			t.Errorf("%q: want %t", text, want)
		}
	}
}

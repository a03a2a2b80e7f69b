package studio_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/weirstream/weir/admin/internal/browsertest"
)

func TestInABrowser(t *testing.T) {
	browser := browsertest.Start(t)
	for name, test := range map[string]func(context.Context, *testing.T){
		"a pipeline is built from two files, previewed, saved and run": testBuilding,
		"the keyboard adds, connects, renames, deletes and undoes":     testKeyboard,
		"a box has the ports that its settings give it":                testPorts,
		"every example opens, and saves unchanged":                     testExamples,
		"an edit in another editor shows, and is never overwritten":    testOtherEditor,
		"a script has its text, its graph and a preview":               testScript,
		"a preview has rejects, a plot, and rows that were given":      testPreview,
		"a secret shows only as its variable":                          testSecret,
		"a run is stopped, and a failure is told":                      testRunning,
		"forty operators": testForty,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(browser, t)
		})
	}
}

func box(name string) string { return fmt.Sprintf("[data-name=%q]", name) }

func field(name string) string {
	return fmt.Sprintf("[data-setting=%q] :is(input, textarea, select)", name)
}

func socket(operator, side, port string) string {
	return fmt.Sprintf("[data-operator=%q][data-%s=%q]", operator, side, port)
}

func edge(from, to string) string { return fmt.Sprintf("[data-from=%q][data-to=%q]", from, to) }

// add adds the operator that a search finds first, and waits until a field of its sheet has the focus.
func add(p browsertest.Page, search, name string) {
	p.Type("#palette-search", search+kb.Enter)
	p.Read("#preview-title", "Preview of "+name)
	p.Await(`document.activeElement.closest("#sheet")`)
}

// shop returns orders and customers, and the lines that the pipeline of testBuilding makes of them.
func shop() (orders, customers string, want []string) {
	random, names := rand.New(rand.NewPCG(1, 2)), []string{"Antwerp", "Bergen", "Cork", "Gdansk"}
	orders, customers = "placed,customer,amount\n", "customer,city\n"
	for i, name := range names {
		customers += fmt.Sprintf("%d,%s\n", i, name)
	}
	totals := map[string]int{}
	for i := range 600 {
		placed, customer, amount := time.Date(2026, 3, 2, 9, i, 0, 0, time.UTC), random.IntN(len(names)), random.IntN(100)
		if orders += fmt.Sprintf("%s,%d,%d\n", placed.Format(time.DateTime), customer, amount); amount >= 20 {
			totals[placed.Truncate(time.Hour).Format(time.RFC3339)+","+names[customer]] += amount
		}
	}
	for key, total := range totals {
		want = append(want, fmt.Sprint(key, ",", total))
	}
	return orders, customers, slices.Sorted(slices.Values(want))
}

func testBuilding(browser context.Context, t *testing.T) {
	orders, customers, want := shop()
	s := newFolder(t, "orders.csv", orders, "customers.csv", customers).studio()
	p := browsertest.Open(browser, t, s.link, true)
	p.See("#start")
	p.Photograph("start")
	p.Click(`#start-files [value="orders.csv"]`)
	p.Read("#row-count", "600")
	p.Type(field("event_time"), "pl"+kb.Tab)
	p.Photograph("first")

	add(p, "filter", "filter")
	p.Read(`[data-setting="where"] .error`, "required")
	p.Press("amont > 1")
	p.Read(`[data-setting="where"] .error`, "amount")
	p.See(`[data-state="shutdown"] ` + box("filter"))
	p.Photograph("mistake")
	p.Type(field("where"), "amount >= 20")
	p.Read("#preview-note", "all 600 rows")

	add(p, "aggreg", "aggregate")
	p.Type(field("window.tumble"), "1h")
	p.Type(field("by"), "customer")
	p.Type(field("select"), "sum(amount) as total")
	p.Read("#answer-table th", "total")
	p.Read("#row-count", fmt.Sprint(len(want)))
	p.Photograph("aggregate")

	add(p, "join", "join")
	p.Read(edge("aggregate", "join"), "window_start, window_end, customer, total")
	p.Click(`#palette [data-type="read"]`)
	p.Read("#preview-title", "Preview of read")
	p.Type(field("path"), "customers.csv"+kb.Enter)
	p.Read("#answer-table td", "Bergen")
	p.Type(field("name"), "customers"+kb.Enter)
	p.Drag(socket("customers", "output", "out"), socket("join", "input", "right"), func() {})
	p.See(edge("customers", "join"))
	p.Type(field("keys"), "customer")
	p.Type(field("match"), "table")
	p.Type(field("select"), "window_start, city, total")
	p.Await(`[...document.querySelectorAll("#answer-table th")].map((th) => th.textContent).join() === "window_start,city,total"`)
	previewed := browsertest.Eval[[]string](p, `[...document.querySelectorAll("#answer-table tbody tr")].map((row) => [...row.cells].map((cell) => cell.textContent).join()).sort()`)
	p.Photograph("join")

	add(p, "write", "write")
	p.Press("totals.csv" + kb.Enter)
	p.Click("#save")
	p.Await(`document.querySelector("#phase").textContent === "Saved"`)
	p.Click("#save-test")
	p.Read("#notice", "pipeline.test.yaml")
	s.weir("test")
	p.Click("#run")
	p.Read("#phase", "Ended")
	p.Photograph("ran")
	ran := s.read("totals.csv")
	s.weir("run", "pipeline.yaml")
	for how, got := range map[string][]string{"the preview": previewed, "Run": strings.Fields(ran)[1:], "weir run": strings.Fields(s.read("totals.csv"))[1:]} {
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s gave\n%s\nwant\n%s", how, got, want)
		}
	}
}

const numbers = `# Some numbers.
operators:
  numbers: {type: generate, count: 6}   # no more

  # The large ones.
  large:
    type: filter
    from: numbers
    where: n > 2
`

// open edits a file, which is the first of those in a new folder.
func open(browser context.Context, t *testing.T, files ...string) (server, browsertest.Page) {
	t.Helper()
	s := newFolder(t, files...).studio(files[0])
	p := browsertest.Open(browser, t, s.link, true)
	p.Read("#phase", "Saved")
	return s, p
}

func awaitText(p browsertest.Page, text string) {
	p.Await(`document.querySelector("#text").value === %q`, text)
}

func awaitFocus(p browsertest.Page, selector string) {
	p.Await("document.activeElement.matches(%q)", selector)
}

func save(p browsertest.Page) {
	p.Chord("s")
	p.Await(`document.querySelector("#phase").textContent.startsWith("Saved")`)
}

func testKeyboard(browser context.Context, t *testing.T) {
	s, p := open(browser, t, "p.yaml", numbers)
	p.Press(kb.Escape + kb.ArrowDown)
	awaitFocus(p, box("large"))
	p.Press("a")
	awaitFocus(p, "#palette-search")
	p.Chord("a")
	p.Press("union" + kb.Enter)
	p.See(edge("large", "union"))
	p.Press(kb.Escape + kb.ArrowUp + kb.ArrowUp)
	awaitFocus(p, box("numbers"))
	p.Press("c" + kb.ArrowDown + kb.ArrowDown + kb.Enter)
	p.See(edge("numbers", "union"))
	p.Read("#row-count", "9")
	p.Press(kb.ArrowUp)
	awaitFocus(p, box("large"))
	p.Press(kb.F2 + "big" + kb.Enter)
	p.See(edge("big", "union"))
	renamed := strings.Replace(numbers, "  large:", "  big:", 1) + "\n  union:\n    type: union\n    from: [big, numbers]\n"
	awaitText(p, renamed)
	p.Press(kb.Escape + kb.Delete)
	p.Await("!document.querySelector(%q)", box("big"))
	p.Chord("z")
	awaitText(p, renamed)
	save(p)
	s.want("p.yaml", renamed)
	for range 3 {
		p.Chord("z")
	}
	awaitText(p, numbers)
	p.Chord("y")
	p.See(edge("large", "union"))
}

func testPorts(browser context.Context, t *testing.T) {
	_, p := open(browser, t, "p.yaml", numbers)
	ports := func(want string) {
		p.Await(`[...document.querySelectorAll('[data-operator="deal"][data-output]')].map((port) => port.dataset.output).join() === %q`, want)
	}
	add(p, "card", "deal")
	p.Read(box("deal"), "Card dealer")
	p.Read(`[data-setting="hands"] .doc`, "How many outputs")
	ports("hand1")
	p.Press("3" + kb.Enter)
	ports("hand1,hand2,hand3")
	add(p, "discard", "discard")
	p.Click(edge("deal", "discard") + " .cut")
	p.Await("!document.querySelector(%q)", edge("deal", "discard"))
	p.Click(socket("deal", "output", "hand3"))
	p.Click(box("discard"))
	p.Await(`document.querySelector("#text").value.includes("from: deal.hand3")`)
	p.Await(`document.querySelector("#answer-table tbody").innerText.trim() === "2\n5"`)
	p.Photograph("ports")
	p.Click(box("deal"))
	p.Type(field("hands"), "2")
	p.Drag(box("numbers"), box("numbers"), func() { p.Await(`document.querySelector("#text").value.includes("hands: 2")`) }) // a slow click
	p.Read("#preview-title", "numbers")
	ports("hand1,hand2")
	p.See(`[data-state="shutdown"] ` + box("discard"))
}

// Each box is selected, and each of its fields entered and left, in a copy that was saved on Windows too.
func testExamples(browser context.Context, t *testing.T) {
	paths, _ := filepath.Glob("../../examples/*/*.[ys][aq][ml]*")
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return strings.HasSuffix(path, ".test.yaml") || strings.HasSuffix(path, "setup.sql")
	})
	if len(paths) < 15 {
		t.Fatalf("there are only the examples %s", paths)
	}
	nobody := httptest.NewServer(http.NotFoundHandler()) // takes the place of the examples' servers
	defer nobody.Close()
	for i, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			f, name := newFolder(t), filepath.Base(path)
			succeed(t, os.CopyFS(f.path, os.DirFS(filepath.Dir(path))))
			text := regexp.MustCompile(`(localhost|127\.0\.0\.1):\d+`).ReplaceAllString(f.read(name), nobody.Listener.Addr().String())
			if i%2 == 1 {
				text = "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
			}
			f.write(name, text)
			p := browsertest.Open(browser, t, f.studio(name).link, true)
			p.See("[data-name]")
			p.Await(`[...document.querySelectorAll("[data-name]")].every((box) => {
				box.click();
				for (const field of document.querySelectorAll("#sheet :is(input, textarea, select)")) field.focus();
				return true;
			})`)
			p.Photograph("example-" + filepath.Base(filepath.Dir(path)))
			p.Await(`!document.querySelector("#text").focus()`)
			p.Press("#")
			save(p)
			p.Chord("z")
			p.Read("#phase", "Not saved")
			save(p)
			f.want(name, text)
		})
	}
}

func testOtherEditor(browser context.Context, t *testing.T) {
	s, p := open(browser, t, "p.yaml", numbers)
	p.Click(box("large"))
	p.Read("#row-count", "3")
	theirs := strings.Replace(numbers, "count: 6", "count: 8", 1)
	s.write("p.yaml", theirs)
	p.Read("#row-count", "5")

	p.Type(field("where"), "n > 6")
	p.Read("#row-count", "1")
	theirs = strings.Replace(theirs, "count: 8", "count: 9", 1)
	s.write("p.yaml", theirs)
	merged := strings.Replace(theirs, "n > 2", "n > 6", 1)
	awaitText(p, merged)
	s.want("p.yaml", theirs)

	theirs = strings.Replace(theirs, "n > 2", "n > 4", 1)
	s.write("p.yaml", theirs)
	p.Read("#notice", "the same lines")
	awaitText(p, theirs)
	p.Await("document.querySelector(%q).value === 'n > 4'", field("where"))
	p.Click("#undo")
	awaitText(p, merged)
	s.want("p.yaml", theirs)
}

func testScript(browser context.Context, t *testing.T) {
	orders, customers, _ := shop()
	const script = "CREATE VIEW large AS SELECT * FROM 'orders.csv' WHERE amount >= 98;\n\n" +
		"SELECT city, count(*) AS orders\nFROM large JOIN 'customers.csv' USING (customer)\nGROUP BY city"
	s, p := open(browser, t, "p.sql", script, "orders.csv", orders, "customers.csv", customers)
	p.Read("#answer-table td", "Bergen")
	p.Photograph("script")
	p.Click(box("large"))
	p.Read("#answer-table th", "amount")
	p.Await(`!((text) => { text.focus(); text.selectionStart = text.value.length; })(document.querySelector("#text"))`)
	p.Press(" HAVING town = 'Cork'")
	p.Read("#problems", "line 5")
	p.Press(strings.Repeat(kb.Backspace, 13) + "city = 'Cork'")
	p.Await(`document.querySelector("#answer-table tbody").rows.length === 1`)
	p.Click("#save-test")
	p.Read("#notice", "p.test.yaml")
	s.want("p.sql", script+" HAVING city = 'Cork'")
	s.weir("test")
}

func testPreview(browser context.Context, t *testing.T) {
	const markup = "<img src=x onerror=alert(1)>"
	s, p := open(browser, t, "p.yaml", `operators:
  pushed: {type: input, schema: "text: string"}
  parsed: {type: map, from: pushed, select: "text::int as n"}
  out: {type: write, from: parsed, path: out.csv}
`)
	p.Click(box("parsed"))
	p.Click("button.source.warning")
	p.Type("#given-rows", `{"text": "4"}`+kb.Enter+`{"text": "`+markup+`"}`+kb.Enter+`{"text": "9007199254740993"}`)
	p.Click("#given button")
	p.Read("#answer-table td", "9007199254740993")
	p.Await(`!document.querySelector("#answer-plotted").focus()`)
	p.Press(kb.End)
	p.See("#answer-plot path")
	p.Click("#tab-rejects")
	p.Read("#rejects", markup)
	p.Photograph("rejects")
	p.Click("#save-test")
	p.Read("#notice", "parsed on a sample")
	s.weir("test")
	s.write("p.yaml", strings.Replace(s.read("p.yaml"), "text::int", "text::int + 1", 1))
	if s.command("test").Run() == nil {
		t.Errorf("the test still passes once the pipeline is changed:\n%s", s.read("p.test.yaml"))
	}
}

func testSecret(browser context.Context, t *testing.T) {
	const written = "operators:\n  hook: {type: http_read, token: swordfish}\n"
	_, p := open(browser, t, "p.yaml", written)
	p.See(field("token"))
	if sheet := browsertest.Eval[string](p, `[...document.querySelectorAll("#sheet *")].map((e) => e.textContent + e.value).join()`); strings.Contains(sheet, "swordfish") {
		t.Error("the sheet shows the secret")
	}
	p.Type(field("token"), "hunter2"+kb.Enter)
	p.Read(`[data-setting="token"] .error`, "environment variable")
	awaitText(p, written)
	p.Type(field("token"), "HOOK_TOKEN"+kb.Enter)
	awaitText(p, strings.Replace(written, "swordfish", `"${env:HOOK_TOKEN}"`, 1))
}

func testRunning(browser context.Context, t *testing.T) {
	const endless = "operators:\n  numbers: {type: generate, rate: 100}\n  out: {type: discard, from: numbers}\n"
	s, p := open(browser, t, "p.yaml", endless)
	p.Click("#run")
	p.Read("#diagnosis", "Rows are flowing")
	if status := s.weir("status", "p"); !strings.Contains(status, "numbers") {
		t.Errorf("weir status gave %s", status)
	}
	p.Click("#studio a")
	p.Click("#stop")
	p.See("#run")

	s.write("p.yaml", strings.Replace(endless, "type: discard", "type: failing_sink, after: 3", 1))
	p.Read(box("out"), "fails")
	p.Click("#run")
	p.Read("#notice", "failing on demand")

	s.write("p.yaml", strings.ReplaceAll(endless, "numbers", "renamed"))
	p.Click("#studio a")
	p.Click("#run")
	p.Read("#notice", "numbers")
	p.Photograph("refused")
	p.Click("#run-fresh")
	p.Read("#diagnosis", "Rows are flowing")
}

func testForty(browser context.Context, t *testing.T) {
	text := "operators:\n"
	for _, plant := range []string{"antwerp", "bergen", "cork", "gdansk", "izmir", "lisbon"} {
		text += strings.ReplaceAll(`  @: {type: generate, count: 5000, event_time: "to_timestamp(n)"}
  @_decoded: {type: map, from: @, select: "n % 8 as sensor, 60 + 30 * sin(n / 90) as celsius"}
  @_valid: {type: filter, from: @_decoded, where: celsius > 31}
  @_faulty: {type: discard, from: @_valid.else}
  @_minutes: {type: aggregate, from: @_valid, window: {tumble: 1m}, select: avg(celsius) as celsius}
  @_log: {type: write, from: @_minutes, path: @.csv}
`, "@", plant)
	}
	text += `  all: {type: union, from: [antwerp_minutes, bergen_minutes, cork_minutes, gdansk_minutes, izmir_minutes, lisbon_minutes]}
  hot: {type: filter, from: all, where: celsius > 80}
  alarms: {type: write, from: hot, path: "-"}
  archive: {type: write, from: all, path: all.parquet}
`
	_, p := open(browser, t, "plants.yaml", text)
	p.Await(`document.querySelectorAll('.box[data-state="started"]').length === 40`)
	p.Photograph("forty")
	p.Click("#show-text")
	p.Click("#fit")
	p.Photograph("forty-fitted")
	p.Click(box("hot"))
	p.Read("#answer-table th", "celsius")
	p.Await("document.querySelector(%q).getBoundingClientRect().height >= 36", box("hot"))
	p.Photograph("forty-near")
}

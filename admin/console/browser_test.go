package console_test

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/weirstream/weir/admin/internal/browsertest"
	"github.com/weirstream/weir/operator"
)

func TestInABrowser(t *testing.T) {
	browser := browsertest.Start(t)
	for name, test := range map[string]func(context.Context, *testing.T){
		"suspending backs the input up, and resuming brings rows": testSuspendAndResume,
		"values and names stay text, and numbers exact":           testTextAndNumbers,
		"changing rows show as inserts and deletes":               testChanges,
		"a query is a live table or a plot":                       testQuery,
		"the mouse pans, zooms and opens composites":              testMouse,
		"the keyboard reaches everything":                         testKeyboard,
		"an ended page finds the next run":                        testNextRun,
		"rejects say where they are":                              testRejectsElsewhere,
		"nothing stale is shown as live":                          testStale,
		"forty operators can be found and read":                   testFortyOperators,
		"a restart is told, and ends no suspension":               testRestart,
		"live rows can be selected and copied":                    testCopy,
		"drops show, and the totals add up":                       testDrops,
		"a pasted link and many windows":                          testManyWindows,
		"a wrong token, the end of the run and a lost server":     testTokenAndEnd,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(browser, t)
		})
	}
}

const nested = `
composites:
  evens:
    outputs: even
    operators:
      wide: {type: map, from: in, select: "n, repeat('x', 2000) as padding"}
      even: {type: filter, from: wide, where: n % 2 = 0}
operators:
  numbers: {type: generate, rate: 2000}
  inner: {type: evens, from: numbers}
  double: {type: map, from: inner, select: "n * 2 as twice, length(padding) as size"}
  out: {type: discard, from: double}
`

func testSuspendAndResume(browser context.Context, t *testing.T) {
	p := browsertest.Open(browser, t, serve(t, start(t, loadText(t, nested), t.TempDir())).Link(), false)
	p.Click(box("double"))
	p.Read("#row-table td", "2000")
	p.Read("#checkpoint-table td", "B")

	p.Click("#suspend")
	p.Read("#selected-state", "Suspended")
	p.Read("#diagnosis-text", "double is suspended and is holding its input")
	p.See(`.edge-label[data-to="double"][data-flow="full"]`)
	p.Await(`/Waiting[1-9].*Input queue100%%/.test(document.querySelector("#figures").textContent)`)
	p.Await(`window.lastSeen = Number(document.querySelector("#row-table td").textContent) + 1`)

	p.Click("#resume")
	p.Await(`Number(document.querySelector("#row-table td").textContent) > lastSeen + 1000`)
	p.Read("#selected-state", "Running")
	p.See(`.edge-label[data-to="double"][data-flow="flowing"]`)
	p.Await(`document.activeElement.id === "resume"`)

	p.Await(`document.querySelector("#row-scroller").scrollTop = 100`)
	p.Read("#rows-note", "Held while you read")
	p.Await(`window.held = document.querySelector("#row-table td"), window.totals = document.querySelector("#totals").textContent`)
	p.Await(`document.querySelector("#totals").textContent !== totals`)
	p.Await(`held.isConnected && document.querySelector("#row-scroller").scrollTop === 100`)
}

const hostile = `
name: "a&amp;b"
operators:
  in:
    type: input
    schema: {"<b>text</b>": string, big: int, exact: "decimal(38, 10)"}
  odd:
    type: filter
    from: in
    where: '"<b>text</b>" <> ''<u>setting</u>'''
  out: {type: discard, from: odd}
`

func testTextAndNumbers(browser context.Context, t *testing.T) {
	job := start(t, loadText(t, hostile), "")
	p := browsertest.Open(browser, t, serve(t, job).Link(), false)
	p.Click(box("in"))
	sending, stop := context.WithCancel(t.Context())
	defer stop()
	go func() { // a row is only seen if the tap is in place
		for ; sending.Err() == nil; time.Sleep(50 * time.Millisecond) {
			_ = job.Send(sending, "in", operator.Delivery{Records: []byte(
				`{"<b>text</b>": "<img src=x onerror=alert(1)>\u202e\u001b", "big": 9223372036854775807, "exact": 1234567890123456789012345678.0123456789}` + "\n")})
		}
	}()
	p.Read("h1", "a&amp;b")
	p.Read("#row-table th", "<b>text</b>")
	p.Read("#row-table td", "<img src=x onerror=alert(1)>‹U+202E›␛")
	p.Read("#row-table td", "9223372036854775807")
	p.Read("#row-table td", "1234567890123456789012345678.0123456789")

	_ = job.Send(t.Context(), "in", operator.Delivery{Records: []byte(`{"big": "<s>bad</s>"}` + "\n")})
	p.Click("#tab-rejects")
	p.Read("#rejects code", "<s>bad</s>")
	p.Click("#tab-schemas")
	p.Read("#schemas dt", "<b>text</b>")
	p.Click(box("odd"))
	p.Click("#tab-settings")
	p.Read("#settings dd", "<u>setting</u>")
	p.Await(`!document.querySelector("b, u, s, main img")`)
}

func testChanges(browser context.Context, t *testing.T) {
	job := start(t, loadText(t, `operators:
  in: {type: input, schema: "id: int, v: string", changes: {upsert: [id]}}
  out: {type: write, from: in, path: "${here}/out.jsonl"}
`), "")
	p := browsertest.Open(browser, t, serve(t, job).Link(), false)
	p.Click(box("in"))
	sending, stop := context.WithCancel(t.Context())
	defer stop()
	go func() {
		for ; sending.Err() == nil; time.Sleep(50 * time.Millisecond) {
			_ = job.Send(sending, "in", operator.Delivery{Records: []byte(`{"id":1,"v":"<b>old</b>"}` + "\n" + `{"id":1,"v":"new"}` + "\n")})
		}
	}()
	p.Read("#row-table th", "_change")
	p.Read("#row-table tr.deleted td", "<b>old</b>")
	p.Read("#row-table tr:not(.deleted) td", "insert")
	p.Read(`.edge-label[data-from="in"]`, "±")
	p.Click("#tab-schemas")
	p.Read("#schemas h3", "changing")
}

func testQuery(browser context.Context, t *testing.T) {
	job := start(t, loadText(t, `operators:
  in: {type: input, schema: "who: string, amount: int", changes: {upsert: [who]}}
  people: {type: serve, from: in, name: <i>people</i>}
`), "")
	send := func(records string) {
		succeed(t, job.Send(t.Context(), "in", operator.Delivery{Records: []byte(records + "\n")}))
	}
	send(`{"who": "<b>first</b>", "amount": 9223372036854775807}`)
	p := browsertest.Open(browser, t, serve(t, job).Link(), true)
	p.Click("#query-run")
	p.Read("#answer-table td", "<b>first</b>")
	p.Read("#answer-table td", "9223372036854775807")
	send(`{"who": "<b>first</b>", "amount": 10}` + "\n" + `{"who": "second", "amount": 70}`)
	p.Read("#answer-note", "2 rows")

	p.Await(`!document.querySelector("#answer-plotted").focus()`)
	p.Press(kb.ArrowDown)
	p.See(`#answer-plot svg[aria-label$="from 10 to 70"]`)

	p.Await(`!document.querySelector("#query-text").focus() && !document.querySelector("#query-text").select()`)
	p.Press("FROM read('<u>x</u>.csv')" + kb.Enter)
	p.Read("#query-error", "no file or operator")
	p.Await(`!document.querySelector("b, i, u") && document.querySelector("#answer").hidden`)
}

func testMouse(browser context.Context, t *testing.T) {
	p := browsertest.Open(browser, t, serve(t, start(t, loadText(t, nested), "")).Link(), false)
	p.Click(".toggle")
	p.See(box("inner/even"))
	p.Await(`window.where = () => document.querySelector(%q).getBoundingClientRect(), window.fitted = where()`, box("out"))
	p.Do(chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, 50, 200, chromedp.ButtonLeft),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, 150, 200, chromedp.ButtonLeft),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, 150, 200, chromedp.ButtonLeft))
	p.Await("Math.round(where().x - fitted.x) === 100")
	p.Click("#zoom-in")
	p.Await("where().width > fitted.width")
	p.Click("#fit")
	p.Await("where().x === fitted.x")

	p.Click(".toggle")
	p.See(".composite")
	p.Click(`#operators button[title^="inner/wide"]`)
	p.See(box("inner/wide") + `[aria-pressed="true"]`)
}

func testKeyboard(browser context.Context, t *testing.T) {
	p := browsertest.Open(browser, t, serve(t, start(t, loadText(t, nested), "")).Link(), false)
	focused := func(selector string) {
		t.Helper()
		p.See(selector + ":focus-visible")
	}
	p.See(box("inner"))
	p.Press(kb.Tab + kb.Tab)
	focused(box("numbers"))
	p.Press(kb.ArrowDown + "o")
	p.See(`.toggle[aria-expanded="true"]`)
	focused(box("inner"))
	p.Press(kb.ArrowDown + kb.ArrowDown + kb.Enter)
	p.Read("#selected", "inner/even")
	p.See(`.edge-label[data-from="inner/wide"][data-to="inner/even"][data-flow="flowing"]`)
	focused(box("inner/even") + `[aria-pressed="true"]`) // after the figures have changed

	p.Press(strings.Repeat(kb.Tab, 7))
	focused("#suspend")
	p.Press(kb.Enter)
	p.Read("#selected-state", "Suspended")
	p.See(`#restart[aria-disabled="false"]`)
	p.Press(kb.Tab + kb.Tab + kb.Enter)
	p.Read("#command-done", "Restarted inner/even")
	p.Press(kb.Tab + kb.Tab + kb.ArrowRight + kb.ArrowRight)
	focused(`#tab-settings[aria-selected="true"]`)
	p.Read("#settings dd", "n % 2 = 0")

	p.Press(kb.Escape + "o")
	p.See("#overview")
	focused(".composite " + box("inner"))
	p.Await("!document.querySelector(%q)", box("inner/even"))
}

func testTokenAndEnd(browser context.Context, t *testing.T) {
	job := start(t, loadText(t, nested), t.TempDir())
	server := serve(t, job)
	p := browsertest.Open(browser, t, server.URL()+"/#token=wrong", true)
	p.Read("#sign-in", "The token is wrong")

	link, err := url.Parse(server.Link())
	succeed(t, err)
	p.Press(strings.TrimPrefix(link.Fragment, "token=") + kb.Enter)
	p.Read("#phase", "Live")
	p.Await(`!location.href.includes("token") && localStorage.length === 0 && document.cookie === ""`)

	other := serve(t, job)
	lost := browsertest.Open(browser, t, other.Link(), true)
	lost.Read("#phase", "Live")
	lost.Do(chromedp.Reload())
	lost.Read("#phase", "Live")
	other.Close(t.Context())
	lost.Read("#notice", "The run does not answer")

	p.Click(box("double"))
	succeed(t, errors.Join(job.Stop(t.Context()), job.Wait()))
	p.Read("#notice", "The run has ended")
	p.See(`#suspend[aria-disabled="true"]`)
}

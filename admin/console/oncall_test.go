package console_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/admin/internal/browsertest"
	"github.com/weirstream/weir/admin/web"
	"github.com/weirstream/weir/connector/connectortest"
	"github.com/weirstream/weir/internal/testkit"
	"github.com/weirstream/weir/operator"
)

func stop(t *testing.T, job *weir.Job) {
	t.Helper()
	succeed(t, errors.Join(job.Stop(t.Context()), job.Wait()))
}

func testNextRun(browser context.Context, t *testing.T) {
	const token = "the-same-token-each-time"
	address := testkit.FreeAddress(t)
	run := func(token string) (end func()) {
		server, err := web.Listen(web.Config{Address: address, Token: token})
		succeed(t, err)
		t.Cleanup(func() { server.Close(t.Context()) })
		job := start(t, loadText(t, nested), t.TempDir())
		server.Serve(job)
		return func() { stop(t, job); server.Close(t.Context()) }
	}
	end := run(token)
	p := browsertest.Open(browser, t, "http://"+address+"/#token="+token, true)
	for _, next := range []string{token, ""} {
		p.Read("#phase", "Live")
		end()
		p.Await(`/Ended|Disconnected/.test(document.querySelector("#phase").textContent)`)
		end = run(next)
	}
	p.Read("#sign-in", "belongs to an earlier run")
}

const picky = `operators:
  in: {type: input, schema: "s: string"}
  parse: {type: map, from: in, select: "s::int as n"%s}
  out: {type: discard, from: parse}
`

func send(t *testing.T, job *weir.Job, records string) {
	t.Helper()
	succeed(t, job.Send(t.Context(), "in", operator.Delivery{Records: []byte(records + "\n")}))
}

func testRejectsElsewhere(browser context.Context, t *testing.T) {
	pipeline, state := loadText(t, fmt.Sprintf(picky, "")), t.TempDir()
	config := configOf(t, state)
	first := startWith(t, pipeline, config)
	send(t, first, `{"s":"x"}`)
	stop(t, first)
	resumed := startWith(t, pipeline, config)
	p := browsertest.Open(browser, t, serve(t, resumed).Link(), true)
	p.Click(box("parse"))
	p.Click("#tab-rejects")
	p.Read("#rejects", "1 in all, are in "+config.Rejects)
	stop(t, resumed)
	p.Read("#phase", "Ended")
	p.Click(box("in"))
	p.Read("#rejects", "No row has been rejected")
	p.Click(box("parse"))
	p.Read("#rejects", config.Rejects)
}

func testStale(browser context.Context, t *testing.T) {
	server := serve(t, start(t, loadText(t, nested), t.TempDir()))
	address, err := url.Parse(server.Link())
	succeed(t, err)
	link := connectortest.NewLink(t, address.Host)
	address.Host = link.Address
	p := browsertest.Open(browser, t, address.String(), true)
	p.Click(box("double"))
	p.Click("#suspend")
	p.Read("#checkpoint-summary", "The next one waits")
	p.Click("#checkpoint-now")
	p.See("#checkpoint-error")
	p.Click("#resume")
	p.Await(`document.querySelector("#checkpoint-error").hidden`)
	for _, cut := range []func(){link.Freeze, link.Cut} {
		p.Read("#diagnosis-text", "Rows are flowing")
		cut()
		p.Read("#phase", "Disconnected")
		p.Await(`!/flowing|Running|Live\b(?! rows)|\d\/s/.test(document.body.innerText)`)
		link.Mend()
	}
}

func testFortyOperators(browser context.Context, t *testing.T) {
	name := func(i int) string { return fmt.Sprintf("enrich_the_customer_orders_step_%02d", i) }
	text := "operators:\n  " + name(0) + ": {type: generate, rate: 10}\n"
	for i := 1; i < 40; i++ {
		text += fmt.Sprintf("  %s: {type: filter, from: %s, where: n >= 0}\n", name(i), name(i-1))
	}
	p := browsertest.Open(browser, t, serve(t, start(t, loadText(t, text), "")).Link(), false)
	p.See(box(name(39)))
	p.Await(`window.size = (e) => parseFloat(getComputedStyle(e).fontSize) * e.getBoundingClientRect().width / e.offsetWidth`)
	p.Await(`[...document.querySelectorAll(".name, #operators button")].every((e) => e.scrollWidth <= e.clientWidth && size(e) >= 9)`)
	p.Photograph("chain")
	p.Click("#fit")
	p.Type("#search-text", "step_37"+kb.Enter)
	p.Read("#selected", name(37))
	p.Await(`((e, r = e.getBoundingClientRect()) => size(e) >= 12 && e.parentNode.contains(document.elementFromPoint(r.x + 5, r.y + 5)))(document.querySelector(%q))`, box(name(37))+" .name")
}

func testRestart(browser context.Context, t *testing.T) {
	job := start(t, loadText(t, nested), "")
	p := browsertest.Open(browser, t, serve(t, job).Link(), false)
	p.Click(box("double"))
	p.Click("#suspend")
	p.Read("#selected-state", "Suspended")
	taken := job.Status().Written
	p.Click("#restart")
	p.Read("#command-done", "Restarted double")
	p.See(`#resume[aria-disabled="false"]`)
	if p.Read("#selected-state", "Suspended"); job.Status().Written != taken {
		t.Error("it has passed rows on")
	}
}

func testCopy(browser context.Context, t *testing.T) {
	const value = "a 👩‍👩‍👧\r\nb\u202e"
	job := start(t, loadText(t, "operators:\n  in: {type: input, schema: 'n: int, s: string'}\n  out: {type: write, from: in, path: '${here}/out.jsonl'}"), "")
	p := browsertest.Open(browser, t, serve(t, job).Link(), false)
	sending, end := context.WithCancel(t.Context())
	defer end()
	go func() {
		for n := 0; sending.Err() == nil; n++ {
			_ = job.Send(sending, "in", operator.Delivery{Records: fmt.Appendf(nil, `{"n":%d,"s":%q}`+"\n", n, value)})
			time.Sleep(20 * time.Millisecond)
		}
	}()
	p.Click(box("in"))
	p.Read("#row-table td", "a 👩‍👩‍👧␍␊b")
	p.Await(`document.querySelector("#row-scroller").scrollIntoView(), document.querySelector("#row-table tr:nth-child(2)")`)
	p.Drag("#row-table tbody tr:nth-child(1) td", "#row-table tbody tr:nth-child(2) td", func() { p.Read("#rows-note", "Held while you read") })
	p.Await(`window.held = getSelection().toString(), window.totals = document.querySelector("#totals").textContent`)
	p.Await(`document.querySelector("#totals").textContent !== totals && held !== "" && getSelection().toString() === held`)
	copied := browsertest.Eval[string](p, `{
		const event = new ClipboardEvent("copy", {clipboardData: new DataTransfer(), bubbles: true, cancelable: true});
		getSelection().selectAllChildren(document.querySelector("#row-table td:last-child"));
		document.body.dispatchEvent(event);
		event.clipboardData.getData("text/plain");
	}`)
	if copied != value {
		t.Errorf("it copies %q", copied)
	}
}

func testDrops(browser context.Context, t *testing.T) {
	job := start(t, loadText(t, fmt.Sprintf(picky, ", on_error: drop")), "")
	send(t, job, strings.Repeat(`{"s":"x"}`+"\n", 6)+`{"s":"1"}`)
	p := browsertest.Open(browser, t, serve(t, job).Link(), false)
	p.Read(`[data-losing="true"] `+box("parse"), "6 dropped")
	p.Read("#operators tr:nth-child(2) td:last-child", "6")
	p.Read("#totals", "Read7Written1Rejected0Dropped6")
}

func testManyWindows(browser context.Context, t *testing.T) {
	server := serve(t, start(t, loadText(t, fmt.Sprintf(picky, "")), ""))
	for range 8 {
		p := browsertest.Open(browser, t, server.URL(), true)
		p.Type("#token", server.Link()+kb.Enter)
		p.Read("#diagnosis h2", "Status")
		p.Click(box("parse"))
		p.Read("#rows-note", "Waiting for rows")
	}
}

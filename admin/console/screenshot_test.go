package console_test

import (
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/weirstream/weir/admin/internal/browsertest"
)

// The picture in the docs is demo-light.png.
func TestScreenshots(t *testing.T) {
	if *browsertest.Screenshots == "" {
		t.Skip("give -screenshots FOLDER to take them")
	}
	browser := browsertest.Start(t)
	t.Run("demo", func(t *testing.T) {
		pipeline := load(t, demo)
		t.Chdir(t.TempDir()) // the page shows where the state is
		p := browsertest.Open(browser, t, serve(t, start(t, pipeline, ".weir/market/state")).Link(), false)
		p.Click("#open-all")
		p.See(box("clean/parse"))
		p.Click(box("bargains"))
		p.Await(`document.querySelector("#rate-chart path").getBBox().width > 85`) // of 100
		p.Photograph("demo")
		p.Click(box("clean/parse"))
		p.Click("#tab-rejects")
		p.Click("#suspend")
		p.See(`.edge-label[data-flow="full"]`)
		p.Photograph("suspended")
	})
	t.Run("query", func(t *testing.T) {
		p := browsertest.Open(browser, t, serve(t, start(t, load(t, "../../examples/serving/shop.sql"), "")).Link(), false)
		p.Click("#query-run")
		p.Read("#answer-table td", "1")
		p.Photograph("query")
		p.Await(`!document.querySelector("#query-view").focus()`)
		p.Press(kb.ArrowDown)
		p.Read("#answer-note", "8 rows")
		p.Await(`!document.querySelector("#answer-plotted").focus()`)
		p.Press(kb.End)
		p.Photograph("plot")
	})
	t.Run("large", func(t *testing.T) {
		p := browsertest.Open(browser, t, serve(t, start(t, load(t, large), "")).Link(), false)
		p.Click("#open-all")
		p.See(`.edge-label[data-to="dashboard"][data-flow="flowing"]`)
		p.Photograph("large")
		p.Await(`window.before = document.querySelector("#canvas svg")`)
		p.Click("#widen")
		p.Await("!before.isConnected")
		p.Photograph("wide")
		p.Click("#open-all")
		p.See(".composite " + box("cork"))
		p.Click(box("against_the_fleet_mean"))
		p.Click("#tab-settings")
		p.See("#settings dd")
		p.Photograph("closed")
	})
}

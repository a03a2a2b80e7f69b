// Package console is the live console of a job: an embedded page, and the data that it
// needs beyond the control API of package admin.
//
//	GET /console/topology               a weir.Topology
//	GET /console/layout?open=NAME…      where to draw it, with these composites open; shape is the window's height over its width
//	GET /console/figures?wait           the latest figures; with wait, in a second or at the job's end
//	GET /console/operator?name=NAME     settings, counters and latest rejects
//	GET /console/rows?stream=NAME.PORT  one sample of rows as they come, each a JSON array of texts
//	GET /console/views                  the served views, each with a query of it
//	POST /console/query                 the columns and first rows of the answer to the query in the body
package console

import (
	"crypto/rand"
	"embed"
	"net/http"
	"strconv"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/admin/internal/httpapi"
	"github.com/weirstream/weir/admin/internal/layout"
)

//go:embed index.html assets
var files embed.FS

type console struct {
	job      *weir.Job
	topology weir.Topology
	run      string // tells a page that was left open that another run has the address now
}

func (c console) layout(_ http.ResponseWriter, r *http.Request) (any, error) {
	shape, _ := strconv.ParseFloat(r.URL.Query().Get("shape"), 64)
	return layout.Of(c.topology, layout.Options{Open: r.URL.Query()["open"], Shape: shape})
}

// New returns the console of a job: the page at /, its files under /assets/, and its
// data under /console/. It trusts every caller, so whoever serves it guards /console/.
// The page's buttons call admin.NewHandler, which must be served under /v1/.
func New(job *weir.Job) http.Handler {
	c, mux := console{job, job.Topology(), rand.Text()}, http.NewServeMux()
	mux.Handle("GET /{$}", http.FileServerFS(files))
	mux.Handle("GET /assets/{file}", http.FileServerFS(files))
	mux.Handle("GET /console/topology", httpapi.Endpoint(func(http.ResponseWriter, *http.Request) (any, error) { return c.topology, nil }))
	mux.Handle("GET /console/layout", httpapi.Endpoint(c.layout))
	mux.Handle("GET /console/figures", httpapi.Endpoint(c.figures))
	mux.Handle("GET /console/operator", httpapi.Endpoint(c.operator))
	mux.Handle("GET /console/rows", httpapi.Endpoint(c.rows))
	mux.Handle("GET /console/views", httpapi.Endpoint(c.views))
	mux.Handle("POST /console/query", httpapi.Endpoint(c.query))
	return httpapi.Confined(mux)
}

// Assets returns the handler of /assets/ alone, which needs no job.
func Assets() http.Handler { return httpapi.Confined(http.FileServerFS(files)) }

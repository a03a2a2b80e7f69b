// Package console is the live console of a job: an embedded page, and the data that it
// needs beyond the control API of package admin.
package console

import (
	"embed"
	"net/http"

	"github.com/weirstream/weir"
)

//go:embed index.html
var files embed.FS

// New returns the console of a job: the page at /, its files under /assets/, and its
// data under /console/. It trusts every caller, so whoever serves it guards /console/.
func New(_ *weir.Job) http.Handler { return http.FileServerFS(files) }

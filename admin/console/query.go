package console

import (
	"encoding/json"
	"net/http"

	"github.com/weirstream/weir/admin/internal/httpapi"
	"github.com/weirstream/weir/internal/sql/syntax"
)

// answerRows is how many rows of an answer the page gets.
const answerRows = 1000

type view struct {
	Name  string `json:"name"`
	Query string `json:"query"`
}

func (c console) views(http.ResponseWriter, *http.Request) (any, error) {
	views := []view{}
	for _, v := range c.job.Views() {
		views = append(views, view{v.Name, "SELECT * FROM " + syntax.QuoteName(v.Name) + " ORDER BY 1 LIMIT 100"})
	}
	return views, nil
}

type answerColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

type answer struct {
	Columns []answerColumn    `json:"columns"`
	Rows    []json.RawMessage `json:"rows"`
	Cut     bool              `json:"cut"` // there are more
}

func (c console) query(_ http.ResponseWriter, r *http.Request) (any, error) {
	statement, err := httpapi.Prepare(c.job, r)
	if err != nil {
		return nil, err
	}
	a := answer{Rows: []json.RawMessage{}}
	for _, column := range statement.Columns.Fields() {
		a.Columns = append(a.Columns, answerColumn{column.Name, column.Type.String()})
	}
	for rows, err := range statement.Rows(r.Context()) {
		if err != nil {
			return nil, err
		}
		for i := range rows.Len {
			if a.Cut = len(a.Rows) == answerRows; a.Cut {
				return a, nil
			}
			a.Rows = append(a.Rows, httpapi.AppendCells(nil, rows.Row(i)))
		}
	}
	return a, nil
}

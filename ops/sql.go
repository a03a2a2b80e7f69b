package ops

import (
	"github.com/weirstream/weir/internal/sql"
	"github.com/weirstream/weir/operator"
)

// SQL gives the rows of a query:
//
//	p.Add("totals", ops.SQL{Query: "SELECT symbol, sum(qty) FROM trades GROUP BY ALL"}, trades)
type SQL struct {
	Query string `weir:"query,required,verbatim" doc:"One SELECT. It reads the streams in from by their names, and may call operators as table functions."`
}

// Define implements [operator.Operator].
func (SQL) Define() operator.Definition {
	return operator.Definition{
		Type: "sql", Display: "SQL",
		Doc:    "Gives the rows of a query. It is a composite of the operators that the query's plan needs.",
		Inputs: operator.In(), Variadic: true, Optional: true, Outputs: operator.Out(),
	}
}

// Typecheck implements [operator.Operator].
func (s SQL) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	return sql.Planner{Standard: Standard()}.Typecheck(tc, s.Query), nil
}

package expr_test

import (
	"fmt"
	"math"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

func Example() {
	batch := tuple.NewBatch(tuple.MustSchema("qty: int"))
	batch.Columns[0].Ints, batch.Len = []int64{1, math.MaxInt64, 30}, 3

	program, err := expr.Compile("qty * 2 > 10.5 and qty is not null", expr.Scope{Schema: batch.Schema})
	if err != nil {
		panic(err)
	}
	var failed expr.Failures
	result := program.NewEvaluator().Eval(batch, &failed)
	for row := range batch.Len {
		fmt.Printf("%s\n", text.AppendJSON(nil, result, row))
	}
	for row, err := range failed.All() {
		fmt.Println("row", row, err)
	}
	// Output:
	// false
	// null
	// true
	// row 1 (qty * 2): integer overflow
}

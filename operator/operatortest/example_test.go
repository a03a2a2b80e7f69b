package operatortest_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/operator/operatortest"
	"github.com/weirstream/weir/ops"
)

func ExampleTrace() {
	even := operatortest.Trace(ops.Filter{Where: "n % 2 = 0"})
	pipeline := weir.New("traced")
	numbers := pipeline.Add("numbers", ops.Generate{Count: new(int64(5))})
	pipeline.Add("print", ops.Write{Path: "-", Format: "jsonl"}, pipeline.Add("even", even, numbers))
	if _, err := pipeline.Run(context.Background(), weir.Config{}); err != nil {
		log.Fatal(err)
	}
	fmt.Println("violations:", even.Violations())
	// Output:
	// {"n":0}
	// {"n":2}
	// {"n":4}
	// violations: []
}

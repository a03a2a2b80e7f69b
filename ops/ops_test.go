package ops_test

import (
	ot "github.com/weirstream/weir/operator/operatortest"
	"github.com/weirstream/weir/ops"
)

var (
	printed     = ops.Write{Path: "-", Format: "csv"}
	numberInput = []ot.Input{{Schema: "n: int"}}
)

func upTo(n int64) ops.Generate { return ops.Generate{Count: &n} }

// overflowsAtTwo is n times 2^62, which fits an int for n below 2.
const overflowsAtTwo = "n * 4611686018427387904"

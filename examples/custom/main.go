// Custom is the weir command with three more operator types: a polling source, a
// blocking source and a stateful operator.
package main

import (
	"os"

	"github.com/weirstream/weir/cli"
	"github.com/weirstream/weir/ops"
)

var registry = ops.Standard().With(Spool{}, TCPLines{}, Deadband{})

func main() { os.Exit(cli.Main(registry)) }

// Line is a row of either source: one string column, called line.
type Line struct{ Line string }

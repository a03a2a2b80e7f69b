// Weir runs stream processing pipelines.
package main

import (
	"os"

	"github.com/weirstream/weir/cli"
	"github.com/weirstream/weir/ops/all"
)

func main() { os.Exit(cli.Main(all.Registry())) }

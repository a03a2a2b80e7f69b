// Package all has every built-in operator with every format and store. It links Parquet,
// Arrow and S3, which package ops leaves out to keep programs small.
package all

import (
	"github.com/weirstream/weir/format/arrow"
	"github.com/weirstream/weir/format/parquet"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/ops/file"
	"github.com/weirstream/weir/storage/s3"
)

// Plugins is for the Plugins field of a read or a write that is built in Go.
func Plugins() file.Plugins {
	return file.Plugins{
		Columnar: file.ColumnarFormats{Parquet: parquet.Format{}, Arrow: arrow.Format{}},

		Remote: file.Remotes{S3: s3.Buckets{}},
	}
}

// Registry returns the operator types of the weir command.
func Registry() operator.Registry {
	return ops.Standard().With(ops.Read{Plugins: Plugins()}, ops.Write{Plugins: Plugins()})
}

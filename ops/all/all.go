// Package all has every built-in operator with every format and store. It links Parquet,
// Arrow, S3 and the connectors, which package ops leaves out to keep programs small.
package all

import (
	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/connector/http"
	"github.com/weirstream/weir/connector/kafka"
	"github.com/weirstream/weir/connector/mqtt"
	"github.com/weirstream/weir/connector/nats"
	"github.com/weirstream/weir/connector/postgres"
	"github.com/weirstream/weir/internal/exec/file"
	"github.com/weirstream/weir/internal/format/arrow"
	"github.com/weirstream/weir/internal/format/parquet"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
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
	plugins := Plugins()
	in, out := connector.Decoding{Columnar: plugins.Columnar}, connector.Encoding{Columnar: plugins.Columnar}
	return ops.Standard().With(
		ops.Read{Plugins: plugins}, ops.Write{Plugins: plugins},
		kafka.Read{Decoding: in}, kafka.Write{Encoding: out},
		nats.Read{Decoding: in}, nats.Write{Encoding: out},
		mqtt.Read{Decoding: in}, mqtt.Write{Encoding: out},
		postgres.Read{}, postgres.Changes{}, postgres.Write{}, postgres.Lookup{},
		http.Read{Decoding: in}, http.Poll{Decoding: in}, http.Write{Encoding: out},
	)
}

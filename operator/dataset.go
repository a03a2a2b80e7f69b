package operator

import "github.com/weirstream/weir/tuple"

// Dataset names something outside the pipeline that an operator reads or writes, for a
// data catalogue. It is published as it is, so it must hold no secret.
type Dataset struct {
	// Namespace and Name follow OpenLineage's conventions: kafka://HOST:PORT and a topic, say.
	Namespace, Name string
	Written         bool // else it is read
	// Schema is by default that of the first output if it is read, and of the first input if written.
	Schema *tuple.Schema
}

package source

import "github.com/weirstream/weir/operator"

// Sampler is a source whose rows can be looked at, as `weir studio` does for its previews. No other source is started for that,
// and neither is an operator that calls out, unless it is a Sampler too.
type Sampler interface {
	// Sample returns an operator of the same columns that leaves no trace: it acknowledges nothing, moves no
	// position and makes nothing that lasts. It is run with no checkpoints, and cancelled once it has given enough.
	Sample() (operator.Operator, error)
}

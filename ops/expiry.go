package ops

import (
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/tuple"
)

// expiring is a table whose keys may each have a time at which they are forgotten.
type expiring struct {
	statestore.Table
	until *statestore.Timers // nil if keys are kept for ever
	known presence
}

// column returns the column that saves those times.
func (e *expiring) column(expires bool) statestore.Column {
	if !expires {
		return &e.known
	}
	e.until = statestore.NewExpiries(&e.Table)
	return e.until
}

// presence says of each key whether it has had a row. It is saved as a time that is null.
type presence struct{ statestore.Values[bool] }

func (*presence) Width() int { return 1 }

func (*presence) Save(ids []int32, to []*tuple.Vector) error {
	for range ids {
		to[0].AppendNull()
	}
	return nil
}

func (p *presence) Load(ids, _ []int32, _ []*tuple.Vector) error {
	for _, id := range ids {
		p.Of[id] = true
	}
	return nil
}

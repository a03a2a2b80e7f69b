package postgres

import (
	"context"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// offer is rows that are on their way to the server. They stay with the engine meanwhile,
// which presents them again, to this instance or the next.
type offer struct {
	*connector.Call
	rows    *tuple.Batch
	refused []refused // once the call has finished
	dropped bool      // by on_suspend, so other rows are presented
}

// startOffer has write send a copy of the rows.
func startOffer(c operator.Context, b *tuple.Batch, write func(context.Context, *tuple.Batch) ([]refused, error)) *offer {
	o := &offer{rows: b.Clone()}
	o.Call = connector.StartCall(c.Wake, func(ctx context.Context) (err error) {
		o.refused, err = write(ctx, o.rows)
		return err
	})
	return o
}

func (o *offer) disown() error {
	if o != nil {
		o.dropped = true
	}
	return nil
}

// settle rejects the rows that a finished offer had refused. It returns what Batch is to
// return, which passes over the offered rows unless on_suspend has dropped them since.
func (o *offer) settle(c operator.Context, presented int) error {
	if err := o.Err(); err != nil {
		return err
	}
	for _, r := range o.refused {
		if err := c.RejectRow(o.rows.Row(int(r.row)), operator.Failed, r.cause); err != nil {
			return err
		}
	}
	switch {
	case o.dropped:
		return operator.Later{}
	case presented > o.rows.Len:
		return operator.Later{Done: o.rows.Len}
	}
	return nil
}

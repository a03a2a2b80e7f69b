package weir

import (
	"context"
	"iter"
	"slices"

	"github.com/weirstream/weir/ops"
)

// Rows runs the pipeline, and yields the rows of one of its streams as values of the
// struct type T. If the run fails, its error comes last. Leaving the loop early
// cancels the run.
func Rows[T any](ctx context.Context, p *Pipeline, stream Stream, config Config) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		values, tapped := make(chan T), *p
		tapped.Nodes = slices.Clip(p.Nodes)
		tapped.Add("go-rows", ops.ToChan(values), stream)
		var err error
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			_, err = tapped.Run(ctx, config)
		}()
		for receiving := values; ; {
			select {
			case value, open := <-receiving:
				if !open {
					receiving = nil
				} else if !yield(value, nil) {
					cancel()
					<-ended
					return
				}
			case <-ended:
				if err != nil {
					yield(*new(T), err)
				}
				return
			}
		}
	}
}

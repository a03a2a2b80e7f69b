package kafka

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/operator"
)

const (
	fetchBytes      = 8 << 20 // from one broker at a time, at first
	leastFetchBytes = 1 << 20
	// How much a reader may have decompressed and not yet polled, beside one batch.
	mostDecompressed, leastDecompressed = 32 << 20, 4 << 20
	// recordFraming is more than a record takes beside its key, value and headers.
	recordFraming = 32
)

var errNoRoom = errors.New("too much has been decompressed")

// decompressor bounds what fetches take once they are decompressed, which the client's own
// limits do not. The client keeps the batches before one that is refused, and fetches
// the rest again.
type decompressor struct {
	kgo.Decompressor
	room    int64
	held    atomic.Int64
	refused atomic.Bool
	ask     int32 // for the polling goroutine
}

// newDecompressor gives an operator's readers a sixteenth of the run's memory between them.
func newDecompressor(info operator.Info) *decompressor {
	room := int64(mostDecompressed)
	if _, readers := info.Partition(); info.Memory() > 0 {
		room = min(room, max(info.Memory()/16/int64(readers), leastDecompressed))
	}
	return &decompressor{Decompressor: kgo.DefaultDecompressor(), room: room, ask: fetchBytes}
}

// Decompress implements [kgo.Decompressor].
func (d *decompressor) Decompress(batch []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if d.held.Load() >= d.room {
		d.refused.Store(true)
		return nil, errNoRoom
	}
	decompressed, err := d.Decompressor.Decompress(batch, codec)
	d.held.Add(int64(len(decompressed)))
	return decompressed, err
}

// release follows each poll.
func (d *decompressor) release(client *kgo.Client, polled kgo.Fetches) {
	if held := d.held.Load(); held > 0 {
		var size int
		for record := range polled.RecordsAll() {
			size += recordFraming + len(record.Key) + len(record.Value)
			for _, header := range record.Headers {
				size += len(header.Key) + len(header.Value)
			}
		}
		d.held.Add(-min(held, int64(size)))
	}
	if len(polled) > 0 && !errors.Is(polled.Err0(), context.DeadlineExceeded) && client.BufferedFetchRecords() == 0 && d.refused.Swap(false) {
		d.held.Store(0) // what is left was never to be polled, as aborted messages are not
		d.ask = max(d.ask/2, leastFetchBytes)
		client.UpdateFetchMaxBytes(d.ask, leastFetchBytes)
	}
}

package kafka

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/tuple"
)

// composer makes messages. It belongs to one instance.
type composer struct {
	*connector.Composer
	key    *connector.Field // nil if there is none
	record kmsg.Record
}

func newComposer(template *connector.Template) *composer {
	c := &composer{Composer: template.NewComposer()}
	c.key = c.Field("key")
	for _, header := range c.Headers {
		c.record.Headers = append(c.record.Headers, kmsg.Header{Key: header.Header})
	}
	return c
}

// batchOverhead is more than a batch of one adds to its record, and the client to both.
const batchOverhead = 96

// appendMessage appends a row's message: its length in four bytes, and then the protocol's
// form of a record. If the topic could never take it, it appends nothing and says why.
func (c *composer) appendMessage(dst []byte, row int, rules topicRules) ([]byte, error) {
	if c.record.Value = bytesOrNil(c.Payloads, row); c.key != nil {
		c.record.Key = bytesOrNil(c.key.Texts, row)
	}
	if rules.compacted && c.record.Key == nil {
		return dst, errors.New("it has no key, which a compacted topic needs")
	}
	for i, header := range c.Headers {
		c.record.Headers[i].Value = bytesOrNil(header.Texts, row)
	}
	longer := c.record.AppendTo(append(dst, 0, 0, 0, 0))
	size := len(longer) - len(dst) - 4
	if size+batchOverhead > rules.maxBytes {
		return dst, fmt.Errorf("its message is too large: it needs %d bytes, and the topic takes %d (max.message.bytes)", size+batchOverhead, rules.maxBytes)
	}
	binary.BigEndian.PutUint32(longer[len(dst):], uint32(size))
	return longer, nil
}

// bytesOrNil keeps empty apart from null, which the protocol takes nil for.
func bytesOrNil(v *tuple.Vector, row int) []byte {
	if v.IsNull(row) {
		return nil
	}
	if value := v.BytesAt(row); value != nil {
		return value
	}
	return []byte{}
}

// all yields the segment's messages, each with its length.
func (p segment) all() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for data := p.Messages; len(data) > 0; {
			size := 4 + binary.BigEndian.Uint32(data)
			if !yield(data[:size]) {
				return
			}
			data = data[size:]
		}
	}
}

// recordsOf reads back what appendMessage wrote.
func recordsOf(segments []segment, topic string) (records []*kgo.Record, err error) {
	for _, p := range segments {
		for data := range p.all() {
			var saved kmsg.Record
			if err := saved.ReadFrom(data[4:]); err != nil {
				return nil, fmt.Errorf("a saved message: %w", err)
			}
			record := &kgo.Record{Topic: topic, Key: saved.Key, Value: saved.Value}
			for _, header := range saved.Headers {
				record.Headers = append(record.Headers, kgo.RecordHeader{Key: header.Key, Value: header.Value})
			}
			records = append(records, record)
		}
	}
	return records, nil
}

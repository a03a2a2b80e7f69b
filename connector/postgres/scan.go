package postgres

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
)

// chunkSize ends a chunk of wide rows before it has a batch's number of them.
const chunkSize = 1 << 20

// identity tells apart rows whose cursors tie. It is a hash of the primary key, or of all
// that is read if there is none.
type identity struct{ High, Low int64 }

// appendKey appends values in a form that no other values have.
func appendKey(dst []byte, values ...[]byte) []byte {
	for _, value := range values {
		if value == nil {
			dst = append(dst, 0)
		} else {
			dst = append(binary.AppendUvarint(dst, uint64(len(value))+1), value...)
		}
	}
	return dst
}

// scanQuery selects the rows from the reader's position on, and up to a limit if there is
// one. After the schema's columns come the cursor, the number of the row's group of ties,
// which is 0 at the position, and the primary key.
func (r *reader) scanQuery(limit position) (sql string, params []string) {
	tied, ahead := "false", "true"
	if value, ok := r.at.value(); ok {
		tied, ahead, params = r.cursor+" = $1", r.cursor+" >= $1", []string{value}
		if r.Once {
			ahead += " OR " + r.cursor + " IS NULL"
		}
	} else if r.at == atNull {
		tied, ahead = "true", r.cursor+" IS NULL"
	}
	if value, ok := limit.value(); ok {
		params = append(params, value)
		ahead += fmt.Sprintf(" AND %s <= $%d", r.cursor, len(params))
	}
	columns := []string{
		quoteAll("t.", r.schema.Names()), r.cursor,
		fmt.Sprintf("CASE WHEN %s THEN 0 ELSE dense_rank() OVER (ORDER BY %s) END", tied, r.cursor),
	}
	if len(r.primary) > 0 {
		columns = append(columns, quoteAll("t.", r.primary))
	}
	return fmt.Sprintf("SELECT %s FROM %s t WHERE %s ORDER BY %s", strings.Join(columns, ", "), r.name, ahead, r.cursor), params
}

// scan emits the rows that were not yet read. They come from one query, which
// back-pressure holds up through the socket.
func (r *reader) scan(ctx context.Context, gate operator.Gate, conn *connection, limit position) error {
	// A suspension can find the goroutine parked in the gate, and must still free the server.
	defer context.AfterFunc(ctx, func() { _ = conn.Conn().Close() })()
	defer r.stamper.Rows.Reset()
	s := &scanner{reader: r, gate: gate, group: []byte("0"), skip: map[identity]int{}}
	for _, tie := range r.ties.Items {
		s.skip[tie]++
	}
	sql, params := r.scanQuery(limit)
	if err := conn.each(ctx, sql, params, s.take); err != nil {
		return err
	}
	return s.emit()
}

// scanner gathers the rows of one scan into chunks.
type scanner struct {
	*reader
	gate  operator.Gate
	group []byte           // of the last row
	skip  map[identity]int // the ties that earlier scans read, while in their group
	key   []byte

	// The chunk under way.
	rows, size int
	last       position   // of its last group, if that began in it
	newTies    []identity // its rows in its last group
	rejects    []operator.Reject
}

func (s *scanner) take(values [][]byte) error {
	width := s.schema.Len()
	cursor, group, identifying := values[width], values[width+1], values[width+2:]
	if len(identifying) == 0 {
		identifying = values[:width]
	}
	s.key = appendKey(s.key[:0], identifying...)
	hash := xxh3.Hash128(s.key)
	id := identity{int64(hash.Hi), int64(hash.Lo)}
	if !bytes.Equal(group, s.group) {
		s.group, s.skip = append(s.group[:0], group...), nil
		s.last, s.newTies = positionOf(cursor), s.newTies[:0]
	} else if s.skip[id] > 0 {
		s.skip[id]--
		return nil
	}
	s.newTies = append(s.newTies, id)

	batch := s.stamper.Rows
	if err := s.decoder.append(batch.Columns, values); err != nil {
		batch.Truncate(batch.Len)
		s.rejects = append(s.rejects, operator.Reject{
			Reason: operator.Undecodable, Message: err.Error(), Data: s.decoder.describe(values),
			Position: strings.TrimSpace(fmt.Sprintf("%s %s", s.name, cursor)),
		})
	} else {
		batch.Len++
	}
	for _, value := range values {
		s.size += len(value)
	}
	if s.rows++; s.rows < s.c.BatchSize() && s.size < chunkSize {
		return nil
	}
	return s.emit()
}

// emit sends the chunk, and moves the reader's place past it in the same step.
func (s *scanner) emit() error {
	if s.rows == 0 {
		return nil
	}
	s.link.retrier.Succeeded() // a long scan may be what ends an outage
	err := s.gate.Do(func() error {
		if s.last != "" {
			s.at, s.ties.Items = s.last, nil
		}
		s.ties.Items = append(s.ties.Items, s.newTies...)
		for _, reject := range s.rejects {
			if err := s.c.Reject(reject); err != nil {
				return err
			}
		}
		return s.stamper.Emit(s.split.Claim([]byte(s.at)), nil)
	})
	s.rows, s.size, s.last, s.newTies, s.rejects = 0, 0, "", s.newTies[:0], nil
	if err != nil {
		return connector.Permanent(err)
	}
	return nil
}

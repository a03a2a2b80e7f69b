package postgres

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/jackc/pglogrepl"
)

// The row messages of pgoutput, version 1, are read in place here, since pglogrepl copies each value.

var errMalformed = errors.New("the server sent a malformed message of logical replication")

// logMessage is one message. Only the fields of its kind are set, and they are valid until the next is parsed.
type logMessage struct {
	kind pglogrepl.MessageType

	begin  pglogrepl.BeginMessage
	commit pglogrepl.CommitMessage

	relation uint32
	old, new logTuple // old is empty unless the server sent it

	columns   []logColumn // of a relation
	isFull    bool        // its replica identity is
	truncated []uint32
}

// logTuple is the values of a row, in which nil is null or unchanged.
type logTuple struct {
	values    [][]byte
	unchanged []int // the places of large values that an update has left out
	present   bool
}

// logColumn is a column as the log describes it.
type logColumn struct {
	name       string
	oid        uint32 // of its type
	modifier   int32
	identifies bool // deletes have its value
}

func (m *logMessage) parse(data []byte) error {
	in := wireReader{rest: data}
	switch m.kind = pglogrepl.MessageType(in.byte()); m.kind {
	case pglogrepl.MessageTypeBegin:
		in.failed = m.begin.Decode(in.rest) != nil
	case pglogrepl.MessageTypeCommit:
		in.failed = m.commit.Decode(in.rest) != nil
	case pglogrepl.MessageTypeInsert, pglogrepl.MessageTypeUpdate, pglogrepl.MessageTypeDelete:
		m.parseChange(&in)
	case pglogrepl.MessageTypeRelation:
		m.relation, m.columns = in.uint32(), m.columns[:0]
		_, _ = in.string(), in.string() // its schema and its name
		m.isFull = in.byte() == 'f'
		for left := in.uint16(); left > 0 && !in.failed; left-- {
			m.columns = append(m.columns, logColumn{identifies: in.byte()&1 != 0, name: in.string(), oid: in.uint32(), modifier: int32(in.uint32())})
		}
	case pglogrepl.MessageTypeTruncate:
		left := in.uint32()
		in.byte() // its options
		for m.truncated = m.truncated[:0]; left > 0 && !in.failed; left-- {
			m.truncated = append(m.truncated, in.uint32())
		}
	case pglogrepl.MessageTypeOrigin, pglogrepl.MessageTypeType:
	default:
		in.failed = true
	}
	if in.failed {
		return errMalformed
	}
	return nil
}

func (m *logMessage) parseChange(in *wireReader) {
	m.relation, m.old.present, m.new.present = in.uint32(), false, false
	tag := in.byte()
	if (tag == 'K' || tag == 'O') && m.kind != pglogrepl.MessageTypeInsert {
		if m.old.parse(in); m.kind == pglogrepl.MessageTypeDelete {
			return
		}
		tag = in.byte()
	}
	if m.new.parse(in); tag != 'N' || m.kind == pglogrepl.MessageTypeDelete {
		in.failed = true
	}
}

func (t *logTuple) parse(in *wireReader) {
	t.values, t.unchanged, t.present = t.values[:0], t.unchanged[:0], true
	for left := in.uint16(); left > 0 && !in.failed; left-- {
		var value []byte
		switch in.byte() {
		case pglogrepl.TupleDataTypeText:
			value = in.take(in.uint32())
		case pglogrepl.TupleDataTypeToast:
			t.unchanged = append(t.unchanged, len(t.values))
		case pglogrepl.TupleDataTypeNull:
		default:
			in.failed = true
		}
		t.values = append(t.values, value)
	}
}

// wireReader gives zeros once it has run out.
type wireReader struct {
	rest   []byte
	failed bool
}

func (r *wireReader) take(size uint32) (taken []byte) {
	if uint64(size) > uint64(len(r.rest)) {
		r.rest, r.failed = nil, true
		return nil
	}
	taken, r.rest = r.rest[:size], r.rest[size:]
	return taken
}

func (r *wireReader) byte() byte {
	if taken := r.take(1); taken != nil {
		return taken[0]
	}
	return 0
}

func (r *wireReader) uint16() uint16 {
	if taken := r.take(2); taken != nil {
		return binary.BigEndian.Uint16(taken)
	}
	return 0
}

func (r *wireReader) uint32() uint32 {
	if taken := r.take(4); taken != nil {
		return binary.BigEndian.Uint32(taken)
	}
	return 0
}

func (r *wireReader) string() string {
	text, rest, ended := bytes.Cut(r.rest, []byte{0})
	r.rest, r.failed = rest, r.failed || !ended
	return string(text)
}

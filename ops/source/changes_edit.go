package source

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// Message is what a broker says of a record.
type Message struct {
	Key []byte
	// Time is in microseconds, or zero.
	Time int64
	// IsTombstone says that it has no payload. Among [Upserts], its row deletes that of its key.
	IsTombstone bool
}

// editor makes edits of a stamper's rows.
type editor struct {
	*changeRules
	// controls has the further columns of the first so many rows, as far as they are used, and their own times.
	controls *tuple.Batch
	edits    *tuple.Batch // a view of both
	events   *eventReader // nil unless there are any
	encoded  []byte
}

func (r *changeRules) newEditor(used []bool) *editor {
	controls, _ := tuple.NewSchema(controlFields[:]...) // their names differ
	return &editor{
		changeRules: r, controls: tuple.NewPrunedBatch(controls, used[r.Schema.Len():]),
		edits: &tuple.Batch{Schema: r.edits, Columns: make([]*tuple.Vector, len(used))},
	}
}

// add gives the next row its further columns.
func (e *editor) add(a action, transaction, time int64, identity, note []byte) {
	c := e.controls
	c.Columns[actionColumn].Ints = append(c.Columns[actionColumn].Ints, int64(a))
	if v := c.Columns[transactionColumn]; v != nil {
		v.Ints = append(v.Ints, transaction)
	}
	if v := c.Columns[identityColumn]; v != nil {
		v.AppendBytes(identity)
	}
	if v := c.Columns[noteColumn]; v != nil {
		v.AppendBytes(note)
	}
	if c.Len++; e.isTimed() {
		c.Times = append(c.Times, time)
	}
}

// Describe says which message the rows come of that were added since the last call. It does
// nothing for plain rows, or for those of [Stamper.AddEvent].
func (s *Stamper) Describe(m Message) {
	if s.editor != nil && s.editor.Form != Debezium {
		s.editor.describe(s.Rows, m)
	}
}

// Truncate keeps the first n of Rows.
func (s *Stamper) Truncate(n int) {
	if s.Rows.Truncate(n); s.editor != nil && s.editor.controls.Len > n {
		s.editor.controls.Truncate(n)
	}
}

func (m Message) time() int64 {
	if m.Time == 0 {
		return unknownTime
	}
	return m.Time
}

func (e *editor) describe(rows *tuple.Batch, m Message) {
	for row := e.controls.Len; row < rows.Len; row++ {
		a := action(Upsert)
		if e.Form == ChangeLog {
			a = e.logged(rows.Columns[e.change], row)
		} else if m.IsTombstone {
			a = action(Delete)
		}
		var identity []byte
		if e.key == nil {
			identity = e.identify(rows.Columns[:e.own()], row, "")
		}
		e.add(a, 0, m.time(), identity, nil)
	}
}

func (e *editor) logged(changes *tuple.Vector, row int) action {
	switch change, hasKey := strings.ToLower(changes.StringAt(row)), e.key != nil; {
	case changes.IsNull(row):
	case hasKey && (change == operator.Insert || change == operator.Update):
		return action(Upsert)
	case change == operator.Insert:
		return action(Insert)
	case change == operator.Delete && hasKey:
		return action(Delete)
	case change == operator.Delete:
		return action(Delete) | mustMatch
	}
	return isPassedOver
}

// identityBytes is the most that the state layer keeps of a key without a further lookup.
const identityBytes = 14

// identify returns a hash that stands for all the values of a row, and for its table. It is valid
// until the next call. Checkpoints have these hashes, so they never change.
func (e *editor) identify(columns []*tuple.Vector, row int, table string) []byte {
	encoded := appendSized(append(e.encoded[:0], 'r'), table)
	for i, v := range columns {
		if v == nil || i == e.change || v.IsNull(row) {
			continue
		}
		switch encoded = append(encoded, byte(i), byte(i>>8)); v.Type.Layout() {
		case tuple.LayoutInts:
			encoded = binary.LittleEndian.AppendUint64(encoded, uint64(v.Ints[row]))
		case tuple.LayoutFloats:
			encoded = binary.LittleEndian.AppendUint64(encoded, math.Float64bits(v.Floats[row]))
		case tuple.LayoutDecimals:
			encoded = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(encoded, v.Decimals[row].LowBits()), uint64(v.Decimals[row].HighBits()))
		case tuple.LayoutBytes:
			encoded = appendSized(encoded, v.BytesAt(row))
		default:
			encoded = append(text.AppendJSON(encoded, v, row), 0)
		}
	}
	return e.hash(encoded)
}

// identifyKey is identify for the key of a message.
func (e *editor) identifyKey(key []byte, table string) []byte {
	return e.hash(append(appendSized(append(e.encoded[:0], 'k'), table), key...))
}

func (e *editor) hash(encoded []byte) []byte {
	sum := xxh3.Hash128(encoded)
	e.encoded = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(encoded[:0], sum.Lo), sum.Hi)
	return e.encoded[:identityBytes]
}

func appendSized[S string | []byte](dst []byte, value S) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(value))), value...)
}

// lacksKey reports whether a row is null in all the columns of the key.
func (e *editor) lacksKey(rows *tuple.Batch, row int) bool {
	for _, column := range e.key {
		if !rows.Columns[column].IsNull(row) {
			return false
		}
	}
	return e.key != nil
}

// emitEdits is Emit for a source of changes.
func (s *Stamper) emitEdits(chunk operator.Chunk) error {
	e := s.editor
	defer e.controls.Reset()
	e.describe(s.Rows, Message{})
	if err := s.rejectUnfit(); err != nil {
		return err
	}
	if s.eventTime != nil && s.Rows.Len > 0 {
		s.stampEdits()
	}
	for i, used := range s.part.Columns[:e.Schema.Len()] {
		if used != nil {
			e.edits.Columns[i] = s.Rows.Columns[i]
		}
	}
	copy(e.edits.Columns[e.Schema.Len():], e.controls.Columns)
	e.edits.Len, e.edits.Times = s.Rows.Len, e.controls.Times
	chunk.Trace(s.keep)
	return chunk.Emit(e.edits, s.locateKept)
}

// rejectUnfit rejects the rows that do not say what they change.
func (s *Stamper) rejectUnfit() error {
	e := s.editor
	actions := e.controls.Columns[actionColumn].Ints
	for row, a := range actions {
		var cause error
		switch kind := action(a).kind(); {
		case kind == isPassedOver:
			cause = e.unknownChange(s.Rows, row)
		case kind < truncates && e.lacksKey(s.Rows, row):
			cause = fmt.Errorf("its key (%s) is null or missing", strings.Join(e.Key, ", "))
		default:
			continue
		}
		actions[row] = int64(isPassedOver)
		if err := s.reject(row, "changes", cause); err != nil {
			return err
		}
	}
	return nil
}

func (e *editor) unknownChange(rows *tuple.Batch, row int) error {
	written := text.AppendJSON(nil, rows.Columns[e.change], row)
	if string(written) == `"`+operator.Update+`"` {
		return errors.New("an update needs a key, as in {log: [id]}")
	}
	return fmt.Errorf("its %s is %.60s, and not insert or delete", operator.ChangeColumn, written)
}

// stampEdits gives the edits the times that event_time says. Both halves of an update have that of the new row.
func (s *Stamper) stampEdits() {
	s.failed.Reset()
	evaluated, controls := s.eventTime.Eval(s.Rows, &s.failed), s.editor.controls
	times, actions := s.micros(evaluated), controls.Columns[actionColumn].Ints
	for row := controls.Len - 1; row >= 0; row-- {
		switch {
		case action(actions[row])&isJoined != 0:
			controls.Times[row] = controls.Times[row+1]
		case evaluated.IsNull(row):
			controls.Times[row] = unknownTime
		default:
			controls.Times[row] = min(max(times[row], tuple.MinTimestamp), tuple.MaxTimestamp)
		}
	}
}

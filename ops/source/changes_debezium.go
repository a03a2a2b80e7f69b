package source

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/debezium"
	"github.com/weirstream/weir/tuple"
)

const wholeRowsRemedy = "name the table's key, as in changes: {debezium: [id]}, or have the database log whole rows, as REPLICA IDENTITY FULL does"

var (
	errNoBefore    = errors.New("it does not say which row it changes; " + wholeRowsRemedy)
	errUnavailable = errors.New("it leaves out a large value; " + wholeRowsRemedy)
)

// eventReader makes edits of Debezium's events.
type eventReader struct {
	*editor
	reader *debezium.Reader
	rows   *tuple.Batch // the stamper's
	// needed is a view of the columns of rows that events have. Whole has the others too, which only
	// a row with no key needs. OldKey has the key of the row as it was.
	needed, whole, oldKey *tuple.Batch
	spare                 []*tuple.Vector // those others
	large                 []int           // the columns that an update may leave out

	// These are of the event that is being read.
	*debezium.Event
	table             *debezium.Table // or nil
	transaction, time int64

	named     map[*debezium.Table]bool // the tables that the next step has been told of
	lastNamed *debezium.Table
	note      []byte
}

// ReadEvents prepares for [Stamper.AddEvent]. It reports whether the source's changes are [Debezium]'s.
// Of the options it heeds all but Schema and Used.
func (s *Stamper) ReadEvents(options format.DecodeOptions) (does bool, err error) {
	e := s.editor
	if e == nil || e.Form != Debezium {
		return false, nil
	}
	if options.Schema, err = tuple.NewSchema(e.Schema.Fields()[:e.own()]...); err != nil {
		return true, err
	}
	view := func() *tuple.Batch {
		return &tuple.Batch{Schema: options.Schema, Columns: make([]*tuple.Vector, e.own())}
	}
	r := &eventReader{editor: e, rows: s.Rows, needed: view(), whole: view(), oldKey: view(), named: map[*debezium.Table]bool{}}
	for i, field := range options.Schema.Fields() {
		if i == e.table {
			continue
		}
		if r.needed.Columns[i], r.whole.Columns[i] = s.Rows.Columns[i], s.Rows.Columns[i]; s.Rows.Columns[i] == nil {
			r.whole.Columns[i] = tuple.NewVector(field.Type)
			r.spare = append(r.spare, r.whole.Columns[i])
		}
		if slices.Contains(e.key, i) {
			r.oldKey.Columns[i] = tuple.NewVector(field.Type)
		}
		if debezium.MayBeUnavailable(field.Type) {
			r.large = append(r.large, i)
		}
	}
	e.events = r
	r.reader, err = debezium.NewReader(options)
	return true, err
}

// AddEvent adds to Rows what an event of Debezium's comes to, which may be nothing, and leaves their
// metadata to the caller. An error says why the event is to be rejected.
func (s *Stamper) AddEvent(record []byte, m Message) (err error) {
	r, first := s.editor.events, s.Rows.Len
	switch r.needed.Len = first; {
	case r.key != nil:
		err = r.addByColumns(record, m)
	case len(m.Key) > 0:
		err = r.addByMessage(record, m)
	default:
		err = r.addByRow(record, m)
	}
	if err != nil {
		s.Truncate(first)
		return err
	}
	r.addOthers()
	for r.rows.Len = r.controls.Len; r.editor.table >= 0 && first < r.rows.Len; first++ {
		if names := r.rows.Columns[r.editor.table]; r.table == nil {
			names.AppendNull()
		} else {
			names.AppendString(r.table.Name)
		}
	}
	return nil
}

func (r *eventReader) read(record []byte, m Message, was, is *tuple.Batch) (err error) {
	if r.Event, err = r.reader.Read(record, was, is); err != nil || r.Kind == debezium.Nothing {
		return err
	}
	if r.table, r.transaction, r.time = r.Table(), 0, m.time(); r.isTimed() {
		if own, ok := r.Time(); ok {
			r.time = own
		}
	}
	if r.controls.Columns[transactionColumn] != nil {
		// A snapshot is one transaction, whether or not it says so.
		if id := r.Transaction(); id != nil || r.Kind == debezium.Snapshot {
			r.transaction = int64(xxh3.Hash(id) | 1)
		}
	}
	return nil
}

func (r *eventReader) put(a action, identity, note []byte) {
	r.add(a, r.transaction, r.time, identity, note)
}

// appendKey adds a row that is null but for the key in oldKey, if that has one.
func (r *eventReader) appendKey() {
	for i, column := range r.needed.Columns {
		if key := r.oldKey.Columns[i]; key != nil && r.oldKey.Len > 0 {
			column.AppendRange(key, 0, 1)
		} else if column != nil {
			column.AppendNull()
		}
	}
	r.needed.Len++
}

// addByColumns is for a table whose key is named.
func (r *eventReader) addByColumns(record []byte, m Message) error {
	row := r.needed.Len
	r.oldKey.Reset()
	if err := r.read(record, m, r.oldKey, r.needed); err != nil || r.Kind < debezium.Snapshot {
		return err
	}
	if r.Kind == debezium.Delete {
		if key := debezium.Unwrap(m.Key); r.oldKey.Len == 0 && bytes.HasPrefix(key, []byte{'{'}) {
			if err := r.reader.AppendRow(r.oldKey, key); err != nil {
				return err
			}
		}
		r.needed.Truncate(row)
		r.appendKey()
		r.put(action(Delete), nil, nil)
		return nil
	}
	if r.Kind != debezium.Update || !r.hasMoved(row) {
		r.putUpsert(r.upsert(), nil)
		return nil
	}
	r.needed.Truncate(row)
	r.appendKey()
	r.put(action(Delete)|isJoined, nil, nil)
	if err := r.reader.AppendRow(r.needed, r.After()); err != nil {
		return err
	}
	r.putUpsert(action(Move), nil)
	return nil
}

// hasMoved reports whether an update has given a row another key.
func (r *eventReader) hasMoved(row int) bool {
	return r.oldKey.Len > 0 && !r.lacksKey(r.oldKey, 0) && slices.ContainsFunc(r.key, func(column int) bool {
		return tuple.Compare(r.oldKey.Columns[column], 0, r.needed.Columns[column], row) != 0
	})
}

// upsert returns the action of an event that gives a key its row. Debezium spells a change of key as a
// delete and then a create, and only such a create leaves values out. A broker may have parted the two.
func (r *eventReader) upsert() action {
	switch {
	case r.Kind == debezium.Update:
		return action(Upsert)
	case r.AreMessages:
		return action(Upsert) | isCreated
	default:
		return action(Move) | isCreated
	}
}

// putUpsert is put for the last of the needed rows, in which it makes the values that were left out null.
func (r *eventReader) putUpsert(a action, identity []byte) {
	row := r.needed.Len - 1
	r.note = r.note[:0]
	for _, i := range r.large {
		if v := r.needed.Columns[i]; v != nil && debezium.IsUnavailable(v, row) {
			v.Truncate(row)
			v.AppendNull()
			r.note = binary.LittleEndian.AppendUint16(r.note, uint16(i))
		}
	}
	if len(r.note) == 0 {
		a = action(Upsert)
	}
	r.put(a, identity, r.note)
}

// tablePart returns what the event's table adds to a key.
func (r *eventReader) tablePart() string {
	if r.editor.table < 0 || r.table == nil {
		return ""
	}
	return r.table.Name
}

// addByMessage is for a row that is known by the key of its message.
func (r *eventReader) addByMessage(record []byte, m Message) error {
	row := r.needed.Len
	if err := r.read(record, m, nil, r.needed); err != nil || r.Kind < debezium.Snapshot {
		return err
	}
	identity := r.identifyKey(debezium.Unwrap(m.Key), r.tablePart())
	if r.Kind != debezium.Delete {
		r.putUpsert(r.upsert(), identity)
		return nil
	}
	r.needed.Truncate(row)
	r.appendKey()
	r.put(action(Delete), identity, nil)
	return nil
}

// addByRow is for a row that is known only by all its values.
func (r *eventReader) addByRow(record []byte, m Message) error {
	row := r.needed.Len
	for _, v := range r.spare {
		for v.Truncate(min(v.Len(), row)); v.Len() < row; {
			v.AppendNull()
		}
	}
	r.whole.Len = row
	if err := r.read(record, m, r.whole, r.whole); err != nil || r.Kind < debezium.Snapshot {
		return err
	}
	if r.Kind >= debezium.Update && r.Before() == nil {
		return errNoBefore
	}
	switch r.Kind {
	case debezium.Delete:
		r.whole.Truncate(row + 1)
		r.put(action(Delete)|mustMatch, r.identify(r.whole.Columns, row, r.tablePart()), nil)
	case debezium.Update:
		r.put(action(Delete)|mustMatch|isJoined, r.identify(r.whole.Columns, row, r.tablePart()), nil)
	default:
		if r.Before() != nil {
			r.whole.Truncate(row)
			if err := r.reader.AppendRow(r.whole, r.After()); err != nil {
				return err
			}
		}
	}
	if r.needed.Len = r.whole.Len; r.Kind == debezium.Delete {
		return nil
	}
	return r.putWhole(r.whole.Len - 1)
}

// putWhole inserts a row, and takes the values that it leaves out from the row before.
func (r *eventReader) putWhole(row int) error {
	for _, i := range r.large {
		v := r.whole.Columns[i]
		if !debezium.IsUnavailable(v, row) {
			continue
		} else if r.Kind != debezium.Update {
			return errUnavailable
		}
		earlier := tuple.NewVector(v.Type)
		earlier.AppendRange(v, row-1, row)
		v.Truncate(row)
		v.AppendRange(earlier, 0, 1)
	}
	r.put(action(Insert), r.identify(r.whole.Columns, row, r.tablePart()), nil)
	return nil
}

// addOthers adds the edits that are about no row.
func (r *eventReader) addOthers() {
	switch r.Kind {
	case debezium.Nothing:
		return
	case debezium.End:
		if r.time = unknownTime; r.transaction != 0 {
			r.putBare(endsTransaction|action(min(r.Count(), 1<<40))<<countShift, nil)
		}
		return
	case debezium.Truncate:
		r.putBare(truncates, nil)
	}
	if r.table != nil && r.table != r.lastNamed && !r.named[r.table] {
		r.named[r.table], r.time = true, unknownTime
		r.putBare(namesTable, []byte(r.table.Namespace+"\x00"+r.table.Name))
	}
	r.lastNamed = r.table
}

func (r *eventReader) putBare(a action, note []byte) {
	r.oldKey.Reset()
	r.appendKey()
	r.put(a, nil, note)
}

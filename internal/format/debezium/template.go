package debezium

import (
	"bytes"
	"slices"

	"github.com/weirstream/weir/internal/jsontext"
)

// role says what a member of an envelope means.
type role uint8

const (
	unread role = iota
	// These three are never part of a template's text.
	wrapperSchema
	before
	after
	// The members of these three are those of the envelope.
	payload
	source
	transaction

	operation
	processedAt
	status
	markerID
	eventCount
	ddl
	changedAt
	sourceDatabase
	sourceSchema
	sourceTable
	sourceTransaction
	transactionID
	roles
)

func (r role) isRowOrSchema() bool { return wrapperSchema <= r && r <= after }
func (r role) isContainer() bool   { return payload <= r && r <= transaction }

var envelopeRoles = map[string]role{
	"before": before, "after": after, "source": source, "transaction": transaction, "op": operation, "ts_ms": processedAt,
	"status": status, "id": markerID, "event_count": eventCount, "ddl": ddl, "tableChanges": ddl,
}

// roleOf returns that of a member. Its parent is unread at the top.
func roleOf(parent role, key []byte) role {
	switch parent {
	case source:
		return sourceRoles[string(key)]
	case transaction:
		if string(key) == "id" {
			return transactionID
		}
		return unread
	case unread:
		if string(key) == "schema" {
			return wrapperSchema
		} else if string(key) == "payload" {
			return payload
		}
	}
	return envelopeRoles[string(key)]
}

var sourceRoles = map[string]role{"ts_ms": changedAt, "db": sourceDatabase, "schema": sourceSchema, "table": sourceTable, "txId": sourceTransaction}

// leaf is a member whose value is taken as a whole.
type leaf struct {
	start, end int // of the value
	role       role
	varies     bool
}

// appendLeaves adds those of the object at data[i], which is valid JSON.
func appendLeaves(leaves []leaf, data []byte, i int, parent role) (_ []leaf, end int) {
	i, more := jsontext.Enter(data, i, '}')
	for ; more; i, more = jsontext.Advance(data, i, '}') {
		key, start := jsontext.SkipKey(data, i)
		role := roleOf(parent, key)
		if role.isContainer() && data[start] == '{' {
			leaves, i = appendLeaves(leaves, data, start, role)
			continue
		}
		i = jsontext.SkipValue(data, start, 0)
		leaves = append(leaves, leaf{start, i, role, role.isRowOrSchema()})
	}
	return leaves, i
}

// template stands for the envelopes that differ from a sample only in some values. Those are
// its slots, and a value becomes one when it is first seen to differ.
type template struct {
	sample []byte
	leaves []leaf

	slots []slot
	tail  []byte        // after the last slot
	fixed [roles][]byte // the values that are no slots
	// isInOrder says that each row can be decoded where it is met: the wrapper's schema comes first, and after comes last.
	isInOrder bool
	// isHeartbeat says that it has nothing but a time, or a null payload.
	isHeartbeat bool
}

type slot struct {
	gap  []byte // the text before it
	role role
}

func newTemplate(envelope []byte, leaves []leaf) *template {
	t := &template{sample: bytes.Clone(envelope), leaves: slices.Clone(leaves), isInOrder: true, isHeartbeat: len(leaves) > 0}
	last := unread
	for _, l := range leaves {
		if l.role.isRowOrSchema() {
			t.isInOrder, last = t.isInOrder && l.role > last, l.role
		}
		t.isHeartbeat = t.isHeartbeat && (l.role == processedAt || l.role == wrapperSchema || l.role == payload)
	}
	t.cut()
	return t
}

// cut makes the slots.
func (t *template) cut() {
	t.slots, t.fixed = nil, [roles][]byte{}
	at := 0
	for i, l := range t.leaves {
		if l.role != unread && slices.ContainsFunc(t.leaves[i+1:], func(later leaf) bool { return later.role == l.role }) {
			l.role = unread // of two members with one key, the last counts
		}
		if l.varies {
			t.slots, at = append(t.slots, slot{t.sample[at:l.start], l.role}), l.end
		} else {
			t.fixed[l.role] = t.sample[l.start:l.end]
		}
	}
	t.tail = t.sample[at:]
}

// widen makes the template stand for an envelope too, if that has the same text around its values.
func (t *template) widen(envelope []byte, leaves []leaf) bool {
	if len(leaves) != len(t.leaves) {
		return false
	}
	at, ownAt := 0, 0
	for i, own := range t.leaves {
		if !bytes.Equal(envelope[at:leaves[i].start], t.sample[ownAt:own.start]) {
			return false
		}
		at, ownAt = leaves[i].end, own.end
	}
	if !bytes.Equal(envelope[at:], t.sample[ownAt:]) {
		return false
	}
	for i, l := range leaves {
		own := &t.leaves[i]
		own.varies = own.varies || !bytes.Equal(envelope[l.start:l.end], t.sample[own.start:own.end])
	}
	t.cut()
	return true
}

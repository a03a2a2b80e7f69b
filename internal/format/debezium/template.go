package debezium

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/weirstream/weir/internal/jsontext"
	"github.com/weirstream/weir/internal/swar"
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
	// The rest is what a template has learnt of it.
	isSlot, digitsVary bool
	resizes            int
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
		leaves = append(leaves, leaf{start: start, end: i, role: role, isSlot: role.isRowOrSchema()})
	}
	return leaves, i
}

// template stands for the envelopes that differ from a sample only in some values. A value that has
// been seen to differ only in its digits is part of a pattern, and any other becomes a slot between two.
type template struct {
	sample []byte
	leaves []leaf

	slots  []slot
	tail   pattern // after the last slot
	places [roles]place
	// isInOrder says that each row can be decoded where it is met: the wrapper's schema comes first, and after comes last.
	isInOrder bool
	// isHeartbeat says that it has nothing but a time, or a null payload.
	isHeartbeat bool
}

type slot struct {
	gap  pattern // the text before it
	role role
}

// place says where a value is: from so far into one gap to so far into the same or the next. It is zero if there is none.
type place struct{ first, start, last, end int }

// mostResizes is how often a value may change its length before it becomes a slot. A counter seldom does.
const mostResizes = 16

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

// cut makes the slots and the patterns. Of two members with one key, the last counts.
func (t *template) cut() {
	t.slots, t.places = nil, [roles]place{}
	at, varies := 0, make([]bool, len(t.sample))
	for _, l := range t.leaves {
		gap := len(t.slots)
		if t.places[l.role] = (place{gap, l.start - at, gap, l.end - at}); l.isSlot {
			t.places[l.role].last, t.places[l.role].end = gap+1, 0
			t.slots, at = append(t.slots, slot{newPattern(t.sample[at:l.start], varies[at:]), l.role}), l.end
		}
		for i := l.start; i < l.end && l.digitsVary; i++ {
			varies[i] = isDigit(t.sample[i])
		}
	}
	t.tail = newPattern(t.sample[at:], varies[at:])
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
		own.learn(t.sample[own.start:own.end], envelope[l.start:l.end])
		own.start, own.end = l.start, l.end
	}
	t.sample = bytes.Clone(envelope)
	t.cut()
	return true
}

// learn takes in that a leaf which had one value now has another.
func (l *leaf) learn(was, is []byte) {
	if bytes.Equal(was, is) {
		return
	}
	if l.digitsVary = true; !slices.EqualFunc(was, is, func(a, b byte) bool { return a == b || isDigit(a) && isDigit(b) }) {
		l.resizes++
	}
	l.isSlot = l.isSlot || l.resizes > mostResizes
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// pattern is some text, in which some digits stand for any.
type pattern struct {
	size  int
	words []patternWord
}

// patternWord has the bits that must be as they are, and a low nibble for each digit that may differ.
type patternWord struct{ bits, mask, digits uint64 }

func newPattern(text []byte, varies []bool) pattern {
	p := pattern{len(text), make([]patternWord, (len(text)+7)/8)}
	for i, c := range text {
		word, shift, mask := &p.words[i/8], 8*(i%8), uint64(0xff)
		if varies[i] {
			mask, word.digits = 0xf0, word.digits|0x0f<<shift
		}
		word.bits, word.mask = word.bits|(uint64(c)&mask)<<shift, word.mask|mask<<shift
	}
	return p
}

// starts reports whether data starts with the pattern.
func (p *pattern) starts(data []byte) bool {
	if len(data) < p.size {
		return false
	}
	var wrong, tooGreat uint64
	words := p.words
	for ; len(words) > 0 && len(data) >= 8; words, data = words[1:], data[8:] {
		next, w := binary.LittleEndian.Uint64(data), &words[0]
		wrong, tooGreat = wrong|(next&w.mask^w.bits), tooGreat|(next&w.digits+swar.Ones*6)
	}
	if len(words) > 0 {
		next, w := swar.Load(data, 0), &words[0]
		wrong, tooGreat = wrong|(next&w.mask^w.bits), tooGreat|(next&w.digits+swar.Ones*6)
	}
	return wrong|tooGreat&(swar.Ones*0x10) == 0
}

package window_test

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/weirstream/weir/window"
)

type reading struct {
	key, id, value int
	time, arrived  time.Duration
}

// event is what a listener should hear: I, E, T, F, or D for a drop.
type event struct {
	kind     string
	key, row int // row is the id of the one that enters or leaves
	held     []reading
}

type modelKey struct {
	key, seen, reference int
	rows                 []reading
	full                 bool
	touched              time.Duration
}

// model is policy windows done the slow and obvious way. The clock moves in whole seconds.
type model struct {
	spec     window.Spec
	fullOnly bool
	keys     []*modelKey // the one longest without a row first
	now      time.Duration
	events   []event
}

func (m *model) tumbles() bool { return m.spec.Tumble != window.Policy{} }

func (m *model) tell(kind string, k *modelKey, row int) {
	m.events = append(m.events, event{kind, k.key, row, slices.Clone(k.rows)})
}

func (m *model) evict(k *modelKey, leaves func(reading) bool) {
	for _, r := range slices.Clone(k.rows) {
		if leaves(r) {
			k.rows = slices.DeleteFunc(k.rows, func(other reading) bool { return other == r })
			m.tell("E", k, r.id)
		}
	}
}

func (m *model) fill(k *modelKey) {
	if !k.full {
		k.full = true
		m.tell("F", k, 0)
	}
}

func (m *model) trigger(k *modelKey) {
	if k.full || !m.fullOnly {
		m.tell("T", k, 0)
	}
}

func (m *model) flush(k *modelKey) {
	m.tell("T", k, 0)
	m.evict(k, func(reading) bool { return true })
}

func (m *model) forget(k *modelKey) {
	m.keys = slices.DeleteFunc(m.keys, func(other *modelKey) bool { return other == k })
}

func (m *model) flushAll() {
	for _, k := range m.keys {
		m.flush(k)
	}
	m.keys = nil
}

func (m *model) dropOldest() {
	if m.tumbles() {
		m.flush(m.keys[0])
	}
	m.tell("D", m.keys[0], 0)
	m.keys = m.keys[1:]
}

func exceeds(p window.Policy, newer, older int) bool {
	d, err := strconv.Atoi(p.Delta)
	return err == nil && newer-older > d
}

func (m *model) add(r reading) {
	k := &modelKey{key: r.key, reference: r.value}
	if i := slices.IndexFunc(m.keys, func(k *modelKey) bool { return k.key == r.key }); i >= 0 {
		k = m.keys[i]
		m.forget(k)
	}
	m.keys, k.touched, r.arrived = append(m.keys, k), m.now, m.now
	insert := func() {
		k.rows = append(k.rows, r)
		m.tell("I", k, r.id)
	}
	if m.tumbles() {
		if len(k.rows) > 0 && exceeds(m.spec.Tumble, r.value, k.rows[0].value) {
			m.flush(k)
		}
		if insert(); len(k.rows) == m.spec.Tumble.Count {
			m.flush(k)
			m.forget(k)
		}
	} else {
		m.slide(k, r, insert)
	}
	for len(m.keys) > 1 && m.overLimit() {
		m.dropOldest()
	}
}

func (m *model) slide(k *modelKey, r reading, insert func()) {
	slide, every := m.spec.Slide, m.spec.Every
	if exceeds(every, r.value, k.reference) {
		m.trigger(k)
		k.reference = r.value
	}
	old := func(held reading) bool { return exceeds(slide, r.value, held.value) }
	if slide.Clock > 0 || slices.ContainsFunc(k.rows, old) {
		m.fill(k)
	}
	m.evict(k, old)
	if len(k.rows) == slide.Count && slide.Count > 0 {
		oldest := k.rows[0]
		m.evict(k, func(held reading) bool { return held == oldest })
	}
	if insert(); len(k.rows) == slide.Count {
		m.fill(k)
	}
	if k.seen++; every.Count > 0 && k.seen%every.Count == 0 {
		m.trigger(k)
	}
}

func (m *model) overLimit() bool {
	rows := 0
	for _, k := range m.keys {
		rows += len(k.rows)
	}
	return m.spec.MaxKeys > 0 && len(m.keys) > m.spec.MaxKeys || m.spec.MaxRows > 0 && rows > m.spec.MaxRows
}

func (m *model) passSecond() {
	m.now += time.Second
	slide, every := m.spec.Slide, m.spec.Every
	for _, k := range slices.Clone(m.keys) {
		if slide.Clock > 0 {
			m.evict(k, func(r reading) bool { return m.now-r.arrived >= slide.Clock })
			if len(k.rows) == 0 && every.Delta == "" && k.seen%max(every.Count, 1) == 0 {
				m.forget(k)
				continue
			}
		}
		if every.Clock > 0 && m.now%every.Clock == 0 {
			m.trigger(k)
		}
	}
	if period := m.spec.Tumble.Clock; period > 0 && m.now%period == 0 {
		m.flushAll()
	}
	for len(m.keys) > 0 && m.spec.MaxIdle > 0 && m.now-m.keys[0].touched >= m.spec.MaxIdle {
		m.dropOldest()
	}
}

func (r reading) String() string {
	return fmt.Sprintf(`%s {"k":%d,"id":%d,"v":%d}`, r.time, r.key, r.id, r.value)
}

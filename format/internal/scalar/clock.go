package scalar

import (
	"encoding/binary"
	"time"

	"github.com/weirstream/weir/format/internal/swar"
	"github.com/weirstream/weir/tuple/text"
)

// Clock is [text.ParseTimestamp] with a memory of the last minute it read, since
// neighbouring rows mostly share theirs.
type Clock struct {
	Zone *time.Location

	// minutes is indexed by size, because some writers drop a fraction's trailing zeros.
	minutes [8]minute
}

// Window is the text of a timestamp, and whatever follows it.
type Window = [32]byte

const (
	minuteEnd = len("2006-01-02 15:04")
	secondEnd = len("2006-01-02 15:04:05")
)

// minute is a pattern that matches the timestamps of one minute that are spelt alike.
type minute struct {
	size  int       // of the text; 0 if none is remembered
	start int64     // in microseconds
	words [4]uint64 // the text of its first instant
	// For the last two words: what, added to a byte's difference from the pattern, sets
	// its high bit if the byte does not match; and the high bits of the bytes that count.
	slack, counted [2]uint64
	digits         uint64 // masks those of ssffffff that the text has
}

// Parse reads b as a timestamp.
func (c *Clock) Parse(b []byte) (int64, bool) {
	var window Window
	copy(window[:], b)
	if value, ok := c.Recall(&window, len(b)); ok {
		return value, true
	}
	// Until 1972 some zones changed their offset in the middle of a minute.
	const wholeMinutesSince = 1e14
	value, ok := text.ParseTimestamp(b, c.Zone)
	if ok && value > wholeMinutesSince && len(b) >= secondEnd && len(b) <= len(window) && b[minuteEnd] == ':' {
		c.minutes[len(b)%len(c.minutes)].learn(window, len(b), value)
	}
	return value, ok
}

// Recall reads window[:size] if [Clock.Parse] has lately read a time of the same minute
// and spelling. Otherwise it reports false.
func (c *Clock) Recall(window *Window, size int) (int64, bool) {
	m := &c.minutes[uint(size)%uint(len(c.minutes))]
	third, fourth := binary.LittleEndian.Uint64(window[16:])^m.words[2], binary.LittleEndian.Uint64(window[24:])^m.words[3]
	wrong := (binary.LittleEndian.Uint64(window[:]) ^ m.words[0]) | (binary.LittleEndian.Uint64(window[8:]) ^ m.words[1]) |
		(third+m.slack[0]|third)&m.counted[0] | (fourth+m.slack[1]|fourth)&m.counted[1]
	return m.start + m.micros(third, fourth), wrong == 0 && size == m.size && size != 0
}

// micros returns the time since the minute's start, from the text's last two words.
func (m *minute) micros(third, fourth uint64) int64 {
	return swar.Number((third>>8&0xffff|third>>32<<16|fourth<<48)&m.digits, 8)
}

// learn takes a valid timestamp that has seconds, and its value.
func (m *minute) learn(window Window, size int, value int64) {
	var slack, counted Window
	third, fourth := swar.Load(window[:], 16), swar.Load(window[:], 24)
	for i := minuteEnd; i < size; i++ {
		slack[i], counted[i] = 0x7f, 0x80
	}
	admit := func(i int, most byte) { window[i], slack[i] = '0', 0x7f-most }
	admit(minuteEnd+1, 5)
	admit(minuteEnd+2, 9)
	digits := 2
	for i := secondEnd + 1; window[secondEnd] == '.' && i < size && window[i]-'0' <= 9; i++ {
		admit(i, 9)
		digits++
	}
	*m = minute{size: size, digits: ^uint64(0) >> (64 - 8*min(digits, 8))}
	for i := range m.words {
		m.words[i] = swar.Load(window[:], 8*i)
	}
	for i := range m.slack {
		m.slack[i], m.counted[i] = swar.Load(slack[:], minuteEnd+8*i), swar.Load(counted[:], minuteEnd+8*i)
	}
	m.start = value - m.micros(third, fourth)
}

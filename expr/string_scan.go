package expr

import (
	"encoding/binary"
	"unicode"
	"unicode/utf8"

	"github.com/weirstream/weir/internal/swar"
)

// These loops take eight bytes at a time, as one word.
const wordBytes = 8

func isASCII(s []byte) bool {
	var all uint64
	for ; len(s) >= wordBytes; s = s[wordBytes:] {
		all |= binary.LittleEndian.Uint64(s)
	}
	for _, c := range s {
		all |= uint64(c)
	}
	return all&swar.Highs == 0
}

// lengths counts characters, which in a batch of ASCII needs no look at each value.
func lengths() kernel {
	general := eachRow(func(r *row) error { return r.putInt(runeCount(r.string(0))) })()
	return func(c *call) {
		offsets := c.args[0].Offsets[:c.rows+1]
		if !isASCII(c.args[0].Data[:offsets[c.rows]]) {
			general(c)
			return
		}
		for i := range resize(&c.out.Ints, c.rows) {
			c.out.Ints[i] = int64(offsets[i+1] - offsets[i])
		}
	}
}

// changingCase maps characters to a case. A batch of ASCII is changed in one pass.
func changingCase(toUpper bool) func() kernel {
	mapping, first := unicode.ToLower, uint64('A')
	if toUpper {
		mapping, first = unicode.ToUpper, 'a'
	}
	flip := func(word uint64) uint64 {
		letters := (word + swar.Ones*(utf8.RuneSelf-first)) &^ (word + swar.Ones*(utf8.RuneSelf-first-26)) & swar.Highs
		return word ^ letters>>2
	}
	return func() kernel {
		general := eachRow(func(r *row) error { return r.putData(appendMapped(r.out.Data, r.string(0), mapping)) })()
		return func(c *call) {
			offsets := c.args[0].Offsets[:c.rows+1]
			from := c.args[0].Data[:offsets[c.rows]]
			if !isASCII(from) {
				general(c)
				return
			}
			c.out.Offsets = append(c.out.Offsets[:0], offsets...)
			to := resize(&c.out.Data, len(from))
			for ; len(from) >= wordBytes; from, to = from[wordBytes:], to[wordBytes:] {
				binary.LittleEndian.PutUint64(to, flip(binary.LittleEndian.Uint64(from)))
			}
			for i, b := range from {
				to[i] = byte(flip(uint64(b)))
			}
		}
	}
}

// nthPart returns the part of s that follows n separators, or nothing. Parts are mostly
// short, so one pass is faster than a search for each separator.
func nthPart(s []byte, separator byte, n int64) []byte {
	start, at, pattern := 0, 0, swar.Ones*uint64(separator)
	for ; at+wordBytes <= len(s); at += wordBytes {
		differences := binary.LittleEndian.Uint64(s[at:]) ^ pattern
		for found := ^(differences&^swar.Highs + ^uint64(swar.Highs) | differences) & swar.Highs; found != 0; found &= found - 1 {
			end := at + swar.First(found)
			if n == 0 {
				return s[start:end]
			}
			start, n = end+1, n-1
		}
	}
	for ; at < len(s); at++ {
		if s[at] != separator {
			continue
		}
		if n == 0 {
			return s[start:at]
		}
		start, n = at+1, n-1
	}
	if n > 0 {
		return nil
	}
	return s[start:]
}

func isDigit(c byte) bool { return c-'0' < 10 }

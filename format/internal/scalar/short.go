package scalar

import (
	"encoding/binary"
	"time"

	"github.com/weirstream/weir/format/internal/swar"
	"github.com/weirstream/weir/tuple/text"
)

// ShortInt reads the plain int that word starts with, and returns how many bytes
// it takes. That is 0 if there is a sign, a leading zero or no digit.
func ShortInt(word uint64) (value int64, size int) {
	size = swar.CountDigits(word)
	if size > 1 && byte(word) == '0' {
		return 0, 0
	}
	return swar.Number(word, size), size
}

var powersOfTen = [8]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7}

// ShortFloat is [ShortInt] for digits that may have a point between them.
func ShortFloat(word uint64) (value float64, size int) {
	whole := swar.CountDigits(word)
	if whole == 0 || whole > 1 && byte(word) == '0' {
		return 0, 0
	}
	if byte(word>>(uint(8*whole)&63)) != '.' {
		return float64(swar.Number(word, whole)), whole
	}
	word = swar.Remove(word, whole)
	digits := swar.CountDigits(word)
	if digits == whole {
		return 0, 0
	}
	return float64(swar.Number(word, digits)) / powersOfTen[(digits-whole)&7], digits + 1
}

// Clock is [text.ParseTimestamp] with a memory of the last minute it read, since
// neighbouring rows mostly share theirs.
type Clock struct {
	Zone *time.Location

	minute [2]uint64 // the text up to the minute
	offset uint64    // the text after the seconds and their fraction
	width  int       // of offset
	start  int64     // of the minute; 0 if none is remembered
}

var microsPerUnit = [8]int64{0, 1e5, 1e4, 1e3, 1e2, 1e1, 1, 0}

// Parse reads b as a timestamp.
func (c *Clock) Parse(b []byte) (int64, bool) {
	const (
		minuteEnd = len("2006-01-02 15:04")
		secondEnd = len("2006-01-02 15:04:05")
		// Until 1972 some zones changed their offset in the middle of a minute.
		wholeMinutesSince = 1e14
	)
	if len(b) < secondEnd || b[minuteEnd] != ':' || b[minuteEnd+1]-'0' > 5 || b[minuteEnd+2]-'0' > 9 {
		return text.ParseTimestamp(b, c.Zone)
	}
	micros := (int64(b[minuteEnd+1]-'0')*10 + int64(b[minuteEnd+2]-'0')) * 1e6
	end := secondEnd
	if len(b) > secondEnd && b[secondEnd] == '.' {
		word := wordFrom(b, secondEnd+1)
		digits := swar.CountDigits(word)
		if digits < 1 || digits > 6 {
			return text.ParseTimestamp(b, c.Zone)
		}
		micros += swar.Number(word, digits) * microsPerUnit[digits]
		end += 1 + digits
	}
	first, second := binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[8:])
	offset, width := wordFrom(b, end), len(b)-end
	if first == c.minute[0] && second == c.minute[1] && offset == c.offset && width == c.width && c.start != 0 {
		return c.start + micros, true
	}
	value, ok := text.ParseTimestamp(b, c.Zone)
	if ok && width <= 8 && value > wholeMinutesSince {
		c.minute, c.offset, c.width, c.start = [2]uint64{first, second}, offset, width, value-micros
	}
	return value, ok
}

// wordFrom is [swar.Load] without a loop, for a b of at least eight bytes.
func wordFrom(b []byte, i int) uint64 {
	from := min(i, len(b)-8)
	return binary.LittleEndian.Uint64(b[from:]) >> uint(8*(i-from))
}

package jsonvalue

import (
	"github.com/weirstream/weir/format/internal/scalar"
	"github.com/weirstream/weir/format/internal/swar"
)

// covers passes over the value at data[i] if observing it would surely leave s as
// it is, and fails otherwise. Nearly all lines are such, and need no other pass:
// it does not matter whether they are valid, as they are left out either way.
func (s *shape) covers(data []byte, i int) int {
	first := peek(data, i)
	switch {
	case s.sorts&sortOther != 0, first == 'n', (first == 't' || first == 'f') && s.sorts&sortBool != 0:
		return skipValue(data, i, 0)
	case first == '"':
		return s.coversString(data, i)
	case first == '{' && s.sorts&sortObject != 0:
		return s.coversObject(data, i)
	case first == '[' && s.sorts&sortList != 0:
		i, more := enter(data, i, ']')
		for more {
			if i = s.element.covers(data, i); i < 0 {
				return i
			}
			i, more = advance(data, i, ']')
		}
		return i
	}
	if size := swar.CountDigits(swar.Load(data, i)); s.sorts&sortInt != 0 && endsMember(peek(data, i+size)) {
		return i + size
	}
	end := skipNumber(data, i)
	if end >= 0 && s.sorts&sortOfNumber(data[i:end]) == 0 {
		return ^i
	}
	return end
}

func (s *shape) coversString(data []byte, i int) int {
	end := skipString(data, i)
	if end < 0 || s.sorts&sortString != 0 && s.strings&scalar.Text != 0 {
		return end
	}
	written := data[i+1 : end-1]
	if s.strings&scalar.Timestamp != 0 && len(written) > len("2006-01-02") {
		if _, ok := s.clock.Parse(written); ok {
			return end
		}
	} else if s.strings&scalar.Date != 0 && scalar.ClassifyTime(written) == scalar.Date {
		return end
	}
	return ^i
}

func (s *shape) coversObject(data []byte, i int) int {
	i, more := enter(data, i, '}')
	for field := 0; more; field++ {
		// Only keys without escapes, and with the colon right behind them.
		end := plainEnd(data, i+1, 0)
		if peek(data, end) != '"' || peek(data, end+1) != ':' {
			return ^i
		}
		if name := data[i+1 : end]; field >= len(s.fields) || s.fields[field].name != string(name) {
			var known bool
			if field, known = s.byName[string(name)]; !known {
				return ^i
			}
		}
		if i = s.fields[field].covers(data, skipSpace(data, end+2)); i < 0 {
			return i
		}
		i, more = advance(data, i, '}')
	}
	return i
}

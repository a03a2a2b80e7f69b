package expr

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weirstream/weir/internal/sql/syntax"

	"github.com/weirstream/weir/internal/calendar"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// parseReadingFormat parses a format for strptime.
func parseReadingFormat(format string) (*timeFormat, error) {
	f, err := parseTimeFormat(format)
	if err != nil {
		return nil, err
	}
	return f, f.CheckReadable()
}

func strptime(r *row, f *timeFormat) error    { return r.putRead(false, f) }
func tryStrptime(r *row, f *timeFormat) error { return r.putRead(true, f) }

func bindStrptimeFormats(lenient bool) bindFunc {
	return func(name string, args []*node) (*node, error) {
		if !args[1].isConstant(tuple.KindList) || args[1].value.Offsets[1] == 0 {
			return nil, errors.New("the formats must be a constant list of one or more")
		}
		spelled := args[1].value.Children[0]
		formats := make([]*timeFormat, spelled.Len())
		for i := range formats {
			var err error
			if formats[i], err = parseReadingFormat(spelled.StringAt(i)); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
		return rowNode(name, tuple.Timestamp, args, nullGivesNull, func(r *row) error { return r.putRead(lenient, formats...) }), nil
	}
}

// putRead reads argument 0 by the first format that fits, in the zone of argument 2.
func (r *row) putRead(lenient bool, formats ...*timeFormat) error {
	clock, err := r.clockAt(2)
	if err != nil {
		return err
	}
	for _, f := range formats {
		if wall, shownBy, ok := f.read(r.string(0), clock); ok {
			micros, err := shownBy.read(wall)
			if err != nil || micros >= tuple.MinTimestamp && micros <= tuple.MaxTimestamp {
				return r.putInstant(micros, err)
			}
		}
	}
	if lenient {
		return r.putNull()
	}
	return fmt.Errorf("%s is no time in the format %s", syntax.Quote(syntax.Abbreviate(r.string(0))), syntax.Quote(syntax.Abbreviate(formats[0].text)))
}

// read reports whether s has the format, and returns its time and the clock that shows it.
func (f *timeFormat) read(s string, clock Clock) (wall int64, _ Clock, ok bool) {
	t, ok := f.Read(s)
	if t.HasOffset {
		clock = Clock{}
	}
	if ok && t.Zone != nil {
		zone, err := loadZone(strings.Clone(*t.Zone))
		clock, ok = Clock{zone, text.Later}, err == nil
	}
	return (t.Wall-t.Offset)*calendar.Second + t.Nanos/1000, clock, ok
}

package window_test

import (
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/window"
)

const day = 24 * time.Hour

func check(spec *window.Spec, input operator.Stream) (window.Plan, error) {
	var tc operator.Typecheck
	plan := spec.Typecheck(&tc, "window", input)
	return plan, tc.Err()
}

func gridOf(t *testing.T, spec *window.Spec) *window.Grid {
	t.Helper()
	plan, err := check(spec, operator.Stream{Timed: true})
	if err != nil {
		t.Fatal(err)
	}
	return plan.NewGrid()
}

func TestFirstWindowOfATime(t *testing.T) {
	quarters := &window.Spec{Slide: window.Monthly(3).Tumble, Every: window.Monthly(1).Tumble}
	for _, c := range []struct {
		spec           *window.Spec
		at, start, end string // in UTC
	}{
		{window.Tumbling(time.Hour), "1969-12-31 23:59", "1969-12-31 23:00", "1970-01-01 00:00"},
		{window.Tumbling(7 * day), "2026-01-05 12:00", "2026-01-01 00:00", "2026-01-08 00:00"},
		{window.Tumbling(7 * day).In("UTC"), "2026-01-04 23:59", "2025-12-29 00:00", "2026-01-05 00:00"},
		{window.Tumbling(day).In("America/New_York"), "2026-03-08 12:00", "2026-03-08 05:00", "2026-03-09 04:00"},
		{window.Tumbling(day).In("America/New_York"), "2026-11-02 04:59", "2026-11-01 04:00", "2026-11-02 05:00"},
		{window.Tumbling(day).In("America/New_York"), "2040-12-31 12:00", "2040-12-31 05:00", "2041-01-01 05:00"},
		// Midnight is skipped, midnight comes twice, and a whole day is skipped.
		{window.Tumbling(day).In("America/Sao_Paulo"), "2017-10-15 03:00", "2017-10-15 03:00", "2017-10-16 02:00"},
		{window.Tumbling(day).In("America/Havana"), "2023-11-05 04:30", "2023-11-05 04:00", "2023-11-06 05:00"},
		{window.Tumbling(day).In("Pacific/Apia"), "2011-12-30 10:00", "2011-12-30 10:00", "2011-12-31 10:00"},
		{window.Monthly(1), "2024-02-29 23:59", "2024-02-01 00:00", "2024-03-01 00:00"},
		{window.Monthly(3).In("Asia/Kolkata"), "1969-12-31 18:29", "1969-09-30 18:30", "1969-12-31 18:30"},
		{quarters, "2026-01-15 00:00", "2025-11-01 00:00", "2026-02-01 00:00"},
		{window.Hopping(7*day, day).In("Europe/Berlin"), "2026-03-30 12:00", "2026-03-23 23:00", "2026-03-30 22:00"},
	} {
		micros := func(written string) int64 {
			parsed, err := time.Parse("2006-01-02 15:04", written)
			if err != nil {
				t.Fatal(err)
			}
			return parsed.UnixMicro()
		}
		grid := gridOf(t, c.spec)
		if got := grid.Window(grid.FirstEndingAfter(micros(c.at))); got != (window.Bounds{Start: micros(c.start), End: micros(c.end)}) {
			t.Errorf("%s at %s: got %v to %v", c.spec, c.at, time.UnixMicro(got.Start).UTC(), time.UnixMicro(got.End).UTC())
		}
		if slice, covered := grid.Slice(micros(c.at)); !covered || !slice.Contains(micros(c.at)) {
			t.Errorf("%s at %s: slice %v, covered: %t", c.spec, c.at, slice, covered)
		}
		first, last := grid.Window(grid.FirstEndingAfter(tuple.BeforeTime)), grid.Window(grid.FirstEndingAfter(tuple.AfterTime))
		if first.End > tuple.MinTimestamp || last.Start < tuple.MaxTimestamp {
			t.Errorf("%s: the windows %v and %v do not enclose all time", c.spec, first, last)
		}
	}
}

func TestSlicesAreCutAtStartsAndEndsOnly(t *testing.T) {
	for size := int64(1); size <= 9; size++ {
		for hop := int64(1); hop <= 9; hop++ {
			grid := gridOf(t, window.Hopping(time.Duration(size)*time.Microsecond, time.Duration(hop)*time.Microsecond))
			isCut := func(at int64) bool { return at%hop == 0 || (at-size)%hop == 0 }
			for at := int64(-20); at <= 20; at++ {
				want := window.Bounds{Start: at, End: at + 1}
				for !isCut(want.Start) {
					want.Start--
				}
				for !isCut(want.End) {
					want.End++
				}
				if got, covered := grid.Slice(at); got != want || covered != ((at%hop+hop)%hop < size) {
					t.Errorf("%d every %d at %d: got %v, covered: %t; want %v", size, hop, at, got, covered, want)
				}
			}
		}
	}
}

func TestMistakes(t *testing.T) {
	minute, month := window.Tumbling(time.Minute).Tumble, window.Monthly(1).Tumble
	for spec, want := range map[*window.Spec]string{
		{}:                                          "window: set exactly one of",
		{Tumble: minute, Session: minute.Time}:      "window: set exactly one of",
		{Tumble: minute, Every: minute}:             "window.every: this goes with slide",
		{Slide: minute}:                             "window.slide: add every",
		{Slide: month, Every: minute}:               "window.every: months have no fixed length",
		{Session: month.Time}:                       "window.session: months have no fixed length",
		window.Sessions(day).In("UTC"):              "window.zone: sessions follow no calendar",
		window.Tumbling(day).In("Mars/Olympus"):     "window.zone: unknown time zone",
		window.Tumbling(time.Hour).In("Asia/Tokyo"): "window.tumble: with a zone",
		window.Tumbling(-time.Hour):                 "window.tumble: the length must be more than zero",
		window.Tumbling(time.Nanosecond):            "window.tumble: event time counts whole microseconds",
		window.Hopping(time.Hour, time.Millisecond): "window.every: a row would fall in 3600000 windows",
	} {
		if _, err := check(spec, operator.Stream{Timed: true}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", *spec, err, want)
		}
	}
	for want, input := range map[string]operator.Stream{"event_time": {}, "max_delay": {Timed: true, Endless: true}} {
		if _, err := check(window.Tumbling(day), input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", input, err, want)
		}
	}
}

func FuzzLength(f *testing.F) {
	for _, seed := range []string{"1mo", "1h30m", "1w", "0s", "-1s", "mo", "1.5mo", "99999999w", "9223372036854775807mo"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, written string) {
		var length, again window.Length
		if length.UnmarshalText([]byte(written)) != nil {
			return
		}
		if err := again.UnmarshalText([]byte(length.String())); err != nil || again != length {
			t.Fatalf("%q reads as %s, and that as %s: %v", written, length, again, err)
		}
		if slice, _ := gridOf(t, &window.Spec{Tumble: window.Policy{Time: length}}).Slice(tuple.MaxTimestamp); !slice.Contains(tuple.MaxTimestamp) {
			t.Fatalf("%s: the last slice is %v", length, slice)
		}
	})
}

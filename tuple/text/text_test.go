package text

import (
	"encoding/json"
	"errors"
	"flag"
	"math"
	"math/big"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weirstream/weir/internal/calendar"
	"github.com/weirstream/weir/tuple"
)

func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "5000"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}

func checkNumber(t rapid.TB, s string) {
	wantInt, err := strconv.ParseInt(s, 10, 64)
	if got, ok := ParseInt([]byte(s)); ok != (err == nil) || ok && got != wantInt {
		t.Fatalf("ParseInt(%q) = %d, %t", s, got, ok)
	}
	wantFloat, err := strconv.ParseFloat(s, 64)
	valid := err == nil && !strings.ContainsAny(s, "_xX")
	if got, ok := ParseFloat([]byte(s)); ok != valid || ok && math.Float64bits(got) != math.Float64bits(wantFloat) {
		t.Fatalf("ParseFloat(%q) = %v, %t", s, got, ok)
	}
	decimal, ok := ParseDecimal([]byte(s), 30, 3)
	if !valid || math.Abs(wantFloat) < 1e-300 { // an exponent that big.Rat would take long over
		if ok && (!valid || decimal.Sign() != 0) {
			t.Fatalf("ParseDecimal(%q) = %v", s, decimal)
		}
		return
	}
	want := "refused"
	if exact, finite := new(big.Rat).SetString(s); finite && len(strings.TrimPrefix(exact.FloatString(3), "-")) <= 31 {
		want = strings.Replace(exact.FloatString(3), "-0.000", "0.000", 1)
	}
	if got := string(AppendDecimal(nil, decimal, 3)); ok != (want != "refused") || ok && got != want {
		t.Fatalf("ParseDecimal(%q) = %s, %t; want %s", s, got, ok, want)
	}
}

func TestParseNumbers(t *testing.T) {
	for _, s := range []string{
		"", "-", ".", "1.", "-0", "1_0", "0x1p2", "NaN", "-inf", "1e999", "9223372036854775808", "-9223372036854775808",
		"0e99999999999", "1e-99999999999999999999", "999999999999999999999999999.9995",
	} {
		checkNumber(t, s)
	}
	number := rapid.StringMatching(`[-+]?[0-9]{0,22}(\.[0-9]{0,12})?(e-?[0-9]{1,2})?`)
	rapid.Check(t, func(t *rapid.T) { checkNumber(t, number.Draw(t, "number")) })
}

func TestAppendInt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.OneOf(rapid.Int64(), rapid.Int64Range(0, 2e8)).Draw(t, "n")
		if got := string(AppendInt([]byte("x"), n)); got != "x"+strconv.FormatInt(n, 10) {
			t.Fatalf("got %s", got)
		}
	})
}

func TestAppendFloat(t *testing.T) {
	for want, value := range map[string]float64{
		"3.0": 3, "-0.0": math.Copysign(0, -1), "1e+16": 1e16, "1e-05": 1e-5, "NaN": math.NaN(), "-Infinity": math.Inf(-1),
	} {
		if got := string(AppendFloat(nil, value)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	short := rapid.Map(rapid.Int64Range(-1e16, 1e16), func(n int64) float64 { return float64(n) / 1e4 })
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.OneOf(rapid.Float64(), short).Draw(t, "value")
		got := string(AppendFloat(nil, value))
		plain := strconv.FormatFloat(value, 'f', -1, 64)
		if !strings.ContainsAny(got, ".e") || strings.TrimSuffix(got, ".0") != plain && got != strconv.FormatFloat(value, 'e', -1, 64) {
			t.Fatalf("got %s for %s", got, plain)
		}
	})
}

func TestCivilAgreesWithTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		days := rapid.Int64Range(-1e8, 1e8).Draw(t, "days")
		year, month, day := calendar.CivilFromDays(days)
		want := time.Unix(days*calendar.SecondsPerDay, 0).UTC()
		if year != want.Year() || month != int(want.Month()) || day != want.Day() || calendar.DaysFromCivil(year, month, day) != days ||
			calendar.DaysInMonth(year, month) != want.AddDate(0, 1, 1-day).AddDate(0, 0, -1).Day() ||
			string(AppendDate(nil, days)) != want.Format(time.DateOnly) {
			t.Fatalf("got %d-%d-%d, want %v", year, month, day, want)
		}
	})
}

func TestTimestampsAgreeWithTime(t *testing.T) {
	layouts := []string{time.RFC3339Nano, "2006-01-02 15:04:05.000000 -0700", "2006-01-02t15:04:05.999999999-07:00"}
	rapid.Check(t, func(t *rapid.T) {
		micros := rapid.Int64Range(tuple.MinTimestamp+1e11, tuple.MaxTimestamp-1e11).Draw(t, "micros")
		if got := string(AppendTimestamp(nil, micros)); got != time.UnixMicro(micros).UTC().Format(time.RFC3339Nano) {
			t.Fatalf("got %s", got)
		}
		zone := time.FixedZone("", 60*rapid.IntRange(-900, 900).Draw(t, "offset"))
		spelt := time.UnixMicro(micros).In(zone).Format(rapid.SampledFrom(layouts).Draw(t, "layout"))
		if got, ok := ParseTimestamp([]byte(spelt), nil); !ok || got != micros {
			t.Fatalf("%s gives %d, %t", spelt, got, ok)
		}
		nanos := rapid.Int64().Draw(t, "nanos")
		written := AppendTimestampNanos(nil, nanos)
		if got, ok := ParseTimestampNanos(written, nil); !ok || got != nanos || string(written) != time.Unix(0, nanos).UTC().Format(time.RFC3339Nano) {
			t.Fatalf("%s gives %d, %t", written, got, ok)
		}
	})
}

func TestTimestampsAgreeWithAppendTimestamp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var column Timestamps
		micros := rapid.Int64Range(2*tuple.MinTimestamp, 2*tuple.MaxTimestamp).Draw(t, "start")
		for _, step := range rapid.SliceOf(rapid.Int64Range(-7e7, 7e7)).Draw(t, "steps") {
			micros += step
			if got, want := column.Append([]byte("x"), micros), AppendTimestamp([]byte("x"), micros); string(got) != string(want) {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	})
}

func TestParseTimestamp(t *testing.T) {
	newYork, err := Zone("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	for spelt, want := range map[string]string{
		"2026-01-05":              "2026-01-05T05:00:00Z",
		"2026-07-05 09:30":        "2026-07-05T13:30:00Z",
		"2026-01-05 09:30:00 UTC": "2026-01-05T09:30:00Z",
		"2026-01-05 09:30+01":     "2026-01-05T08:30:00Z",
		"2026-03-08 02:30:00":     "2026-03-08T07:30:00Z", // skipped
		"2026-11-01 01:30:00":     "2026-11-01T06:30:00Z", // shown twice
	} {
		if got, ok := ParseTimestamp([]byte(spelt), newYork); !ok || string(AppendTimestamp(nil, got)) != want {
			t.Errorf("%s gives %s, %t", spelt, AppendTimestamp(nil, got), ok)
		}
	}
	for _, spelt := range []string{
		"0000-01-01", "2026-02-29", "2026-13-01", "2026-01-05 24:00", "2026-01-05 09:30:60", "2026-01-05 09:30:00.",
		"2026-01-05 09:30 ", "2026-01-05 09:30+1", "9999-12-31 23:00-02", "2026-01-05x09:30",
	} {
		if _, ok := ParseTimestamp([]byte(spelt), nil); ok {
			t.Errorf("%q was taken", spelt)
		}
	}
	for _, spelt := range []string{"2262-04-11 23:47:16.854775808", "1677-09-21 00:12:43.145224191", "2900-01-01"} {
		if _, ok := ParseTimestampNanos([]byte(spelt), nil); ok {
			t.Errorf("%q was taken as nanoseconds", spelt)
		}
	}
	for _, name := range []string{"Local", "", "Mars/Olympus"} {
		if _, err := Zone(name); err == nil {
			t.Errorf("zone %q was taken", name)
		}
	}
}

func TestDurations(t *testing.T) {
	for spelt, want := range map[string]string{
		"500ms": "500ms", "90m": "1h30m", "1w": "7d", "-1.5s": "-1s500ms", "0ms": "0s",
		"": "", "1": "", "s": "", "1mo": "", "1h 30m": "", "99999999999999w": "", "9223372036854775808us": "",
	} {
		if got, ok := ParseDuration([]byte(spelt)); ok != (want != "") || ok && string(AppendDuration(nil, got)) != want {
			t.Errorf("%q gives %d, %t", spelt, got, ok)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		micros := rapid.Int64().Draw(t, "micros")
		if got, ok := ParseDuration(AppendDuration(nil, micros)); !ok || got != micros {
			t.Fatalf("got %d, %t", got, ok)
		}
	})
}

func checkJSONString(t rapid.TB, s string) {
	var got string
	if written := AppendJSONString(nil, s); json.Unmarshal(written, &got) != nil || got != string([]rune(s)) {
		t.Fatalf("%q is written as %s", s, written)
	}
}

func TestAppendJSONString(t *testing.T) {
	anyBytes := rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) })
	rapid.Check(t, func(t *rapid.T) { checkJSONString(t, rapid.OneOf(rapid.String(), anyBytes).Draw(t, "s")) })
}

func TestAppendRowJSON(t *testing.T) {
	schema := tuple.MustSchema("pruned: int, f: list<float>, b: bytes, s: struct<d: duration, n: int>")
	batch := tuple.NewPrunedBatch(schema, []bool{false, true, true, true})
	batch.Columns[1].Children[0].Floats = []float64{1, math.NaN()}
	batch.Columns[1].EndList()
	batch.Columns[2].AppendString("\xff")
	batch.Columns[3].Children[0].Ints = []int64{2e6}
	batch.Columns[3].Children[1].AppendNull()
	if got, want := string(AppendRowJSON(nil, batch.Row(0))), `{"f":[1.0,"NaN"],"b":"/w==","s":{"d":"2s","n":null}}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"-12.5e3", "2026-01-05T09:30:00.25+01:00", "1h30m"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		checkNumber(t, s)
		checkJSONString(t, s)
		if micros, ok := ParseTimestamp([]byte(s), nil); ok {
			if want, err := time.Parse(time.RFC3339Nano, s); err == nil && want.UnixMicro() != micros {
				t.Errorf("%q gives %d, want %v", s, micros, want)
			}
		}
		if micros, ok := ParseDuration([]byte(s)); ok {
			if again, _ := ParseDuration(AppendDuration(nil, micros)); again != micros {
				t.Errorf("%q gives %d, and then %d", s, micros, again)
			}
		}
	})
}

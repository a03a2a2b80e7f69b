package main

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"testing"
)

func generated(t *testing.T, seed uint64) map[string][][]string {
	t.Helper()
	dir := t.TempDir()
	if err := generate(dir, 20_000, seed); err != nil {
		t.Fatal(err)
	}
	tables := map[string][][]string{}
	for _, name := range []string{"person", "auction", "bid", "side"} {
		file, err := os.Open(filepath.Join(dir, name+".csv"))
		if err != nil {
			t.Fatal(err)
		}
		tables[name], err = csv.NewReader(file).ReadAll()
		_ = file.Close()
		if err != nil {
			t.Fatal(err)
		}
	}
	return tables
}

func TestTheSeedDecidesTheData(t *testing.T) {
	first := generated(t, 1)
	if !reflect.DeepEqual(first, generated(t, 1)) || reflect.DeepEqual(first, generated(t, 2)) {
		t.Error("want the same data for the same seed, and for no other")
	}
}

func TestEventsFollowTheModel(t *testing.T) {
	tables := generated(t, 1)
	for name, want := range map[string][2]int{"person": {400, 8}, "auction": {1200, 10}, "bid": {18_400, 7}, "side": {10_000, 2}} {
		if got := [2]int{len(tables[name]), len(tables[name][0])}; got != want {
			t.Errorf("%s has %v rows and columns, want %v", name, got, want)
		}
	}
	bids := tables["bid"]
	if last := bids[len(bids)-1][5]; last != "2026-01-05 09:30:01.999" {
		t.Errorf("the last bid is at %s, want two seconds in", last)
	}
	hotAuction, hotBidder := 0, 0
	for _, bid := range bids {
		auction, _ := strconv.Atoi(bid[0])
		bidder, _ := strconv.Atoi(bid[1])
		if auction%hotStride == 0 {
			hotAuction++
		}
		if bidder%hotStride == 1 {
			hotBidder++
		}
	}
	if a, b := 100*hotAuction/len(bids), 100*hotBidder/len(bids); a < 48 || a > 52 || b < 73 || b > 77 {
		t.Errorf("%d%% of bids are for a hot auction and %d%% by a hot bidder, want 50%% and 75%%", a, b)
	}
}

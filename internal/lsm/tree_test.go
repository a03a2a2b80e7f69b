package lsm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/storage"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func keyOf(n int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)*0x9e3779b97f4a7c15) }

// joining is a combiner that strings texts together, and keeps the last time.
func joining() Combiner {
	return func(operands *Batch, ends []int, values *Batch) error {
		start := 0
		for _, end := range ends {
			values.Values.Data = append(values.Values.Data, operands.At(end - 1).Value[:8]...)
			for ; start < end; start++ {
				values.Values.Data = append(values.Values.Data, operands.At(start).Value[8:]...)
			}
			values.End(Put)
		}
		return nil
	}
}

type stamped struct {
	text string
	time int64
}

// subject is a tree beside the plain map that it must match.
type subject struct {
	*Tree
	t      *testing.T
	random *rand.Rand
	model  map[string]stamped
}

func newSubject(t *testing.T, seed uint64, store storage.Store, expires bool) *subject {
	disk := NewDisk(t.Context(), store, 1<<(10+seed%12))
	t.Cleanup(disk.Close)
	s := &subject{Tree: NewTree(disk, Layout{Filtered: true, Clocks: 1, Expires: expires}), t: t, random: rand.New(rand.NewPCG(seed, 0)), model: map[string]stamped{}}
	s.NewCombiner = joining
	return s
}

func (s *subject) write(now int64, kinds ...Kind) {
	b := s.Build()
	for _, n := range s.random.Perm(500)[:s.random.IntN(120)] {
		key, kind := keyOf(n), kinds[s.random.IntN(len(kinds))]
		r, e := Record{Key: key, Kind: kind}, stamped{strings.Repeat(string(rune('a'+s.random.IntN(26))), s.random.IntN(40)), now + s.random.Int64N(20)}
		if kind != Delete {
			r.Value = append(AppendTime(nil, e.time), e.text...)
		}
		if kind == Merge {
			e.text = s.model[string(key)].text + e.text
		}
		if s.model[string(key)] = e; kind == Delete {
			delete(s.model, string(key))
		}
		if b.Add(&r); s.random.IntN(100) == 0 {
			must(s.t, b.Cut())
		}
	}
	must(s.t, b.Close())
}

func read(r *Reader, from, last []byte) (map[string]stamped, error) {
	found, previous := map[string]stamped{}, []byte(nil)
	r.Range(from, last)
	for record := r.Next(); record != nil; record = r.Next() {
		if bytes.Compare(record.Key, previous) < 0 {
			return nil, errors.New("the keys are out of order")
		}
		previous = bytes.Clone(record.Key)
		found[string(previous)] = stamped{found[string(previous)].text + string(record.Value[8:]), record.Time(0)}
	}
	return found, r.Err()
}

func (s *subject) expect(r *Reader, from, last []byte) {
	s.t.Helper()
	want := maps.Clone(s.model)
	maps.DeleteFunc(want, func(key string, _ stamped) bool {
		return key < string(from) || last != nil && isAfter([]byte(key), last)
	})
	if got, err := read(r, from, last); err != nil || !maps.Equal(got, want) {
		s.t.Fatalf("from %x to %x: got %d keys (error %v), want %d", from, last, len(got), err, len(want))
	}
}

func TestATreeMatchesAMap(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			expires := seed%2 == 0
			s := newSubject(t, seed, nil, expires)
			for now := range int64(50) {
				if expires {
					s.write(now, Put, Put, Delete)
					s.Expire(now - 1)
					maps.DeleteFunc(s.model, func(_ string, e stamped) bool { return e.time < now })
				} else {
					s.write(now, Put, Merge, Merge, Delete)
				}
				switch bound := keyOf(s.random.IntN(500)); s.random.IntN(12) {
				case 0:
					s.DropBefore(bound)
					maps.DeleteFunc(s.model, func(key string, _ stamped) bool { return key < string(bound) })
				case 1:
					must(t, s.Rewrite())
				case 2:
					s.expect(s.Scan(), bound[:1], keyOf(s.random.IntN(500))[:2])
				case 3:
					s.expect(s.Scan(), nil, nil)
				}
				for range int(seed%3) * 5 {
					key := keyOf(s.random.IntN(600))
					s.expect(s.Search(), key, key)
				}
			}
			s.expect(s.Scan(), nil, nil)
			if len(s.runs) > mostRuns {
				t.Errorf("%d runs were left unmerged", len(s.runs))
			}
			if s.Clear(); len(s.disk.held) > 0 || s.disk.IndexBytes() != 0 {
				t.Errorf("an empty tree still holds %d segments, and %d bytes of indexes", len(s.disk.held), s.disk.IndexBytes())
			}
		})
	}
}

func TestRecordsAreTakenInOrderOfTime(t *testing.T) {
	for seed := range uint64(24) {
		s := newSubject(t, seed, nil, false)
		for range 12 {
			s.write(s.random.Int64N(30), Put, Put, Put, Delete)
		}
		taken := map[string]bool{}
		for rounds := 0; s.Earliest(0) != Never; rounds++ {
			keys, _, err := s.TakeEarliest(0, 1+s.random.IntN(30))
			must(t, err)
			for i := range keys.Len() {
				taken[string(keys.BytesAt(i))] = true
			}
			for key, e := range s.model {
				if e.time < s.Earliest(0) && !taken[key] || rounds > 5000 {
					t.Fatalf("seed %d, round %d: a record at %d was not taken by %d", seed, rounds, e.time, s.Earliest(0))
				}
			}
		}
	}
}

// publish writes each segment of a snapshot to a file, and returns the snapshot as a manifest would.
func publish(t *testing.T, store storage.Store, snapshot Snapshot) Snapshot {
	saved := Snapshot{Layout: snapshot.Layout}
	for i, r := range snapshot.Runs {
		saved.Runs = append(saved.Runs, &Run{Groups: r.Groups, From: r.From})
		for k, s := range r.Segments {
			data, err := s.Bytes()
			must(t, err)
			name := fmt.Sprintf("data/%d-%d", i, k)
			must(t, store.Create(t.Context(), name, []byte("head"), data))
			s.Published(name, 4)
			saved.Runs[i].Segments = append(saved.Runs[i].Segments, &Segment{
				File: s.File, Offset: s.Offset, Length: s.Length, IndexLength: s.IndexLength, Checksum: s.Checksum,
				First: s.First, Last: s.Last, Earliest: s.Earliest,
			})
		}
	}
	snapshot.Release()
	return saved
}

// bucket hides that its files are local.
type bucket struct{ storage.Store }

func TestEachPartitionAdoptsItsOwnGroups(t *testing.T) {
	for _, store := range []storage.Store{storage.Folder(t.TempDir()), bucket{storage.Folder(t.TempDir())}} {
		s := newSubject(t, 5, store, false)
		for range 20 {
			s.write(0, Put, Merge, Delete)
		}
		saved := publish(t, store, s.Snapshot())
		s.expect(s.Scan(), nil, nil)
		for _, groups := range [][2]int{{0, 300}, {300, 301}, {301, Groups}} {
			part, own := newSubject(t, 5, store, false), Snapshot{}
			for _, r := range saved.Runs {
				own.Runs = append(own.Runs, r.Within(s.Layout, groups))
			}
			own.Runs = slices.DeleteFunc(own.Runs, func(r *Run) bool { return r == nil })
			part.Adopt(own)
			for key, e := range s.model {
				if group := s.group([]byte(key)); group >= groups[0] && group < groups[1] {
					part.model[key] = e
				}
			}
			part.expect(part.Scan(), nil, nil)
			must(t, part.Rewrite())
			part.expect(part.Scan(), nil, nil)
			part.Clear()
		}
	}
}

func TestEveryChangedByteIsNoticed(t *testing.T) {
	store := storage.Folder(t.TempDir())
	s := newSubject(t, 6, store, false)
	s.write(0, Put)
	must(t, s.Rewrite())
	saved := publish(t, store, s.Snapshot())
	path := filepath.Join(string(store), "data", "0-0")
	whole, err := os.ReadFile(path)
	must(t, err)
	for at := 4; at <= len(whole); at++ {
		damaged := bytes.Clone(whole)
		if at < len(whole) {
			damaged[at] ^= 0x10
		} else {
			damaged = damaged[:at-1]
		}
		must(t, os.WriteFile(path, damaged, 0o600))
		saved.Hold(s.disk)
		if _, err := read(saved.Read(s.disk), nil, nil); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "data/0-0") {
			t.Fatalf("byte %d: got the error %v", at, err)
		}
		saved.Release()
	}
}

package statestore

import (
	"iter"
	"slices"

	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/tuple"
)

// spilling is what a table knows while some of its keys are only on disk. A key that has an id is
// whole in memory, unless it is partial, or its rows are read by range.
type spilling struct {
	// vacant has the ids of keys that were sought and are not on disk. They count as deleted.
	vacant tuple.Bitmap
	// partial has those of a pane's keys that were added without a look at the disk, so that
	// memory has only what came since.
	partial tuple.Bitmap
	// unloaded is how many keys are only on disk, or -1 if they have not been counted.
	unloaded int
}

func (t *Table) appendPrefix(key []byte) []byte {
	if t.pane == nil {
		return key
	}
	return lsm.AppendInt(key, *t.pane)
}

// admit deals with the keys that have just been given ids, and are about to be changed.
func (t *Table) admit() {
	added := appendRange(nil, t.span, t.keys.Len())
	if t.grow(); t.pane == nil {
		t.fetch(added)
		return
	}
	for _, id := range added {
		t.spilled.partial.Add(int(id))
	}
}

// fetch reads what the disk has of keys whose entries are empty.
func (t *Table) fetch(ids []int32) {
	for i := 0; i < len(t.parts) && len(ids) > 0; i++ {
		t.parts[i].fetch(ids)
	}
}

// bring makes some keys whole in memory, and adds none that the disk lacks.
func (t *Table) bring(list *KeyList, places []int32) {
	ids := t.keys.Insert(list, places, nil)
	t.fetchAdded()
	t.complete(slices.DeleteFunc(ids, func(id int32) bool {
		wasPartial := t.spilled.partial.Has(int(id))
		t.spilled.partial.Remove(int(id))
		return !wasPartial
	}))
}

// fetchAdded reads the keys that have been given ids for reading.
func (t *Table) fetchAdded() {
	added := appendRange(nil, t.span, t.keys.Len())
	t.grow()
	t.fetch(added)
	for i := 0; i < len(added) && len(t.columns) > 0; i++ {
		if id := added[i]; !t.stored.Has(int(id)) {
			t.remove(id)
			t.spilled.vacant.Add(int(id))
		}
	}
}

// complete adds what the disk has to keys that were partial. That is older, and an aggregate may
// depend on the order, so entries move to new ids.
func (t *Table) complete(ids []int32) {
	if len(t.columns) == 0 || len(ids) == 0 {
		t.fetch(ids)
		return
	}
	p := t.parts[0]
	newer := p.newSaved()
	check(p.appendSaved(newer, ids))
	for i, id := range ids {
		t.remove(id)
		ids[i] = t.keys.renew(id)
	}
	t.grow()
	t.fetch(slices.Clone(ids))
	check(p.load(newer, UpTo(newer.Len), ids))
	for _, id := range ids {
		t.Touch(id)
	}
}

// bringKeysOf brings the keys of some records, and returns them.
func (t *Table) bringKeysOf(b *backing, records *tuple.Vector, from, to int) *KeyList {
	list := new(KeyList)
	for i := from; i < to; i++ {
		list.addEncoded(b.keyIn(records.BytesAt(i)))
	}
	t.bring(list, UpTo(list.Len()))
	return list
}

// flush writes the changes of a table that is no pane.
func (t *Table) flush() {
	for _, p := range t.parts {
		p.flush()
	}
}

func (t *Table) spill() {
	if t.span == 0 && !slices.ContainsFunc(t.rows, func(r *Rows) bool { return r.span > 0 }) {
		return
	}
	for _, p := range t.parts {
		p.touchPassed(0)
	}
	t.flush()
	unloaded := t.Len()
	if t.spilled != nil {
		if unloaded += t.spilled.unloaded; t.spilled.unloaded < 0 {
			unloaded = -1
		}
	}
	t.startSpilling(unloaded)
}

// startSpilling empties the memory of a table whose trees have all of it.
func (t *Table) startSpilling(unloaded int) {
	t.spilled = &spilling{unloaded: unloaded}
	for _, b := range t.backings() {
		b.forgetProgress()
	}
	for _, r := range t.rows {
		r.startSpilling()
	}
	t.dropAll()
}

// adopt is that of one part. The others then have to be on disk too.
func (t *Table) adopt(p part, trees []*SavedTree, before func()) (ok bool) {
	ok = adoptAll(trees, p.backings(), func() {
		t.spill()
		before()
	})
	if ok {
		t.startSpilling(-1)
	}
	return ok
}

// prepareSave brings the trees of a part up to date, unless it is better saved as plain rows.
func (t *Table) prepareSave(p part, backings []*backing, rewrite bool) {
	ids := p.ids()
	if whole := t.spilled == nil && t.store.savesWhole(p.Size(), ids.countChanged(), ids.Len()); whole || rewrite && t.spilled == nil {
		for _, b := range backings {
			b.Clear()
			b.behind = true
		}
		if ids.markAllStored(); whole {
			return
		}
	}
	p.flush()
	for _, b := range backings {
		if rewrite && t.spilled != nil {
			check(b.Rewrite())
		}
	}
}

func (t *Table) backings() (all []*backing) {
	for _, p := range t.parts {
		all = append(all, p.backings()...)
	}
	return all
}

// maintain lets runs be merged that are only being read.
func (t *Table) maintain() error {
	for i := 0; t.pane == nil && i < len(t.parts); i++ {
		for _, b := range t.parts[i].backings() {
			check(b.Maintain())
		}
	}
	return nil
}

// DiskBytes returns the size of what is on disk.
func (t *Table) DiskBytes() (size int64) {
	for _, b := range t.backings() {
		size += b.Bytes
	}
	return size
}

func (t *Table) close() {
	for _, b := range t.backings() {
		b.Clear()
	}
}

func (t *Table) warm() {
	if slices.ContainsFunc(t.parts, part.warm) {
		return
	}
	t.spilled, t.store.warming = nil, false
	if len(t.rows) > 0 {
		check(t.compact()) // which puts them back in order of arrival
	}
}

// Count returns how many keys a table of entries alone has, in memory or not.
func (t *Table) Count() int {
	if t.spilled == nil {
		return t.Len()
	}
	if t.spilled.unloaded < 0 {
		unloaded := 0
		for list := range t.keysOnDisk() {
			unloaded += list.Len()
		}
		t.spilled.unloaded = unloaded
	}
	return t.Len() + t.spilled.unloaded
}

// keysOnDisk yields the keys that have no id, a slice at a time.
func (t *Table) keysOnDisk() iter.Seq[*KeyList] {
	return func(yield func(*KeyList) bool) {
		b := t.entries[0].back
		var records *tuple.Vector
		var all, lacking KeyList
		for from := []byte{}; from != nil; {
			records, from = b.scanKeys(from, b.keysInSlice(b.Bytes))
			all.reset()
			lacking.reset()
			for i := range records.Len() {
				all.addEncoded(b.keyIn(records.BytesAt(i)))
			}
			for i, id := range t.keys.Find(&all, UpTo(all.Len()), nil) {
				if id == Absent {
					lacking.add(&all, all.keys[i])
				}
			}
			if !yield(&lacking) {
				return
			}
		}
	}
}

// All pins and yields each key of a table of entries alone. If they do not all fit in memory, the id of
// one that was on disk is valid only until the next is yielded. Other ids stay valid.
func (t *Table) All() iter.Seq[int32] {
	return func(yield func(int32) bool) {
		yieldFrom := func(first int) bool {
			for id, end := int32(first), int32(t.span); id < end; id++ {
				if t.Touch(id); t.Has(id) && !yield(id) {
					return false
				}
			}
			return true
		}
		if !yieldFrom(0) || t.spilled == nil {
			return
		}
		for list := range t.keysOnDisk() {
			first := t.span
			t.bring(list, UpTo(list.Len()))
			lookups := t.store.Lookups
			if !yieldFrom(first) {
				return
			}
			// The caller may hold on to a key that it has asked for itself.
			if t.store.measure(); lookups == t.store.Lookups && t.store.Space.free() < 0 {
				t.dropFrom(first)
			}
		}
	}
}

// dropFrom spills the entries from an id on.
func (t *Table) dropFrom(first int) {
	e := t.entries[0]
	e.touchPassed(first)
	e.flushFrom(first)
	live := t.Len()
	check(t.keepOnly(UpTo(first)))
	if t.spilled.vacant.Truncate(first); t.spilled.unloaded >= 0 {
		t.spilled.unloaded += live - t.Len()
	}
	e.back.warmed, e.back.isWarm = nil, false
}

package postgres

import (
	"slices"

	"github.com/jackc/pglogrepl"
)

// lsn is a place in the server's write-ahead log.
type lsn = pglogrepl.LSN

// changesProgress is how far the copies of the tables have come. Its copies share their slices, so
// whoever changes a table or a leaf makes a [changesProgress.clone] first.
type changesProgress struct {
	// MayDrop says that the user has let the source start over, so an earlier history's slot may go.
	MayDrop bool
	Slot    string // "" until there is one
	History history

	// At is the position: every transaction that committed before it has been applied. If Open, one commits
	// right there, and the first so many of its Changes have been applied too.
	At      lsn
	Open    bool
	Changes int64
	// Clock is the event time of the rows at the position.
	Clock int64

	// Settled says that every table has been read, and that the position has passed Until, the newest
	// snapshot. Before that the copies are no state that the database has had.
	Settled bool
	Until   lsn

	Tables []tableProgress // one for each output that is connected
}

type tableProgress struct {
	Name       string
	Oid        uint32
	Attributes []attribute // those that are read, as they were last seen
	Stale      bool        // its copy has to be emptied
	Leaves     []leafProgress
}

// leafProgress is that of a plain table or a partition, which is read in ranges of pages.
type leafProgress struct {
	Oid     uint32
	Version string
	File    uint32
	// Since is the snapshot under which its reading began, or 0. That has the changes which committed before it.
	Since       lsn
	Pages, Read int64 // those before Read have been
	Begun       bool  // the copy may have rows of it
	// Mixed says that its rows are from several snapshots. Its changes are then replayed over them as upserts.
	// A row that never changes is read in its one place, and any other ends as its last change says.
	Mixed bool
}

func (l leafProgress) isRead() bool { return l.Since != 0 && l.Read >= l.Pages }

func (p *changesProgress) inTransaction() bool { return !p.Settled || p.Open }

func (p changesProgress) clone() changesProgress {
	p.Tables = slices.Clone(p.Tables)
	for i := range p.Tables {
		p.Tables[i].Leaves = slices.Clone(p.Tables[i].Leaves)
	}
	return p
}

func (p *changesProgress) anyLeaf(test func(leafProgress) bool) bool {
	return slices.ContainsFunc(p.Tables, func(t tableProgress) bool { return slices.ContainsFunc(t.Leaves, test) })
}

func (p *changesProgress) isMixed() bool {
	return p.anyLeaf(func(l leafProgress) bool { return l.Mixed })
}

// needsSnapshot is also true while a mixed leaf catches up, which may have to look values up in one.
func (p *changesProgress) needsSnapshot() bool {
	return p.isMixed() || p.anyLeaf(func(l leafProgress) bool { return !l.isRead() }) ||
		slices.ContainsFunc(p.Tables, func(t tableProgress) bool { return t.Stale })
}

// pagesLeft counts those that a snapshot has yet to read.
func (p *changesProgress) pagesLeft() (pages int64) {
	for _, t := range p.Tables {
		for _, l := range t.Leaves {
			pages += max(0, l.Pages-l.Read)
		}
	}
	return pages
}

// reach moves the position between transactions.
func (p *changesProgress) reach(at lsn) {
	if p.At, p.Open, p.Changes = max(p.At, at), false, 0; p.Settled || p.At < p.Until {
		return
	}
	*p = p.clone()
	p.Settled = true
	for _, t := range p.Tables {
		for i := range t.Leaves {
			t.Leaves[i].Mixed = false
		}
	}
}

// restart has the table read again.
func (t *tableProgress) restart() {
	t.Stale = true
	for i, l := range t.Leaves {
		t.Leaves[i] = leafProgress{Oid: l.Oid, Version: l.Version, File: l.File}
	}
}

// revise takes in the table's layout and the attributes that are read. If the table may have changed in a way that the
// log does not tell, or its reading cannot go on, it restarts the table and returns why.
func (t *tableProgress) revise(l layout, attributes []attribute, keyed bool) (why string) {
	altered := slices.ContainsFunc(attributes, func(a attribute) bool {
		return slices.ContainsFunc(t.Attributes, func(was attribute) bool { return was.Name == a.Name && was.Version != a.Version })
	})
	before := map[uint32]leafProgress{}
	for _, leaf := range t.Leaves {
		before[leaf.Oid] = leaf
	}
	t.Oid, t.Attributes, t.Leaves = l[0].Oid, attributes, nil
	for _, r := range l.leaves() {
		leaf := before[r.Oid]
		delete(before, r.Oid)
		switch interrupted := leaf.Begun && !leaf.isRead(); {
		case leaf.Since == 0:
		case leaf.Version != r.Version:
			why = "it was published again, or a partition was attached again"
		case leaf.File != r.File && altered:
			why = "a column was altered, and the table rewritten"
		case leaf.File != r.File && interrupted:
			why = "it was emptied or rewritten during the snapshot"
		case interrupted && !keyed:
			why = "its snapshot was interrupted, and it has no key"
		}
		leaf.Oid, leaf.Version, leaf.File = r.Oid, r.Version, r.File
		t.Leaves = append(t.Leaves, leaf)
	}
	for _, gone := range before {
		if gone.Since != 0 {
			why = "a partition was detached or dropped"
		}
	}
	if why != "" {
		t.restart()
	}
	return why
}

// schedule has the leaves that are not read yet go on under a snapshot. Pages has their sizes.
func (t *tableProgress) schedule(at lsn, pages map[uint32]int64) {
	for i := range t.Leaves {
		switch leaf := &t.Leaves[i]; {
		case leaf.isRead():
		case leaf.Begun:
			leaf.Mixed = true
		default:
			leaf.Since, leaf.Pages = at, pages[leaf.Oid]
		}
	}
}

// mayHaveMovedRows reports whether a new partition may have rows that the copy still has from the default one.
func (t *tableProgress) mayHaveMovedRows(l layout, pages map[uint32]int64) bool {
	return slices.ContainsFunc(l, func(r relation) bool { return r.HasDefault }) &&
		slices.ContainsFunc(t.Leaves, func(leaf leafProgress) bool { return leaf.Since != 0 }) &&
		slices.ContainsFunc(t.Leaves, func(leaf leafProgress) bool { return leaf.Since == 0 && pages[leaf.Oid] > 0 })
}

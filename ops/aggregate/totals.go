package aggregate

// totals fires the one pane of an aggregate with no window, at the end of input.
type totals struct {
	panes   *panes
	emitted int
	done    bool // by Flush, which may finish a firing before Finish is repeated
}

func (f *totals) fire(watermark int64, out *results) (bool, error) {
	if f.done {
		return false, nil
	}
	p := f.panes.at(0)
	if f.panes.q.keys == 0 {
		// There is one row even for no input.
		f.panes.keys.Encode(nil, 0, 1)
		f.panes.groupsOf(p.table, &f.panes.keys, f.panes.upTo(1))
	}
	to := min(p.keys.Len(), f.emitted+out.room())
	out.add(p.table, f.panes.idRange(f.emitted, to))
	if f.emitted = to; to < p.keys.Len() {
		return true, nil
	}
	f.done = true
	f.panes.release(f.panes.popEndedBy(watermark).table)
	return false, out.endFiring()
}

func (*totals) unfinished() ([]groups, error) { return nil, nil }

func (*totals) size() int { return 0 }

package columnar

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/weirstream/weir/internal/facts"
	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/internal/names"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/suggest"
	"github.com/weirstream/weir/tuple/text"
)

// How wide rows are shows only once they are read. So a group's first read is short, and
// later ones grow for as long as they stay near pieceSize bytes.
const (
	firstRows = 8
	growth    = 16
	pieceSize = 4 << 20
)

// Piece is some consecutive rows of a group.
type Piece struct {
	// Rows are the good ones. It comes from [tuple.NewPrunedBatch], with the decoder's Schema and Used.
	Rows *tuple.Batch
	// Bad are the others, in order. The Line of each is its index in the piece, and Raw
	// the row as JSON, with null for what could not be read.
	Bad []format.BadRecord
	// Last marks the end of the group.
	Last bool
	// Skipped counts the rows that were passed over, since none of them is wanted.
	Skipped int
}

// Len returns the number of rows: good, bad and skipped.
func (p *Piece) Len() int { return p.Rows.Len + len(p.Bad) + p.Skipped }

// Index returns where in the piece a row of Rows stood.
func (p *Piece) Index(row int) int {
	return row + sort.Search(len(p.Bad), func(i int) bool { return int(p.Bad[i].Line)-i > row })
}

// Decoder turns one row group into rows of a schema. It is used by one goroutine at a time.
type Decoder struct {
	group      Group
	skip, step int
	unwanted   int // the rows of a group that is not read

	sources    []int // the file's columns that are read
	targets    []int // their places in the schema
	absent     []int // the schema's columns that the file lacks
	raw        []*tuple.Vector
	converters []converter
}

// Check returns the error that [NewDecoder] would give for a file of these columns.
func Check(columns []Stored, options format.DecodeOptions) error {
	return new(Decoder).match(columns, options)
}

// NewDecoder returns a decoder of a group's rows, but for the first skip of them.
func NewDecoder(file File, group, skip int, options format.DecodeOptions) (d *Decoder, err error) {
	d = &Decoder{skip: skip, step: firstRows}
	if err := d.match(file.Columns(), options); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(options.Wanted, func(r facts.Range) bool { return d.misses(file, group, r, options) }) {
		d.unwanted = int(file.Rows(group)) - skip
		return d, nil
	}
	d.group, err = file.OpenGroup(group, d.sources)
	return d, err
}

// misses reports whether a group's statistics show that none of its rows is in a range. They
// hold only for a column that is read as the type that it has.
func (d *Decoder) misses(file File, group int, wanted facts.Range, options format.DecodeOptions) bool {
	i := slices.Index(d.targets, wanted.Column)
	if i < 0 {
		return false
	}
	stored, raw := file.Columns()[d.sources[i]], file.Bounds(group, d.sources[i])
	t, _ := stored.Type() // it has a converter
	if raw == nil || !t.Equal(options.Schema.Field(wanted.Column).Type) || stored.Local && options.Zone != nil {
		return false
	}
	bounds := tuple.NewVector(t)
	return len(d.converters[i](bounds, raw)) == 0 && !bounds.Nulls.Any() && wanted.Misses(bounds)
}

func (d *Decoder) match(columns []Stored, options format.DecodeOptions) error {
	for target, source := range names.Match(options.Schema.Names(), namesOf(columns)) {
		field := options.Schema.Field(target)
		switch {
		case source < 0 && !options.Inferred && !names.Has(options.Optional, field.Name):
			return suggest.Unknown("column", field.Name, namesOf(columns))
		case options.Used != nil && !options.Used[target]:
		case source < 0:
			d.absent = append(d.absent, target)
		default:
			raw, err := columns[source].Raw()
			var convert converter
			if err == nil {
				convert, err = newConverter(columns[source], field.Type, options)
			}
			if err != nil {
				return fmt.Errorf("column %q: %w", field.Name, err)
			}
			d.sources, d.targets = append(d.sources, source), append(d.targets, target)
			d.raw, d.converters = append(d.raw, tuple.NewVector(raw)), append(d.converters, convert)
		}
	}
	return nil
}

// Decode replaces a piece with the next rows, at most limit of them.
func (d *Decoder) Decode(piece *Piece, limit int) (err error) {
	defer Guard(&err)
	if piece.Skipped = d.unwanted; d.group == nil {
		piece.Rows.Reset()
		piece.Bad, piece.Last = piece.Bad[:0], true
		return nil
	}
	for d.skip > 0 {
		rows, last, err := d.read(min(d.skip, limit))
		if d.skip -= rows; err != nil {
			return err
		}
		if last && d.skip > 0 {
			return fmt.Errorf("a row group ends %d rows before the saved position", d.skip)
		}
	}
	rows, last, err := d.read(limit)
	if err != nil {
		return err
	}
	piece.Rows.Reset()
	piece.Rows.Len, piece.Bad, piece.Last = rows, piece.Bad[:0], last
	for _, target := range d.absent {
		appendNulls(piece.Rows.Columns[target], rows)
	}
	for i, target := range d.targets {
		for _, fault := range d.converters[i](piece.Rows.Columns[target], d.raw[i]) {
			piece.Bad = append(piece.Bad, format.BadRecord{Line: int64(fault.row), Column: piece.Rows.Schema.Field(target).Name, Cause: fault.cause})
		}
	}
	if len(piece.Bad) > 0 {
		piece.setBadAside()
	}
	return nil
}

func (d *Decoder) read(limit int) (rows int, last bool, err error) {
	for _, raw := range d.raw {
		raw.Reset()
	}
	limit = min(limit, d.step)
	if rows, last, err = d.group.Read(d.raw, limit); err != nil {
		return 0, false, err
	}
	size := 1
	for _, raw := range d.raw {
		size += raw.Size()
	}
	d.step = max(1, min(rows*growth, rows*pieceSize/size))
	return rows, last, nil
}

// setBadAside keeps one fault for each bad row, and takes those rows out of Rows.
func (p *Piece) setBadAside() {
	slices.SortStableFunc(p.Bad, func(a, b format.BadRecord) int { return cmp.Compare(a.Line, b.Line) })
	p.Bad = slices.CompactFunc(p.Bad, func(a, b format.BadRecord) bool { return a.Line == b.Line })
	good, from := p.Rows.Empty(), 0
	for i := range p.Bad {
		row := int(p.Bad[i].Line)
		p.Bad[i].Raw = text.AppendRowJSON(nil, p.Rows.Row(row))
		good.AppendRange(p.Rows, from, row)
		from = row + 1
	}
	good.AppendRange(p.Rows, from, p.Rows.Len)
	p.Rows = good
}

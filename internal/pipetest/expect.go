package pipetest

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/jsonl"
	"github.com/weirstream/weir/internal/testkit"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/source"
	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/suggest"
	"github.com/weirstream/weir/tuple/text"
)

// expectation is the rows of an expect step, in the types of its stream.
type expectation struct {
	step     *step
	compared *tuple.Schema
	columns  []int // of the stream, for each of compared
	want     []comparand
	// isChanging says that the stream is, and isLog that the step compares its changes, whose first column is their kind.
	isChanging, isLog bool
}

func newExpectation(s *step, stream *tuple.Schema, isChanging bool) (*expectation, error) {
	e := &expectation{step: s, isChanging: isChanging, isLog: isChanging && s.verb == expect}
	if isChanging && s.ordered {
		return nil, errors.New("changes have no order within a step, so leave ordered out")
	}
	if err := e.chooseColumns(stream); err != nil {
		return nil, err
	}
	if e.isLog {
		log := source.Changes{Form: source.ChangeLog}
		if e.compared, stream = log.Records(e.compared), log.Records(stream); e.compared.Len() == len(e.columns) {
			return nil, fmt.Errorf("its changes cannot be compared with a column %s of its own; use expect_table", operator.ChangeColumn)
		}
	}
	decoder, err := jsonl.Format{}.NewDecoder(format.DecodeOptions{Schema: e.compared})
	if err != nil {
		return nil, err
	}
	var errs []error
	for _, row := range s.rows.items {
		decoded := tuple.NewBatch(e.compared)
		if e.isLog {
			row = withChange(row)
		}
		err := e.checkRow(row, stream)
		if err == nil {
			err = decodeRow(decoder, row, decoded)
		}
		if err == nil && e.isLog && !slices.Contains([]string{operator.Insert, operator.Delete}, decoded.Columns[0].StringAt(0)) {
			err = fmt.Errorf("%s is insert or delete, and an update is one of each", operator.ChangeColumn)
		}
		if err != nil {
			errs = append(errs, &setting.Error{Node: row, Err: err})
			continue
		}
		e.want = append(e.want, newComparand(decoded.Row(0), row.Position))
	}
	return e, errors.Join(errs...)
}

func (e *expectation) chooseColumns(stream *tuple.Schema) (err error) {
	names := e.step.columns
	if names == nil {
		for _, name := range stream.Names() {
			names = append(names, placed[string]{value: name})
		}
	}
	var fields []tuple.Field
	for _, name := range names {
		if e.isLog && name.value == operator.ChangeColumn && e.step.columns != nil {
			continue // it is compared in any case
		}
		column := slices.Index(stream.Names(), name.value)
		if column < 0 {
			return &setting.Error{Node: name.node, Err: suggest.Unknown("column", name.value, stream.Names())}
		}
		e.columns, fields = append(e.columns, column), append(fields, stream.Field(column))
	}
	e.compared, err = tuple.NewSchema(fields...)
	return err
}

// checkRow sees that a row has just the compared columns. One from a file may have the stream's others too.
func (e *expectation) checkRow(row *setting.Node, stream *tuple.Schema) error {
	if err := checkKeys(row, stream.Fields(), "column"); err != nil {
		return err
	}
	missing := e.compared.Names()
	for _, entry := range row.Entries {
		t, isCompared := typeOf(e.compared.Fields(), entry.Key.Text)
		if !isCompared && e.step.rows.file.node == nil {
			return &setting.Error{Node: entry.Key, Err: fmt.Errorf("%q is not among the step's columns, so it would not be compared", entry.Key.Text)}
		}
		if err := checkExact(entry.Value, t); err != nil {
			return err
		}
		missing = slices.DeleteFunc(missing, func(name string) bool { return name == entry.Key.Text })
	}
	if len(missing) > 0 {
		return fmt.Errorf("the row lacks %s; give a value or null for each column, or list those to compare in columns", strings.Join(missing, ", "))
	}
	return nil
}

func checkKeys(mapping *setting.Node, fields []tuple.Field, what string) error {
	var names []string
	for _, field := range fields {
		names = append(names, field.Name)
	}
	var errs []error
	for _, entry := range mapping.Entries {
		if !slices.Contains(names, entry.Key.Text) {
			errs = append(errs, &setting.Error{Node: entry.Key, Err: suggest.Unknown(what, entry.Key.Text, names)})
		}
	}
	return errors.Join(errs...)
}

var (
	pastMicros = regexp.MustCompile(`[.,][0-9]{6}0*[1-9]`)
	pastNanos  = regexp.MustCompile(`[.,][0-9]{9}0*[1-9]`)
)

// checkExact refuses a value that decoding would round or cut, and so make equal to another.
func checkExact(value *setting.Node, t tuple.Type) error {
	var errs []error
	tooFine := false
	switch t.Kind() {
	case tuple.KindList:
		for _, item := range value.Items {
			errs = append(errs, checkExact(item, t.Element()))
		}
		for _, entry := range value.Entries {
			if t.IsMap() {
				errs = append(errs, checkExact(entry.Key, t.Key()), checkExact(entry.Value, t.Value()))
			}
		}
	case tuple.KindStruct:
		errs = append(errs, checkKeys(value, t.Fields(), "field"))
		for _, entry := range value.Entries {
			field, _ := typeOf(t.Fields(), entry.Key.Text)
			errs = append(errs, checkExact(entry.Value, field))
		}
	case tuple.KindDecimal:
		if number, ok := new(big.Rat).SetString(value.Text); ok {
			digits, exact := number.FloatPrec()
			tooFine = !exact || digits > t.Scale()
		}
	case tuple.KindTimestamp:
		tooFine = pastMicros.MatchString(value.Text)
	case tuple.KindTimestampNanos:
		tooFine = pastNanos.MatchString(value.Text)
	default:
	}
	if tooFine {
		return &setting.Error{Node: value, Err: fmt.Errorf("%s has more digits than a %s holds", value.Text, t)}
	}
	return errors.Join(errs...)
}

func decodeRow(decoder format.Decoder, row *setting.Node, into *tuple.Batch) error {
	bad, err := decoder.Decode(format.Chunk{Data: appendRecord(nil, row, into.Schema.Fields()), Line: 1}, into)
	if len(bad) > 0 {
		return errors.New(bad[0].Message())
	}
	return err
}

// choose returns the compared columns of some rows. A log's first is left to be filled.
func (e *expectation) choose(rows []tuple.Row) []tuple.Row {
	chosen := make([]tuple.Row, len(rows))
	for i, row := range rows {
		view := &tuple.Batch{Schema: e.compared, Weights: row.Batch.Weights, Len: row.Batch.Len}
		if e.isLog {
			view.Columns = append(view.Columns, nil)
		}
		for _, column := range e.columns {
			view.Columns = append(view.Columns, row.Batch.Columns[column])
		}
		chosen[i] = view.Row(row.Index)
	}
	return chosen
}

// addUp returns a plain row for each insert and, in a log, each delete that is left of some changes.
func (e *expectation) addUp(changes []tuple.Row) (rows []tuple.Row, err error) {
	for _, change := range testkit.Net(changes) {
		row, kind := change.Batch.Empty(), operator.Insert
		if row.AppendRange(change.Batch, change.Index, change.Index+1); change.Count < 0 {
			kind = operator.Delete
		}
		if e.isLog {
			row.Columns[0] = tuple.NewVector(tuple.String)
			row.Columns[0].AppendString(kind)
		} else if change.Count < 0 {
			return nil, fmt.Errorf("it has deleted %s, which it had not inserted", text.AppendRowJSON(nil, change.Row))
		}
		if count := max(change.Count, -change.Count); count > int64(mostRecorded-len(rows)) {
			return nil, fmt.Errorf("it has more than %d rows", mostRecorded)
		}
		rows = append(rows, slices.Repeat([]tuple.Row{row.Row(0)}, int(max(change.Count, -change.Count)))...)
	}
	return rows, nil
}

// compare returns a diff if the rows are not the expected ones.
func (e *expectation) compare(rows []tuple.Row) error {
	name, rows := e.step.subject.value, e.choose(rows)
	if e.isChanging {
		var err error
		if rows, err = e.addUp(rows); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	got := make([]comparand, len(rows))
	for i, row := range rows {
		got[i] = newComparand(row, setting.Position{})
	}
	if missing, extra := unmatched(e.want, got); len(missing)+len(extra) > 0 {
		return fmt.Errorf("%s: expected %d %s and got %d, with %d missing (-) and %d unexpected (+)%s",
			name, len(e.want), english.PluralWord(len(e.want), "row", ""), len(got), len(missing), len(extra), diff(missing, extra))
	}
	for i := range got {
		if e.step.ordered && !e.want[i].near(got[i].value) {
			return fmt.Errorf("%s: the rows came in another order; row %d was expected (-) and came (+) as%s",
				name, i+1, diff(e.want[i:i+1], got[i:i+1]))
		}
	}
	return nil
}

package pipetest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/weirstream/weir/internal/exec/changes"
	"github.com/weirstream/weir/internal/facts"
	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/debezium"
	"github.com/weirstream/weir/internal/format/jsonl"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/source"
	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/suggest"
)

// Whatever a source of changes reads, a test gives it a log: rows with the column _change.

// asLog makes the outline of a source of changes that of its stand-in. The test may add a key.
func asLog(outline *source.Outline, key []string) error {
	own := outline.Changes
	switch {
	case own.Form == "" && key != nil:
		return errors.New("it gives no changing rows, so the test cannot give it a key")
	case own.Form == "":
		return nil
	case own.Key != nil && key != nil:
		return errors.New("it names its key, so the test cannot give it another")
	case own.Form == source.Upserts && own.Key == nil:
		return nil // for the check to report
	}
	key = slices.Concat(own.Key, key)
	if own.Form == source.Debezium && key != nil && slices.Contains(outline.Schema.Names(), debezium.TableColumn) && !slices.Contains(key, debezium.TableColumn) {
		key = slices.Insert(key, 0, debezium.TableColumn)
	}
	outline.Changes = source.Changes{Form: source.ChangeLog, Key: key}
	outline.Schema = outline.Changes.Records(outline.Schema)
	return nil
}

func entryOf(row *setting.Node, key string) int {
	return slices.IndexFunc(row.Entries, func(entry setting.Entry) bool { return entry.Key.Text == key })
}

// withChange returns a row that says what kind of change it is. By default that is an insert.
func withChange(row *setting.Node) *setting.Node {
	if entryOf(row, operator.ChangeColumn) >= 0 {
		return row
	}
	scalar := func(text string) *setting.Node {
		return &setting.Node{Shape: setting.Scalar, Text: text, Position: row.Position}
	}
	completed := *row
	completed.Entries = append(slices.Clip(row.Entries), setting.Entry{Key: scalar(operator.ChangeColumn), Value: scalar(operator.Insert)})
	return &completed
}

// givesTables reports whether a source has a port of changing rows for each of some tables.
func (t *Test) givesTables(name string, op operator.Operator) bool {
	isSetUp := func(port string) bool { return t.Sources[name+"."+port].node != nil }
	return fieldOf[[]string](op, "Tables") != nil || slices.ContainsFunc(op.Define().Outputs, isSetUp)
}

// scriptedTable is one port of such a source.
type scriptedTable struct {
	name    string
	port    int
	records *tuple.Schema // with the kind of change first
	key     []int         // columns of the records
	spec    source.TableSpec
}

// planTables plans the stand-in of a source of tables. Its changes have the time of the test's clock.
func (r *run) planTables(tc *operator.Typecheck, op operator.Operator) (plan operator.Plan, err error) {
	if r.test.Sources[tc.Name].node != nil {
		return plan, fmt.Errorf("it has a port for each table, so set each up by itself, as in sources: {%s.%s: {schema: …}}", tc.Name, op.Define().Outputs[0])
	}
	whole := &scriptedSource{name: tc.Name, open: []string{tc.Name}}
	names, declared := fieldOf[[]string](op, "Tables"), fieldOf[map[string]*tuple.Schema](op, "Schema")
	for port, name := range op.Define().Outputs {
		stream := tc.Name + "." + name
		added, table := r.test.Sources[stream].value, &scriptedTable{name: name, port: port}
		if port < len(names) {
			added.Schema = cmp.Or(added.Schema, declared[names[port]])
		}
		output, err := table.declare(stream, added)
		tc.Report("", err)
		plan.Outputs, plan.State, whole.tables = append(plan.Outputs, output), append(plan.State, table.spec.Spec), append(whole.tables, table)
		r.sources[stream] = &scriptedSource{name: tc.Name, tables: []*scriptedTable{table}}
	}
	r.sources[tc.Name] = whole
	plan.Source = operator.Source{Endless: true, Receives: true, Lossless: true, OwnWatermark: true}
	plan.New = func(_ context.Context, c operator.Context) (operator.Instance, error) {
		d := &database{c: c, scripted: whole.tables}
		for _, table := range whole.tables {
			d.tables = append(d.tables, table.spec.Open(c, table.port))
		}
		return operator.Instance{Receive: d.receive, Pull: d.awaitEnd}, nil
	}
	return plan, nil
}

func (t *scriptedTable) declare(stream string, added sourceSetup) (output operator.Output, err error) {
	if added.Schema == nil || added.Types != nil || added.Splits != nil || added.EventTime != "" {
		return output, fmt.Errorf("a table takes a schema and a key from the test, as in sources: {%s: {schema: …, key: [id]}}", stream)
	}
	output = operator.Output{Schema: added.Schema, Mode: operator.Changing, Time: operator.Timed, Facts: new(facts.Stream)}
	for _, name := range added.Key {
		column, err := added.Schema.Find(name)
		if err != nil {
			return output, fmt.Errorf("the key of %s: %w", stream, err)
		}
		output.Key, t.key = append(output.Key, column), append(t.key, column+1)
	}
	t.spec = source.DeclareTable(t.name, added.Schema, changes.TypesOf(added.Schema, output.Key))
	t.records, err = tuple.NewSchema(append([]tuple.Field{{Name: operator.ChangeColumn, Type: tuple.String}}, added.Schema.Fields()...)...)
	return output, err
}

// prepareTransaction is prepareFeed for a source of tables. Each line of its delivery starts with a port.
func (r *run) prepareTransaction(s *step, to *scriptedSource) (action, error) {
	whole := r.sources[to.name]
	switch {
	case len(whole.open) == 0:
		return nil, fmt.Errorf("an earlier step has ended %s", to.name)
	case s.verb == mark || s.split.node != nil || s.verb == end && to != whole:
		return nil, fmt.Errorf("%s has neither marks nor splits, and its tables end together", to.name)
	case s.verb == end:
		whole.open = nil
	}
	var records []byte
	for _, row := range s.rows.items {
		table, row, err := to.tableOf(row)
		if r.found.add(row, err); err != nil {
			continue
		} else if s.rows.file.node == nil {
			r.found.add(row, checkKeys(row, table.records.Fields(), "column"))
		}
		records = appendRecord(strconv.AppendInt(records, int64(table.port), 10), withChange(row), table.records.Fields())
	}
	return func() error {
		r.deliver(to.name, operator.Delivery{Records: records, End: s.verb == end})
		return nil
	}, nil
}

// tableOf returns the table that a row is for, and the row without the key that says so.
func (s *scriptedSource) tableOf(row *setting.Node) (*scriptedTable, *setting.Node, error) {
	at := entryOf(row, debezium.TableColumn)
	if at < 0 && len(s.tables) == 1 {
		return s.tables[0], row, nil
	} else if at < 0 {
		return nil, row, fmt.Errorf("%s has several tables, so give the row a %s, or send to %[1]s.%[3]s", s.name, debezium.TableColumn, s.tables[0].name)
	}
	var names []string
	for _, table := range s.tables {
		if names = append(names, table.name); table.name == row.Entries[at].Value.Text {
			rest := *row
			rest.Entries = slices.Delete(slices.Clone(row.Entries), at, at+1)
			return table, &rest, nil
		}
	}
	return nil, row, suggest.Unknown("table", row.Entries[at].Value.Text, names)
}

// database is the instance of a source of tables. Each delivery is a transaction.
type database struct {
	c        operator.Context
	scripted []*scriptedTable
	tables   []*source.Table
	hasEnded bool
}

func (d *database) awaitEnd(context.Context) error {
	if d.hasEnded {
		return io.EOF
	}
	return operator.Later{Wait: operator.UntilWoken}
}

func (d *database) receive(_ context.Context, delivery operator.Delivery) error {
	now := time.Now().UnixMicro()
	for line := range bytes.Lines(delivery.Records) {
		start := bytes.IndexByte(line, '{')
		port, _ := strconv.Atoi(string(line[:start])) // prepareTransaction has written it
		if err := d.apply(port, line[start:], now); err != nil {
			return fmt.Errorf("%s: %w, in the row %s", d.scripted[port].name, err, bytes.TrimSpace(line[start:]))
		}
	}
	d.c.EmitWatermark(now)
	d.hasEnded = delivery.End
	return nil
}

func (d *database) apply(port int, record []byte, now int64) error {
	table := d.scripted[port]
	decoder, err := jsonl.Format{}.NewDecoder(format.DecodeOptions{Schema: table.records})
	if err != nil {
		return err
	}
	row := tuple.NewBatch(table.records)
	if bad, _ := decoder.Decode(format.Chunk{Data: record, Line: 1}, row); len(bad) > 0 {
		return errors.New(bad[0].Message())
	}
	_, outputs := d.c.Ports()
	edits := source.Edits{Rows: &tuple.Batch{Schema: outputs[port], Columns: row.Columns[1:], Times: []int64{now}, Len: 1}}
	for _, column := range table.key {
		edits.Keys = append(edits.Keys, row.Columns[column])
	}
	switch kind := row.Columns[0].StringAt(0); {
	case kind == operator.Delete:
		edits.Kinds = []source.Edit{source.Delete}
	case kind == operator.Insert, kind == operator.Update && table.key != nil:
		edits.Kinds = []source.Edit{source.Upsert}
	default:
		return fmt.Errorf("its %s must be insert or delete, or with a key update", operator.ChangeColumn)
	}
	missed, err := d.tables[port].Apply(edits)
	if len(missed) > 0 {
		return errors.New("it deletes a row that the table does not have")
	}
	return err
}

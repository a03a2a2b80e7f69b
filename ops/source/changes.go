package source

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/format/debezium"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/suggest"
)

// Changes is the setting by which a source takes its records for changes to a table. With the
// zero value they are plain rows.
type Changes struct {
	Form ChangeForm
	// Key names the columns that tell the table's rows apart. [Upserts] need one.
	Key []string
}

// ChangeForm says how a record spells a change.
type ChangeForm string

// The forms.
const (
	Debezium  ChangeForm = "debezium" // an event in JSON
	Upserts   ChangeForm = "upsert"   // a row, which replaces that of its key
	ChangeLog ChangeForm = "log"      // a row with the column [operator.ChangeColumn]
)

// Choices lists the forms, for package setting.
func (ChangeForm) Choices() []string {
	return []string{string(Debezium), string(Upserts), string(ChangeLog)}
}

// keyedChanges is a [Changes] that is written as a mapping.
type keyedChanges struct {
	Debezium []string `weir:"debezium"`
	Upsert   []string `weir:"upsert"`
	Log      []string `weir:"log"`
}

// DecodeSetting implements [setting.Custom].
func (c *Changes) DecodeSetting(node *setting.Node, decode func(*setting.Node, any) error) error {
	if *c = (Changes{}); node.Shape != setting.Mapping {
		return decode(node, &c.Form)
	}
	if len(node.Entries) != 1 {
		return errors.New("expected one form with its key, such as {upsert: [id]}")
	}
	err := errors.Join(decode(node.Entries[0].Key, &c.Form), decode(node.Entries[0].Value, &c.Key))
	if err == nil && len(c.Key) == 0 {
		return errors.New("the key needs at least one column")
	}
	return err
}

// SettingForm implements [setting.Custom].
func (*Changes) SettingForm() string {
	return "debezium, log, or {debezium, upsert or log: key columns}"
}

// SettingShapes implements [setting.Shaped].
func (*Changes) SettingShapes() []any { return []any{ChangeForm(""), keyedChanges{}} }

// String spells the setting as a pipeline file does.
func (c Changes) String() string {
	if len(c.Key) == 0 {
		return string(c.Form)
	}
	return fmt.Sprintf("{%s: [%s]}", c.Form, strings.Join(c.Key, ", "))
}

// Records returns the columns to decode for a table that has these, which may be nil.
func (c Changes) Records(columns *tuple.Schema) *tuple.Schema {
	if c.Form != ChangeLog || columns == nil || columns.Len() == 0 || columnNamed(columns, operator.ChangeColumn) >= 0 {
		return columns
	}
	records, err := tuple.NewSchema(append([]tuple.Field{{Name: operator.ChangeColumn, Type: tuple.String}}, columns.Fields()...)...)
	if err != nil {
		return columns // the check then misses the column
	}
	return records
}

// columnNamed ignores letter case, and returns -1 if there is none.
func columnNamed(schema *tuple.Schema, name string) int {
	if column, err := schema.Find(name); err == nil {
		return column
	}
	return -1
}

// Records describes what a source decodes.
type Records struct {
	// Schema is nil if it could not be found. Its last Metadata columns are not in the records themselves.
	Schema   *tuple.Schema
	Metadata int
	// AreMessages says that each comes with a [Message].
	AreMessages bool
	// ComeWhole says that each chunk is one transaction, and is described as one [Message].
	ComeWhole bool
}

// Check is [Time.Check] for a source that has this setting too.
func (c Changes) Check(tc *operator.Typecheck, t Time, records Records, where expr.SQL) *Rules {
	if c.Form == "" && c.Key == nil {
		return t.Check(tc, records.Schema, where)
	}
	if where != "" {
		tc.Report("where", errors.New("the table needs every change, so it cannot go with changes; put a filter after this source"))
	}
	t.hasDefault = c.Form == Debezium || records.AreMessages || records.ComeWhole
	rules := t.Check(tc, records.Schema, "")
	switch {
	case !slices.Contains(c.Form.Choices(), string(c.Form)):
		tc.Report("changes", suggest.Unknown("form", string(c.Form), c.Form.Choices()))
	case c.Form == Upserts && len(c.Key) == 0:
		tc.Report("changes", errors.New("upserts need a key, as in {upsert: [id]}"))
	case records.Schema != nil:
		log := &changeRules{Changes: c, Records: records, time: rules.settings, change: -1, table: -1}
		if !tc.Report("changes", errors.Join(log.findColumns(), log.findKey())) && !tc.Report("changes", log.declare()) {
			rules.changes = log
		}
	}
	return rules
}

// changeRules is a checked [Changes]. Its columns are places in the records.
type changeRules struct {
	Changes
	Records
	time Time

	change, table int   // or -1
	key           []int // nil if none is named
	columns       []int // of the table

	tableState
}

// own is the number of columns that are in the records themselves.
func (r *changeRules) own() int { return r.Schema.Len() - r.Metadata }

func (r *changeRules) isTimed() bool { return r.time.EventTime != "" || r.time.MaxDelay != nil }

func (r *changeRules) findColumns() error {
	switch r.Form {
	case ChangeLog:
		if r.change = columnNamed(r.Schema, operator.ChangeColumn); r.change < 0 {
			return fmt.Errorf("the input has no column %s, so it is no log of changes", operator.ChangeColumn)
		}
	case Debezium:
		r.table = slices.Index(r.Schema.Names()[:r.own()], debezium.TableColumn)
	}
	for column, field := range r.Schema.Fields() {
		if column != r.change {
			r.columns = append(r.columns, column)
		}
		if (column == r.change || column == r.table) && field.Type.Kind() != tuple.KindString {
			return fmt.Errorf("the column %s must be a string, and is of type %s", field.Name, field.Type)
		}
	}
	return nil
}

func (r *changeRules) findKey() error {
	for _, name := range r.Key {
		switch column, err := r.Schema.Find(name); {
		case err != nil:
			return err
		case column == r.change || slices.Contains(r.key, column):
			return fmt.Errorf("the key cannot have %s twice, or %s at all", name, operator.ChangeColumn)
		case column >= r.own() && r.Form == Debezium:
			return fmt.Errorf("%s is metadata, and the key must be in the row; to go by the message's key, write changes: debezium", name)
		case column != r.table:
			r.key = append(r.key, column)
		}
	}
	if len(r.Key) > 0 && r.key == nil {
		return fmt.Errorf("the key needs a column besides %s", debezium.TableColumn)
	}
	return nil
}

// Qualify makes what a source says of its input also say how the changes in that are read, since
// its saved table rests on both. It does nothing to a source of plain rows.
func (r *Rules) Qualify(s *operator.Source) {
	if r.changes == nil {
		return
	}
	suffix, extends := " with changes: "+r.changes.String(), s.Extends
	if zone := r.zone; zone != "" {
		suffix += " in the zone " + zone
	}
	if s.Input += suffix; extends != nil {
		s.Extends = func(saved string, splits []string) bool {
			saved, isAlike := strings.CutSuffix(saved, suffix)
			return isAlike && extends(saved, splits)
		}
	}
}

// ChangeKey returns the places of the columns that a [Changes] names as its key.
func (r *Rules) ChangeKey() []int {
	if r.changes == nil {
		return nil
	}
	return r.changes.key
}

package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/weirstream/weir/internal/sql/syntax"

	"github.com/weirstream/weir/setting"
)

// textThatComputes matches dates and codes, which are valid arithmetic without their quotes.
var textThatComputes = regexp.MustCompile(`^(\d+[-/]\d+[-/]\d+|0\d+)$`)

// SQL is an expression in a config.
type SQL string

// DecodeSetting implements [setting.Custom]. It takes the text as it is, so that
// ${x} is bound as a value and never spliced in.
func (s *SQL) DecodeSetting(node *setting.Node, _ func(*setting.Node, any) error) error {
	switch {
	case node.Shape == setting.List || node.Shape == setting.Mapping:
		return &setting.Error{Node: node, Err: errors.New(
			"expected an expression, but YAML reads this as a list or mapping; put it in double quotes")}
	case node.Text == "":
		return &setting.Error{Node: node, Err: errors.New(`expected an expression; for a null, write "null"`)}
	case node.Quoted && textThatComputes.MatchString(node.Text):
		return &setting.Error{Node: node, Err: fmt.Errorf(
			`YAML takes the quotes off, and %s would be read as a number; for text, write "'%[1]s'"`, node.Text)}
	}
	*s = SQL(node.Text)
	return nil
}

// SettingForm implements [setting.Custom].
func (*SQL) SettingForm() string { return "expression" }

// SettingShapes implements [setting.Shaped].
func (*SQL) SettingShapes() []any { return []any{""} }

// Column returns the expression that names a column, even if that is one of SQL's own words.
func Column(name string) SQL { return SQL(`"` + strings.ReplaceAll(name, `"`, `""`) + `"`) }

// Item is one entry of a [List]. With no Name it is itself a SQL list of one or
// more expressions, which may use as, *, * exclude (a) and left.*.
type Item struct {
	Name string
	SQL  SQL
	// Program, if set, takes the place of SQL. It was built over the operator's input, and in a [List] needs a Name.
	Program *Program
}

// List is the named expressions of a select, set or by.
type List []Item

// Select returns the list of the given items, such as "round(price, 2) as price".
func Select(sql ...SQL) List {
	list := make(List, len(sql))
	for i, item := range sql {
		list[i].SQL = item
	}
	return list
}

// DecodeSetting implements [setting.Custom]. It takes a mapping of names to
// expressions, a list of items, or one SQL list.
func (l *List) DecodeSetting(node *setting.Node, decode func(*setting.Node, any) error) error {
	*l = nil
	if node.Shape != setting.List {
		return l.appendNode(node, decode)
	}
	var errs []error
	for i, item := range node.Items {
		if err := splitAtComma("- ", item, node.Items[i+1:]); err != nil {
			return errors.Join(append(errs, err)...)
		}
		errs = append(errs, l.appendNode(item, decode))
	}
	return errors.Join(errs...)
}

// SettingForm implements [setting.Custom].
func (*List) SettingForm() string { return "mapping of names to expressions, list, or SQL list" }

func (l *List) appendNode(node *setting.Node, decode func(*setting.Node, any) error) error {
	if node.Shape != setting.Mapping {
		var item Item
		err := item.SQL.DecodeSetting(node, decode)
		*l = append(*l, item)
		return err
	}
	keys := make([]*setting.Node, len(node.Entries))
	for i, entry := range node.Entries {
		keys[i] = entry.Key
	}
	var errs []error
	for i, entry := range node.Entries {
		if err := splitAtComma(entry.Key.Text+": ", entry.Value, keys[i+1:]); err != nil {
			return errors.Join(append(errs, err)...)
		}
		var item Item
		errs = append(errs, decode(entry.Key, &item.Name), item.SQL.DecodeSetting(entry.Value, decode))
		*l = append(*l, item)
	}
	return errors.Join(errs...)
}

// splitAtComma reports a call that YAML's flow style cut into first and some of rest.
func splitAtComma(prefix string, first *setting.Node, rest []*setting.Node) error {
	text := first.Text
	if first.Quoted || openParentheses(text) <= 0 {
		return nil
	}
	for _, next := range rest {
		if next.Quoted {
			text += ", " + syntax.Quote(next.Text)
		} else {
			text += ", " + next.Text
		}
		if openParentheses(text) == 0 {
			return &setting.Error{Node: first, Err: fmt.Errorf(
				"YAML splits this expression at its comma; put it in quotes: %s%q", prefix, text)}
		}
	}
	return nil
}

func openParentheses(sql string) int {
	open := 0
	for i, part := range strings.Split(sql, "'") {
		if i%2 == 0 {
			open += strings.Count(part, "(") - strings.Count(part, ")")
		}
	}
	return open
}

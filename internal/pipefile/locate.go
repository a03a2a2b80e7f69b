package pipefile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/setting"
)

// Report places the check's problems in the files, and returns them with those of
// loading, in the order of the files. A mistake in a definition is listed for one use only.
func (f *File) Report(checked []*plan.Problem) []*plan.Problem {
	if f.script != nil {
		return f.script.report(checked)
	}
	for _, problem := range checked {
		f.locate(problem)
	}
	type mistake struct {
		position      setting.Position
		setting, text string
	}
	seen := map[mistake]bool{}
	problems := slices.DeleteFunc(slices.Concat(f.top.problems, checked), func(p *plan.Problem) bool {
		if outermost, _, _ := strings.Cut(p.Operator, "/"); f.top.has(outermost) && f.top.inner[outermost] == nil {
			return false // it is in no definition
		}
		key := mistake{p.Position, p.Setting, p.Err.Error()}
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
	slices.SortStableFunc(problems, func(a, b *plan.Problem) int {
		return cmp.Or(
			slices.Index(f.top.paths, a.Position.File)-slices.Index(f.top.paths, b.Position.File),
			a.Position.Line-b.Position.Line, a.Position.Column-b.Position.Column)
	})
	return problems
}

// locate gives a position to a problem that has none.
func (f *File) locate(p *plan.Problem) {
	if p.Position.Line == 0 {
		f.top.locate(p, p.Operator)
	}
}

// homeOf returns the innermost body that has an operator or a composite around it, and
// the operator's name there.
func (b *body) homeOf(name string) (home *body, local string) {
	parent, rest, _ := strings.Cut(name, "/")
	child, _, _ := strings.Cut(rest, "/")
	if inner := b.inner[parent]; inner != nil && (inner.has(child) || inner.has(rest)) {
		return inner.homeOf(rest)
	}
	return b, name
}

func (b *body) has(name string) bool { return entryOf(b.operators, name).Value != nil }

// locate places a problem of the operator that b knows by name.
func (b *body) locate(p *plan.Problem, name string) {
	home, name := b.homeOf(name)
	parent, _, isChild := strings.Cut(name, "/")
	switch inner := home.inner[name]; {
	case inner != nil && p.Setting == plan.OutputsSetting:
		inner.locateOutputs(p)
	case isChild && !home.has(name): // of a composite that is written in Go
		entry, _ := home.find(parent, "")
		p.Position = cmp.Or(entry.Key, entry.Value).Position
	default:
		home.locateSetting(p, name)
	}
}

func (b *body) locateOutputs(p *plan.Problem) {
	p.Position = cmp.Or(entryOf(b.root, "outputs").Key, b.root).Position
}

// locateSetting gives a problem the position of the deepest part of its setting that the
// file has. Where the cause is YAML's or a parameter's, it says so.
func (b *body) locateSetting(p *plan.Problem, name string) {
	entry, exact := b.find(name, p.Setting)
	mistake, inExpression := errors.AsType[*expr.Error](p.Err)
	if exact && inExpression && mistake.Item != "" {
		entry, exact = itemOf(entry, mistake.Item)
	}
	if entry.Value.Shape != setting.Scalar {
		p.Position = cmp.Or(entry.Key, entry.Value).Position
		return
	}
	p.Position = entry.Value.Position
	if !exact || !inExpression || mistake.Offset < 0 || mistake.Offset > len(entry.Value.Text) {
		return
	}
	p.Position = b.tree.positionIn(entry.Value, mistake.Offset)
	if err := b.unknownVariable(entry.Value.Text[mistake.Offset:]); err != nil {
		p.Err = &expr.Error{Item: mistake.Item, Offset: mistake.Offset, Err: err}
	} else if advice := b.tree.lostQuotes(entry.Value, mistake); advice != "" {
		p.Err = fmt.Errorf("%w (%s)", p.Err, advice)
	}
}

// find returns the deepest entry on the way to a setting, and whether it is that setting's.
func (b *body) find(operatorName, path string) (setting.Entry, bool) {
	entry := entryOf(b.root, "operators")
	if entry.Value == nil {
		return setting.Entry{Value: b.root}, false
	}
	next := entryOf(entry.Value, operatorName)
	for next.Value != nil {
		if entry = next; path == "" {
			return entry, true
		}
		if whole := childOf(entry.Value, path); whole.Value != nil { // a column's name may have dots
			return whole, true
		}
		var step string
		step, path, _ = strings.Cut(path, ".")
		next = childOf(entry.Value, step)
	}
	return entry, false
}

// childOf returns a mapping's entry by its key, or a list's item by its index.
func childOf(node *setting.Node, name string) setting.Entry {
	if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(node.Items) {
		return setting.Entry{Value: node.Items[i]}
	}
	return entryOf(node, name)
}

// itemOf finds an item of an [expr.List] by its name, or else by its index.
func itemOf(list setting.Entry, item string) (setting.Entry, bool) {
	parts := list.Value.Items
	if list.Value.Shape != setting.List {
		parts = []*setting.Node{list.Value}
	}
	var items []setting.Entry
	for _, part := range parts {
		if named := entryOf(part, item); named.Value != nil {
			return named, true
		}
		if items = append(items, part.Entries...); part.Shape != setting.Mapping {
			items = append(items, setting.Entry{Value: part})
		}
	}
	if i, err := strconv.Atoi(item); err == nil && i >= 0 && i < len(items) {
		return items[i], true
	}
	return list, false
}

// positionIn returns where a byte of a scalar's text was written. It matches text and
// source apart from white space, which YAML folds. At an escape it gives up, and
// returns the scalar's own position.
func (t *tree) positionIn(node *setting.Node, offset int) setting.Position {
	number := node.Position.Line
	line, at := t.at(node.Position)
	if node.Quoted {
		at++
	} else if t.sites[node].written.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		at = len(line)
	}
	for i, want := range node.Text {
		if unicode.IsSpace(want) {
			continue
		}
		rest := strings.TrimLeftFunc(line[min(at, len(line)):], unicode.IsSpace)
		for rest == "" && number < len(t.lines) {
			line, number = t.lines[number], number+1
			rest = strings.TrimLeftFunc(line, unicode.IsSpace)
		}
		if at = len(line) - len(rest); !strings.HasPrefix(rest, string(want)) {
			return node.Position
		}
		if i >= offset {
			return t.position(number, at)
		}
		at += utf8.RuneLen(want)
	}
	if number > len(t.lines) || at > len(line) {
		return node.Position
	}
	return t.position(number, at)
}

// unknownVariable returns why the ${…} that sql starts with has no value, if it has none.
func (b *body) unknownVariable(sql string) error {
	rest, opened := strings.CutPrefix(sql, "${")
	name, _, closed := strings.Cut(rest, "}")
	if !opened || !closed {
		return nil
	}
	_, err := b.scope.lookup(name)
	return err
}

// phrase matches what reads more like a text or a column's name than like an expression.
var phrase = regexp.MustCompile(`^([\pL\pN_\[\]./:%@#!?-]*|[\pL\pN_\[\].%#!?]+( [\pL\pN_\[\].%#!?]+)+)$`)

// lostQuotes advises on an expression such as 'USD', whose quotes were meant for
// SQL and taken by YAML. It returns "" if that is not likely the cause.
func (t *tree) lostQuotes(node *setting.Node, mistake *expr.Error) string {
	parsedAsWords := mistake.UnknownColumn != "" && strings.Contains(node.Text, " ")
	line, start := t.at(node.Position)
	end := start + len(node.Text) + len(`""`)
	if !node.Quoted || !phrase.MatchString(node.Text) || parsedAsWords || end > len(line) || line[start+1:end-1] != node.Text {
		return ""
	}
	meant, sql := "text", "'"+node.Text+"'"
	if line[start] == '"' && mistake.UnknownColumn != node.Text {
		meant, sql = "a column's name", line[start:end]
	}
	return fmt.Sprintf("YAML took the quotes off %s; if it is %s, write: %s",
		line[start:end], meant, strings.TrimSpace(line[:start]+quote(sql)+line[end:]))
}

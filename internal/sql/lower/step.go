package lower

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/calendar"
	"github.com/weirstream/weir/internal/facts"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/tuple/text"
)

// Program is a query as operators. It is saved with the state, so that a later optimiser orphans
// none; its JSON form is part of the checkpoint format.
type Program struct {
	// Steps each come after those that feed them. The last gives the query's rows.
	Steps []Step `json:"steps"`
	// Facts is what is known of those.
	Facts facts.Stream `json:"facts"`
	// Notes say why the rows can be given while the input goes on.
	Notes []string `json:"notes,omitempty"`
}

// Step is an operator, much as a pipeline file would have it.
type Step struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// From has a stream for each input. The query's own inputs go by [operator.InputRef].
	From     []operator.Ref `json:"from,omitempty"`
	Settings Settings       `json:"settings,omitempty"`
	// Offset is that of what it stands for in the query's text.
	Offset int `json:"-"`
}

// Settings has text, lists and further settings, as JSON does.
type Settings = map[string]any

// Node returns the settings as package setting takes them.
func (s Step) Node() *setting.Node { return nodeOf(s.Settings) }

func nodeOf(value any) *setting.Node {
	switch value := value.(type) {
	case Settings:
		node := &setting.Node{Shape: setting.Mapping}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			node.Entries = append(node.Entries, setting.Entry{Key: nodeOf(key), Value: nodeOf(value[key])})
		}
		return node
	case []any:
		node := &setting.Node{Shape: setting.List}
		for _, item := range value {
			node.Items = append(node.Items, nodeOf(item))
		}
		return node
	default:
		return &setting.Node{Shape: setting.Scalar, Text: fmt.Sprint(value), Quoted: true}
	}
}

// Literally returns the text of a setting that is no expression, so that nothing in it is taken for a parameter.
func Literally(text string) string { return strings.ReplaceAll(text, "${", "$${") }

func listOf[T any](items []T, text func(T) string) []any {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = text(item)
	}
	return list
}

func duration(micros int64) string { return string(text.AppendDuration(nil, micros)) }

// tumbling returns the settings of the windows that are a grid's buckets.
func tumbling(g facts.Grid) Settings {
	settings := Settings{"tumble": duration(g.Size)}
	offset := duration
	if g.Months {
		offset = func(months int64) string { return strconv.FormatInt(months, 10) + "mo" }
		settings["tumble"] = offset(g.Size)
	} else {
		g.Offset = weekOffset(g.Size, g.Offset)
	}
	if g.Offset != 0 {
		settings["offset"] = offset(g.Offset)
	}
	if g.Zone != "" {
		settings["zone"] = Literally(g.Zone)
	}
	return settings
}

// weekOffset allows for windows of whole weeks counting from a Monday, and not from the epoch.
func weekOffset(hop, offset int64) int64 {
	if hop%(7*calendar.Day) == 0 {
		return (offset + 3*calendar.Day) % hop
	}
	return offset
}

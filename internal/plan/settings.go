package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// Digests identifies each of an operator's settings, by name, without showing it. Its inputs
// count as the setting "from", and each parameter that it reads as "${NAME}".
type Digests map[string]string

func digest(parts ...string) string {
	return fmt.Sprintf("%016x", xxh3.HashString(strings.Join(parts, "\x00")))
}

// Digests returns those of a config that the operator has, or is given by a restart.
func (o *Operator) Digests(config operator.Operator) Digests {
	var feeds []string
	for _, edge := range o.Steps[0].Edges() {
		feeds = append(feeds, fmt.Sprint(edge.To.Index, edge.From.Step.Operator.Name, ".", edge.From.Name))
	}
	digests := Digests{"from": digest(slices.Compact(feeds)...), "type": digest(o.Definition.Type)}
	for _, value := range slices.Concat(setting.Values(config), o.Steps[0].params) {
		digests[value.Name] = digest(value.Text)
	}
	return digests
}

// Changed names the settings that differ from earlier ones.
func (d Digests) Changed(earlier Digests) (names []string) {
	for _, name := range slices.Concat(slices.Collect(maps.Keys(d)), slices.Collect(maps.Keys(earlier))) {
		if d[name] != earlier[name] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Versions identifies, for each name, the settings of that operator and of all that lead to
// it. A name that no operator has gets the empty version.
func (p *Plan) Versions(names []string) map[string]string {
	if len(names) == 0 {
		return nil
	}
	all, versions := map[string]string{}, map[string]string{}
	for _, op := range p.Operators {
		parts := []string{fmt.Sprint(op.Digests(op.Operator))}
		for _, edge := range op.Steps[0].Edges() {
			parts = append(parts, all[edge.From.Step.Operator.Name])
		}
		all[op.Name] = digest(parts...)
	}
	for _, name := range names {
		versions[name] = all[name]
	}
	return versions
}

// DueDrops leaves out of names the operators whose state the last run dropped already, unless
// their [Plan.Versions] have changed since. While those are nil, none counts as changed.
func DueDrops(names []string, dropped, versions map[string]string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		version, wasDropped := dropped[name]
		return wasDropped && (versions == nil || version == versions[name])
	})
}

// noteParams has a typecheck add the parameters that it reads to the list.
func noteParams(tc *operator.Typecheck, read *[]setting.Value) {
	params := tc.Params
	if params == nil {
		return
	}
	var mu sync.Mutex // an instance may keep the func
	tc.Params = func(name string) (*tuple.Vector, bool) {
		value, ok := params(name)
		if ok && !value.IsNull(0) {
			mu.Lock()
			defer mu.Unlock()
			*read = append(*read, setting.Value{Name: "${" + name + "}", Text: string(text.Append(nil, value, 0))})
		}
		return value, ok
	}
}

// inputOf says what the positions of a source are in, if it has not said so itself: whatever
// its settings name, but for lengths of time and the rules for its rows.
func inputOf(config operator.Operator) string {
	var parts []string
	for _, value := range setting.Values(config) {
		_, notDuration := time.ParseDuration(value.Text)
		if notDuration != nil && !slices.Contains([]string{"event_time", "follow_clock", "where"}, value.Name) {
			parts = append(parts, value.Name+": "+value.Text)
		}
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

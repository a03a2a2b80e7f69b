package pipefile

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/prototype"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
)

// Edit returns a copy of config with some settings replaced. A value that starts with
// a bracket or brace is YAML, and any other is taken as it is, so that an expression
// needs no quoting. The parameters are those that the named operator has in f, which may be nil.
func Edit(f *File, name string, config operator.Operator, settings map[string]string) (operator.Operator, error) {
	variables := new(scope)
	if f != nil {
		home, _ := f.top.homeOf(name)
		variables = &home.scope
	}
	if reflect.Indirect(reflect.ValueOf(config)).Kind() != reflect.Struct {
		return nil, errors.New("it has no settings")
	}
	edits := &setting.Node{Shape: setting.Mapping}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		value, err := valueOf(settings[key])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		edits.Entries = append(edits.Entries, setting.Entry{Key: &setting.Node{Shape: setting.Scalar, Text: key}, Value: value})
	}
	return configure(config, edits, variables.text)
}

// configure returns a copy of an operator with the settings filled in.
func configure(original operator.Operator, settings *setting.Node, variables setting.Variables) (operator.Operator, error) {
	var errs []error
	configured := prototype.Copy(original, func(config ...any) {
		for _, mistake := range setting.DecodeShared(settings, variables, config...) {
			errs = append(errs, mistake)
		}
	})
	return configured, errors.Join(errs...)
}

func valueOf(text string) (*setting.Node, error) {
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return &setting.Node{Shape: setting.Scalar, Text: text}, nil
	}
	parsed, err := parseTree("--set", "value: "+text, pipelineFile)
	if err != nil {
		return nil, err
	}
	if len(parsed.mistakes) > 0 {
		return nil, parsed.mistakes[0]
	}
	return parsed.root.Entries[0].Value, nil
}

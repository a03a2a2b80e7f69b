package pipefile

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/sql"
	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/suggest"
	"github.com/weirstream/weir/tuple/text"
)

// script is a loaded .sql file.
type script struct {
	*sql.Script
	path, text string
	scope      scope
	mistakes   []*syntax.Error
}

func loadScript(path, text string, registry operator.Registry, given map[string]string, capture *Capture) (*File, error) {
	s := &script{path: path, text: strings.TrimPrefix(text, "\ufeff")}
	s.scope = scope{capture: capture, dir: filepath.Dir(path), params: map[string]param{}}
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	if !isFolderName(name) {
		return nil, fmt.Errorf("%.60q cannot be the pipeline's name, which is also a folder's; rename the file", name)
	}
	statements, mistakes := syntax.ParseScript(s.text)
	if s.mistakes = mistakes; mistakes == nil {
		s.declareParams(statements, given)
	}
	if s.mistakes != nil {
		return nil, plan.Join(s.report(nil)...)
	}
	s.Script = sql.NewScript(s.text, statements, sql.ScriptEnvironment{
		Operators: registry, Variables: s.scope.text, Params: s.scope.value,
		NewQuery: func(text string) operator.Operator { return ops.SQL{Query: text} },
	})
	s.mistakes = s.Mistakes
	graph := operator.Graph{Nodes: s.Nodes, Params: s.scope.value, Resources: capture.folder(s.scope.dir)}
	top := &body{document: &document{loader: &loader{builtIn: registry}}, scope: s.scope}
	return &File{Name: name, Graph: graph, Unused: s.Checked(), top: top, script: s}, nil
}

// declareParams takes the defaults that SET VARIABLE gives, and overrides them. One that has no
// default is a number or a bool if it is spelt just as that is printed, and else text.
func (s *script) declareParams(statements []*syntax.Statement, given map[string]string) {
	for _, statement := range statements {
		if statement.Verb == syntax.SetVariable {
			if err := s.setVariable(statement, given); err != nil {
				s.mistakes = append(s.mistakes, &syntax.Error{Offset: statement.Name.Offset, Err: err})
			}
		}
	}
	_, mentioned := syntax.Canonical(s.text)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, isSet := s.scope.params[name]; isSet {
			continue
		} else if !slices.Contains(mentioned, name) || !paramName.MatchString(name) {
			s.mistakes = append(s.mistakes, syntax.Errorf(0, "-p: %w", suggest.Unknown("parameter", name, mentioned)))
		}
		s.scope.params[name] = textParam(given[name])
		for _, t := range []tuple.Type{tuple.Bool, tuple.Float, tuple.Int} {
			if p, err := typedParam(given[name], t); err == nil && string(text.Append(nil, p.value, 0)) == p.text {
				s.scope.params[name] = p
			}
		}
	}
}

func (s *script) setVariable(statement *syntax.Statement, given map[string]string) error {
	name := statement.Name.Name
	if _, isSet := s.scope.params[name]; isSet {
		return fmt.Errorf("%s has a value already, which holds for the whole script", name)
	} else if name == "here" || !paramName.MatchString(name) {
		return fmt.Errorf("%q cannot name a parameter: use letters, digits, _ and -, and not here", name)
	}
	value := statement.Value
	if written, overridden := given[name]; overridden {
		standard, err := expr.CompileTree(value, tuple.Type{}, expr.Scope{Params: s.scope.value})
		if value = syntax.New(syntax.String, value.Offset, written); err == nil && statement.Value.Kind != syntax.Null {
			if value = logical.Cast(value, standard.Type()); standard.Type().Kind() == tuple.KindDecimal {
				value.Type = tuple.Float
			}
		}
	}
	program, err := expr.Compile(expr.SQL(value.String()), expr.Scope{Params: s.scope.value})
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	constant, ok := program.Constant()
	if !ok {
		return fmt.Errorf("the value of %s must be a constant", name)
	}
	s.scope.params[name] = param{string(text.Append(nil, constant, 0)), constant}
	return nil
}

// report places the check's problems in the script, and returns them with those of loading, in order.
func (s *script) report(checked []*plan.Problem) (problems []*plan.Problem) {
	offsets := map[*plan.Problem]int{}
	add := func(problem *plan.Problem, offset int) {
		if slices.ContainsFunc(problems, func(other *plan.Problem) bool { return offsets[other] == offset && isRepeat(other, problem) }) {
			return
		}
		problem.Position.Line, problem.Position.Column, problem.Excerpt = syntax.Excerpt(s.text, offset)
		problem.Position.File, offsets[problem], problems = s.path, offset, append(problems, problem)
	}
	for _, mistake := range s.mistakes {
		add(&plan.Problem{Err: mistake.Err}, mistake.Offset)
	}
	for _, problem := range checked {
		offset, ok := s.Locate(problem.Operator, problem.Setting, problem.Err)
		if _, inQuery := errors.AsType[*sql.Mistake](problem.Err); inQuery {
			problem.Operator, problem.Setting = "", "" // the excerpt says more
		}
		if ok {
			add(problem, offset)
		} else {
			problems = append(problems, problem)
		}
	}
	slices.SortStableFunc(problems, func(a, b *plan.Problem) int { return offsets[a] - offsets[b] })
	return problems
}

// isRepeat reports whether two problems at one place are the same. An unknown table is found both in loading and by the check.
func isRepeat(a, b *plan.Problem) bool {
	first, _, _ := strings.Cut(a.Err.Error(), " (")
	return strings.HasPrefix(b.Err.Error(), first) || strings.HasPrefix(first, "unknown table")
}

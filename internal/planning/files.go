package planning

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/weirstream/weir/internal/plan"
)

// FileClashes finds the files that would be written while something else reads or writes them.
func FileClashes(p *plan.Plan) (problems []*plan.Problem) {
	type use struct {
		identity
		path, by, verb string
	}
	var uses []use
	for _, step := range p.Steps() {
		for _, path := range step.Plan.ReadsFiles {
			uses = append(uses, use{identify(path), path, step.Operator.Name, "reads"})
		}
	}
	watchers := slices.DeleteFunc(p.Steps(), func(step *plan.Step) bool { return step.Plan.Watches == nil })
	for _, step := range p.Steps() {
		for _, path := range step.Plan.WritesFiles {
			file := identify(path)
			if i := slices.IndexFunc(uses, func(u use) bool { return file.is(u.identity) }); i >= 0 {
				problems = append(problems, &plan.Problem{Operator: step.Operator.Name, Setting: "path", Err: fmt.Errorf(
					"it would replace %s, which %s %s; write to another file", uses[i].path, uses[i].by, uses[i].verb)})
			}
			for _, reader := range watchers {
				if reader.Plan.Watches(path) && !slices.Contains(reader.Plan.ReadsFiles, path) {
					problems = append(problems, &plan.Problem{Operator: step.Operator.Name, Setting: "path", Err: fmt.Errorf(
						"%s would read %s back in; write somewhere else", reader.Operator.Name, path)})
				}
			}
			uses = append(uses, use{file, path, step.Operator.Name, "writes"})
		}
	}
	return problems
}

// identity is what a path names: a file that exists, or else the place where it would.
type identity struct {
	info  os.FileInfo
	place string
}

func identify(path string) identity {
	if info, err := os.Stat(path); err == nil {
		return identity{info: info}
	}
	return identity{place: Resolved(path)}
}

// is reports whether both are one regular file.
func (a identity) is(b identity) bool {
	if a.info == nil || b.info == nil {
		return a == b
	}
	return a.info.Mode().IsRegular() && os.SameFile(a.info, b.info)
}

// Resolved returns an absolute path with no link among its folders.
func Resolved(path string) string {
	path, _ = filepath.Abs(path)
	if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(folder, filepath.Base(path))
	}
	return path
}

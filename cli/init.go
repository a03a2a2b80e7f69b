package cli

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/pipefile"
)

// starters has a folder for each kind of project. A Go file's name ends in .txt there,
// which keeps it out of this module's build.
//
//go:embed starter
var starters embed.FS

const (
	jsonSchemaFile = "weir.schema.json"
	goVersion      = "1.26.0" // go get raises it to what Weir needs
)

var (
	declaresWeir    = regexp.MustCompile(`(?m)^module ` + regexp.QuoteMeta(weirModule) + `\s*$`)
	notInModulePath = regexp.MustCompile(`[^a-z0-9]+`)
	plainShellWord  = regexp.MustCompile(`^[\w./:-]+$`)
)

// project is the files of a starter by name, and the commands to run once they are written.
type project struct {
	files map[string][]byte
	next  []string
}

func (a *app) initCommand() *cobra.Command {
	var inGo bool
	var checkout string
	command := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a starter pipeline with its test, or a Go module with a custom operator",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			dir := "."
			if len(args) == 1 {
				dir = filepath.Clean(args[0])
			}
			var p project
			switch {
			case inGo:
				p, err = goProject(dir, checkout)
			case checkout != "":
				err = errors.New("--checkout needs --go")
			default:
				p, err = a.pipelineProject()
			}
			if err != nil {
				return err
			}
			if err := p.write(dir); err != nil {
				return withStatus(statusFailed, err)
			}
			a.console.say("%s", p.advice(dir))
			return nil
		},
	}
	command.Flags().BoolVar(&inGo, "go", false, "write a Go module with a custom operator")
	command.Flags().StringVar(&checkout, "checkout", "", "with --go, build against the clone of Weir in `DIR` (default: this binary's version)")
	return command
}

func (a *app) pipelineProject() (project, error) {
	p, err := starter("pipeline", "weir run pipeline.yaml", "weir test .")
	if err == nil {
		p.files[jsonSchemaFile], err = indentedJSON(pipefile.JSONSchema(a.registry))
	}
	return p, err
}

// goProject leaves the JSON Schema to the new binary, which knows the new operator.
func goProject(dir, checkout string) (project, error) {
	p, err := starter("go", "go get -t .", "go test", "go run . run pipeline.yaml", "go run . json-schema > "+jsonSchemaFile)
	if err != nil {
		return p, err
	}
	if dir, err = filepath.Abs(dir); err == nil {
		p.files["go.mod"], err = goMod(filepath.Base(dir), checkout, thisBuild())
	}
	return p, err
}

func starter(kind string, next ...string) (project, error) {
	p := project{map[string][]byte{}, next}
	folder := path.Join("starter", kind)
	entries, err := starters.ReadDir(folder)
	for _, entry := range entries {
		if err == nil {
			p.files[strings.TrimSuffix(entry.Name(), ".txt")], err = starters.ReadFile(path.Join(folder, entry.Name()))
		}
	}
	return p, err
}

// goMod requires the Weir in checkout, or else the one that b was built from.
func goMod(folderName, checkout string, b build) ([]byte, error) {
	name := strings.Trim(notInModulePath.ReplaceAllString(strings.ToLower(folderName), "-"), "-")
	head := fmt.Appendf(nil, "module %s\n\ngo %s\n\nrequire %s ", path.Join("example.com", name), goVersion, weirModule)
	if checkout == "" {
		if !b.canBeFetched() {
			return nil, fmt.Errorf("this binary's version is %s, which Go cannot fetch; name a clone of Weir with --checkout DIR", b.version)
		}
		return fmt.Appendln(head, b.version), nil
	}
	checkout, err := filepath.Abs(checkout)
	if err != nil {
		return nil, err
	}
	if text, err := os.ReadFile(filepath.Join(checkout, "go.mod")); err != nil {
		return nil, fmt.Errorf("--checkout takes a clone of Weir: %w", err)
	} else if !declaresWeir.Match(text) {
		return nil, fmt.Errorf("--checkout takes a clone of Weir, and %s holds another module", checkout)
	}
	return fmt.Appendf(head, "v0.0.0\n\nreplace %s => %q\n", weirModule, filepath.ToSlash(checkout)), nil
}

func (p project) names() []string { return slices.Sorted(maps.Keys(p.files)) }

// write makes all the files or none, and replaces nothing.
func (p project) write(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	var made []string
	for _, name := range p.names() {
		target := filepath.Join(dir, name)
		file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			err = fmt.Errorf("%s exists already, so nothing was written; name another folder", target)
		} else if err == nil {
			made = append(made, target)
			_, err = file.Write(p.files[name])
			err = errors.Join(err, file.Close())
		}
		if err != nil {
			for _, each := range made {
				err = errors.Join(err, os.Remove(each))
			}
			return err
		}
	}
	return nil
}

func (p project) advice(dir string) string {
	next := p.next
	if dir != "." {
		if strings.HasPrefix(dir, "-") {
			dir = "./" + dir
		}
		if !plainShellWord.MatchString(dir) {
			dir = "'" + strings.ReplaceAll(dir, "'", `'\''`) + "'"
		}
		next = append([]string{"cd " + dir}, next...)
	}
	return fmt.Sprintf("Wrote %s. Next:\n\n  %s", strings.Join(p.names(), ", "), strings.Join(next, "\n  "))
}

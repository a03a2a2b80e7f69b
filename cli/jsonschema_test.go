package cli_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/weirstream/weir/cli"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/ops/all"
)

// validatorFor checks YAML against the schema that a binary with this registry prints.
func validatorFor(t *testing.T, registry operator.Registry) func(text string) error {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	var printed bytes.Buffer
	if status := cli.Run(registry, []string{"json-schema"}, cli.Streams{Out: &printed, Err: t.Output()}); status != 0 {
		t.Fatalf("exit status %d", status)
	}
	document, err := jsonschema.UnmarshalJSON(&printed)
	check(err)
	compiler := jsonschema.NewCompiler()
	check(compiler.AddResource("weir.schema.json", document))
	schema, err := compiler.Compile("weir.schema.json")
	check(err)
	return func(text string) error {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			return err
		}
		asJSON, err := json.Marshal(value)
		if err == nil {
			value, err = jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
		}
		if err != nil {
			return err
		}
		return schema.Validate(value)
	}
}

func TestTheExamplesFitTheJSONSchema(t *testing.T) {
	validate := validatorFor(t, all.Registry())
	paths, _ := filepath.Glob("../examples/*/pipeline.yaml")
	if len(paths) == 0 {
		t.Fatal("there are no examples")
	}
	for _, path := range append(paths, "starter/pipeline/pipeline.yaml") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if filepath.Base(filepath.Dir(path)) == "custom" {
			// Its types are in a module of its own, and all else must fit.
			if err := validate(string(text)); err == nil {
				t.Errorf("%s: its own types were taken for built-in ones", path)
			}
			text = append(text, "composites: {}\n"...)
		}
		if err := validate(string(text)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

// pager is a custom operator, whose registered value gives one required setting a default.
type pager struct {
	ops.Filter
	Team  string  `weir:"team,required"`
	After []pager `weir:"after"`
}

func (pager) Define() operator.Definition { return operator.Definition{Type: "pager"} }

func TestTheJSONSchemaFindsMistakes(t *testing.T) {
	validate := validatorFor(t, all.Registry().With(pager{Team: "ops"}))
	with := func(settings string) string { return "operators: {x: {" + settings + "}}" }
	for text, blamed := range map[string]string{
		with(`type: filter, wher: a`):                                             "'wher'",
		with(`type: filter`):                                                      "'where'",
		with(`type: fliter, where: a`):                                            "/x/type",
		with(`where: a`):                                                          "'type'",
		with(`type: read, path: a, format: cvs`):                                  "/x/format",
		with(`type: read, path: a, parallelism: many`):                            "/x/parallelism",
		with(`type: read, path: a, on_error: {lat: drop}`):                        "'lat'",
		with(`type: read, path: a, on_error: ignore`):                             "/x/on_error",
		with(`type: aggregate, select: a, window: {tumbel: 1m}`):                  "'tumbel'",
		with(`type: aggregate, select: a, window: {tumble: {cuont: 3}}`):          "'cuont'",
		with(`type: join, match: {withn: [0s, 1s]}`):                              "'withn'",
		with(`type: pager, where: a, taem: b`):                                    "'taem'",
		`operator: {}`:                                                            "'operator'",
		`composites: {c: {operators: {x: {type: filter, where: a, form: in}}}}`:   "'form'",
		`composites: {c: {operators: {}, output: x}}`:                             "'output'",
		with(`type: pager, where: a, after: [{where: b, team: c}]`):               "",
		with(`type: read, path: 007, format: "${f}", parallelism: "${n}"`):        "",
		with(`type: "${kind}", anything: 1`):                                      "",
		with(`type: join, from: {left: a, right: [b, c]}, match: asof, keys: id`): "",
		"include: lib.yaml\n" + with(`type: mine, over: 3`):                       "",
		"composites: {mine: {params: {over: 1}, outputs: {out: y}, operators: {y: {type: filter, from: in, where: a}}}}\n" +
			with(`type: mine, over: 3`): "",
	} {
		if err := validate(text); (err == nil) != (blamed == "") || err != nil && !strings.Contains(err.Error(), blamed) {
			t.Errorf("%s\ngot %v, want a mistake at %q", text, err, blamed)
		}
	}
}

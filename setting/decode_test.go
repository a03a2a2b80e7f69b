package setting_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/tuple"
)

type colour string

func (colour) Choices() []string { return []string{"red", "green"} }

// raw is a custom type that takes a scalar unfilled.
type raw string

func (r *raw) DecodeSetting(node *setting.Node, _ func(*setting.Node, any) error) error {
	*r = raw(node.Text)
	return nil
}

func (*raw) SettingForm() string { return "raw text" }

type retry struct {
	Times uint8         `weir:"times" doc:"How often."`
	Wait  time.Duration `weir:"wait"`
}

type common struct {
	Path string `weir:"path,required" doc:"Where."`
}

type config struct {
	common
	On     bool           `weir:"on"`
	Count  *int           `weir:"count"`
	Rate   float64        `weir:"rate"`
	Nulls  []string       `weir:"nulls"`
	Sizes  map[string]int `weir:"sizes"`
	Retry  *retry         `weir:"retry"`
	Schema *tuple.Schema  `weir:"schema"`
	Type   tuple.Type     `weir:"type"`
	Colour colour         `weir:"colour"`
	Raw    raw            `weir:"raw"`
	Hidden int
}

// node makes a scalar of a string, and passes a node through.
func node(value any) *setting.Node {
	if text, ok := value.(string); ok {
		return &setting.Node{Shape: setting.Scalar, Text: text}
	}
	return value.(*setting.Node)
}

func mapping(pairs ...any) *setting.Node {
	n := &setting.Node{Shape: setting.Mapping}
	for pair := range slices.Chunk(pairs, 2) {
		n.Entries = append(n.Entries, setting.Entry{Key: node(pair[0]), Value: node(pair[1])})
	}
	return n
}

func variables(name string) (string, error) {
	if text, ok := map[string]string{"n": "7", "again": "${n}"}[name]; ok {
		return text, nil
	}
	return "", fmt.Errorf("no %s", name)
}

func TestDecodeFillsEveryKindOfField(t *testing.T) {
	var got config
	mistakes := setting.Decode(mapping(
		"path", "${n}/${again}/$${n}/$5", "on", "true", "count", "${n}", "rate", "1_000.5",
		"nulls", &setting.Node{Text: "NULL"}, "sizes", mapping("a${n}", "010"), "retry", mapping("wait", "1w"),
		"schema", mapping("z", "int", "a", "list<string>"), "type", "date", "colour", "red", "raw", "${n}",
	), variables, &got)
	want := config{
		common: common{"7/${n}/${n}/$5"}, On: true, Count: new(7), Rate: 1000.5,
		Nulls: []string{"NULL"}, Sizes: map[string]int{"a7": 10}, Retry: &retry{Wait: 7 * 24 * time.Hour},
		Schema: tuple.MustSchema("z: int, a: list<string>"), Type: tuple.Date, Colour: "red", Raw: "${n}",
	}
	if mistakes != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v with mistakes %v\nwant %+v", got, mistakes, want)
	}
}

func TestDecodeReportsEveryMistakeAtItsNode(t *testing.T) {
	mistakes := setting.Decode(mapping(
		"on", "maybe", "count", "${x}${y}", "rate", "nan", "nulls", mapping(), "sizes", mapping("7", "1", "${n}", "1.5"),
		"retry", mapping("times", "256", "wait", "300000d", "wiat", "5"), "schema", mapping("a", "flaot"),
		"type", &setting.Node{}, "colour", "gren", "raw", "", "Hidden", "${n",
	), variables, &config{})
	want := []string{
		`maybe: expected true or false`, `${x}${y}: no x`, `${x}${y}: no y`, `nan: nan is out of range`,
		`: expected text, but found a mapping`, `${n}: "7" is given twice`, `1.5: expected an integer`,
		`256: 256 is out of range`, `300000d: 300000d is longer`, `wiat: unknown setting "wiat"; did you mean "wait"?`,
		`flaot: unknown type "flaot"; did you mean "float"?`, `: expected type, but found no value`,
		`gren: unknown value "gren"; did you mean "green"?`, `Hidden: unknown setting`, `: the setting "path" is required`,
	}
	if len(mistakes) != len(want) {
		t.Fatalf("got %q, want %q", mistakes, want)
	}
	for i, mistake := range mistakes {
		if got := mistake.Node.Text + ": " + mistake.Error(); !strings.HasPrefix(got, want[i]) {
			t.Errorf("got %s, want %s", got, want[i])
		}
	}
}

func TestMisspeltSettingIsNotAlsoMissing(t *testing.T) {
	if mistakes := setting.Decode(mapping("pth", "x"), variables, &config{}); len(mistakes) != 1 {
		t.Errorf("got %q, want one mistake", mistakes)
	}
}

func TestDecodeOverridesACopyAndLeavesTheOriginal(t *testing.T) {
	preset := func() config {
		return config{common: common{"p"}, Count: new(1), Nulls: []string{"a"}, Sizes: map[string]int{"a": 1}, Retry: &retry{Times: 3}}
	}
	original := preset()
	got := original
	mistakes := setting.Decode(mapping(
		"count", &setting.Node{Text: "null"}, "nulls", "b", "sizes", mapping("b", "2"), "retry", mapping("wait", "1s"),
	), variables, &got)
	want := config{common: common{"p"}, Nulls: []string{"b"}, Sizes: map[string]int{"b": 2}, Retry: &retry{3, time.Second}}
	if mistakes != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v with mistakes %v\nwant %+v", got, mistakes, want)
	}
	if !reflect.DeepEqual(original, preset()) {
		t.Errorf("the original became %+v", original)
	}
}

func TestDecodeSharedRefusesANameThatTwoStructsDeclare(t *testing.T) {
	mistakes := setting.DecodeShared(mapping("path", "p"), variables, &common{}, &config{})
	if len(mistakes) != 1 || !strings.Contains(mistakes[0].Error(), `"path", but that name is taken`) {
		t.Errorf("got %q", mistakes)
	}
}

func ExampleDescribe() {
	for _, d := range setting.Describe(config{}) {
		fmt.Printf("%s (%s) %t %q\n", d.Name, d.Form, d.Required, d.Doc)
	}
	// Output:
	// path (text) true "Where."
	// on (true or false) false ""
	// count (integer) false ""
	// rate (number) false ""
	// nulls (list of text) false ""
	// sizes (mapping of names to integer) false ""
	// retry (mapping) false ""
	// retry.times (integer) false "How often."
	// retry.wait (duration) false ""
	// schema (mapping of names to types) false ""
	// type (type) false ""
	// colour (one of red, green) false ""
	// raw (raw text) false ""
}

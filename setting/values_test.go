package setting_test

import (
	"slices"
	"testing"
	"time"

	"github.com/weirstream/weir/setting"
)

func TestValuesShowWhatWasSetAndNoSecret(t *testing.T) {
	t.Setenv("VALUES_TOKEN", "from-the-environment")
	type pair struct{ Name, SQL string }
	type login struct {
		Password setting.Secret `weir:"password"`
	}
	config := struct {
		Unset   string                    `weir:"unset"`
		Every   time.Duration             `weir:"every"`
		Zero    *int                      `weir:"zero"`
		Select  []pair                    `weir:"select"`
		Logins  []login                   `weir:"logins"`
		Headers map[string]setting.Secret `weir:"headers"`
		Note    string                    `weir:"note"`
		Private string
	}{
		Every: time.Second, Zero: new(0), Select: []pair{{"total", "sum(x)"}, {"", "id"}},
		Logins:  []login{{setting.SecretOf("hunter2")}},
		Headers: map[string]setting.Secret{"b": setting.SecretFromEnv("VALUES_TOKEN"), "a": setting.SecretOf("xy")},
		Note:    "hunter2 and from-the-environment", Private: "no setting",
	}
	want := []setting.Value{
		{Name: "every", Text: "1s"}, {Name: "zero", Text: "0"}, {Name: "select", Text: "total = sum(x)\nid"},
		{Name: "logins.1.password", Text: "***"}, {Name: "headers.a", Text: "***"}, {Name: "headers.b", Text: "${env:VALUES_TOKEN}"},
		{Name: "note", Text: "*** and ***"},
	}
	if got := setting.Values(config); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

package setting_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"strings"
	"testing"

	"github.com/weirstream/weir/setting"
)

type login struct {
	URL     setting.Secret            `weir:"url"`
	Headers map[string]setting.Secret `weir:"headers"`
}

func secretOf(t *testing.T, written string) (secret setting.Secret) {
	t.Helper()
	params := func(name string) (string, error) { return "<" + name + " ${env:NOT_READ}>", nil }
	if mistakes := setting.Decode(&setting.Node{Shape: setting.Scalar, Text: written}, params, &secret); mistakes != nil {
		t.Fatal(mistakes[0])
	}
	return secret
}

func TestASecretReadsTheEnvironmentOnlyWhenRevealed(t *testing.T) {
	secret := secretOf(t, "${user}:${env:WEIR_TEST_PASSWORD}$${x}")
	if _, err := secret.Reveal(); err == nil || !strings.Contains(err.Error(), "WEIR_TEST_PASSWORD is not set") {
		t.Errorf("with no variable: %v", err)
	}
	t.Setenv("WEIR_TEST_PASSWORD", "hunter2")
	if text, err := secret.Reveal(); err != nil || text != "<user ${env:NOT_READ}>:hunter2${x}" {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestASecretIsNeverPrinted(t *testing.T) {
	t.Setenv("WEIR_TEST_TOKEN", `to"ken`)
	config := login{secretOf(t, "postgres://me:p%40ssword@db/shop"), map[string]setting.Secret{"Authorization": secretOf(t, "Bearer ${env:WEIR_TEST_TOKEN}")}}
	redactor := setting.NewRedactor(config)
	cause := fmt.Errorf("%w: p@ssword, p%%40ssword and %q", fs.ErrPermission, `to"ken`)
	var shown bytes.Buffer
	redactor.Logger(slog.New(slog.NewTextHandler(&shown, nil))).With("a", "p@ssword").WithGroup("g").Warn(cause.Error(), "error", cause)
	fmt.Fprintf(&shown, "%v %+v %#v %v", config, config, struct{ inner login }{config}, redactor.Err(cause))
	if err := json.NewEncoder(&shown).Encode(config); err != nil {
		t.Fatal(err)
	}
	if text := shown.String(); strings.Contains(text, "ssword") || strings.Contains(text, `ken`) {
		t.Errorf("a secret shows in:\n%s", text)
	}
	if !errors.Is(redactor.Err(cause), fs.ErrPermission) {
		t.Error("the error lost its cause")
	}
}

func TestAPasswordIsBlankedWhereverItStands(t *testing.T) {
	for _, text := range []string{"host=db password=hunter2 user=me", "host=db password = 'hunter2'", "postgres://me:hunter2@db:port/"} {
		if got := setting.NewRedactor(login{URL: setting.SecretOf(text)}).Text("not hunter2"); got != "not "+setting.Hidden {
			t.Errorf("%s: got %q", text, got)
		}
	}
}

func TestASecretKnowsIfItIsWrittenOut(t *testing.T) {
	for written, want := range map[string]bool{
		"hunter2": true, "${param}": true, "https://hooks.example.com/token": true, "postgres://me:pw@${env:HOST}/db": true,
		"postgres://${env:HOST}/db?password=pw": true, "host=${env:HOST} password='p w'": true, "postgres://me:100%@${env:HOST}": true,
		"host=db password=${env:X}": false, "postgres://db:5432/db?user=a@b&password=${env:X}": false,
		"${env:X}": false, "Bearer ${env:X}": false, "postgres://me:${env:X}@db/db": false,
	} {
		if got := secretOf(t, written).IsWrittenOut(); got != want {
			t.Errorf("%s: got %t", written, got)
		}
	}
}

func TestSecretsInGo(t *testing.T) {
	t.Setenv("WEIR_TEST_TOKEN", "abc")
	for shown, secret := range map[string]setting.Secret{"${env:WEIR_TEST_TOKEN}": setting.SecretFromEnv("WEIR_TEST_TOKEN"), "***": setting.SecretOf("abc")} {
		if text, err := secret.Reveal(); err != nil || text != "abc" || secret.String() != shown {
			t.Errorf("%v reveals %q, %v", secret, text, err)
		}
	}
}

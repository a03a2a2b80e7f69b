package setting

import (
	"errors"
	"fmt"
	"iter"
	"net/url"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// Secret is a password, a token, or a URL that may hold one. Its ${env:NAME} stays
// unread until [Secret.Reveal], so it is read where the operator runs. It prints as
// written, if all that may be secret in it comes from the environment, and else as ***.
type Secret struct {
	parts *[]secretPart // behind a pointer, which fmt does not follow
}

// secretPart is text, or the name of an environment variable.
type secretPart struct{ text, variable string }

// Hidden stands in for a secret.
const Hidden = "***"

// SecretOf returns the secret that is this text.
func SecretOf(text string) Secret { return Secret{&[]secretPart{{text: text}}} }

// SecretFromEnv returns the secret that an environment variable holds.
func SecretFromEnv(variable string) Secret { return Secret{&[]secretPart{{variable: variable}}} }

// IsSet reports whether the setting was given.
func (s Secret) IsSet() bool { return s.parts != nil }

// Reveal returns the text, which is empty if the setting was not given.
func (s Secret) Reveal() (string, error) {
	var text strings.Builder
	for _, part := range s.split() {
		value, set := os.LookupEnv(part.variable)
		if part.variable != "" && !set {
			return "", fmt.Errorf("the environment variable %s is not set", part.variable)
		}
		text.WriteString(part.text + value)
	}
	return text.String(), nil
}

func (s Secret) split() []secretPart {
	if s.parts == nil {
		return nil
	}
	return *s.parts
}

// fill returns the text with each variable as the func gives it.
func (s Secret) fill(variable func(name string) string) string {
	var text strings.Builder
	for _, part := range s.split() {
		if text.WriteString(part.text); part.variable != "" {
			text.WriteString(variable(part.variable))
		}
	}
	return text.String()
}

// IsWrittenOut reports whether something secret may stand in the setting itself, and not in
// the environment: it names no variable, or has a password that is none.
func (s Secret) IsWrittenOut() bool {
	const stub = "0"
	named := false
	text := s.fill(func(string) string { named = true; return stub })
	return s.IsSet() && !named || slices.ContainsFunc(passwordsIn(text), func(password string) bool { return password != "" && password != stub })
}

var (
	// Neither needs the text to be a valid URL, since one that is not is what errors quote.
	userPassword  = regexp.MustCompile(`://[^:/?#]*:([^/?#]*)@`)
	namedPassword = regexp.MustCompile(`(?i)(?:^|[\s?&])(?:ssl)?password\s*=\s*(?:'((?:[^'\\]|\\.)*)'|([^\s&]*))`)
)

// passwordsIn returns the passwords of URLs, and of lists such as "host=db password=x", as written.
func passwordsIn(text string) (passwords []string) {
	for _, match := range slices.Concat(userPassword.FindAllStringSubmatch(text, -1), namedPassword.FindAllStringSubmatch(text, -1)) {
		passwords = append(passwords, match[1:]...)
	}
	return passwords
}

func (s Secret) String() string {
	if parts := s.split(); len(parts) == 1 && parts[0].variable != "" {
		return "${env:" + parts[0].variable + "}"
	}
	return Hidden
}

// MarshalText keeps a secret out of JSON and logs.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// spellings returns the texts that must not be shown: the whole, each variable's value,
// and any password in it, as written and decoded.
func (s Secret) spellings() []string {
	var spellings []string
	whole := s.fill(func(name string) string {
		spellings = append(spellings, os.Getenv(name))
		return os.Getenv(name)
	})
	spellings = append(append(spellings, whole), passwordsIn(whole)...)
	if address, err := url.Parse(whole); err == nil {
		password, _ := address.User.Password()
		_, written, _ := strings.Cut(address.User.String(), ":")
		spellings = append(spellings, password, written, address.RawQuery, address.Query().Get("password"))
	}
	return spellings
}

// DecodeSetting implements [Custom]. Parameters are filled in now.
func (s *Secret) DecodeSetting(node *Node, decode func(*Node, any) error) error {
	if node.Shape != Scalar {
		return errors.New("expected text, such as ${env:PASSWORD}")
	}
	const gap = "\x00" // YAML and the environment cannot hold it
	var variables []string
	text, err := Variables(func(name string) (value string, err error) {
		if variable, ok := strings.CutPrefix(name, "env:"); ok {
			variables = append(variables, variable)
			return gap, nil
		}
		if err := decode(&Node{Shape: Scalar, Text: "${" + name + "}", Quoted: true}, &value); err != nil {
			return "", errors.New(err.Error()) // it belongs to this node, not to the made-up one
		}
		return value, nil
	}).Fill(node.Text)
	var parts []secretPart
	for i, between := range strings.SplitN(text, gap, len(variables)+1) {
		if between != "" {
			parts = append(parts, secretPart{text: between})
		}
		if i < len(variables) {
			parts = append(parts, secretPart{variable: variables[i]})
		}
	}
	if s.parts = &parts; parts == nil {
		s.parts = nil
	}
	return err
}

// SettingForm implements [Custom].
func (*Secret) SettingForm() string { return "secret" }

// SettingShapes implements [Shaped].
func (*Secret) SettingShapes() []any { return []any{""} }

var secretType = reflect.TypeFor[Secret]()

// Secrets gives the secrets that are set in a config struct, at any depth, by their paths.
func Secrets(config any) iter.Seq2[string, Secret] {
	return func(yield func(string, Secret) bool) { yieldSecrets("", reflect.ValueOf(config), yield) }
}

func yieldSecrets(path string, value reflect.Value, yield func(string, Secret) bool) bool {
	within := func(name string) string { return strings.TrimPrefix(path+"."+name, ".") }
	more := true
	switch value = reflect.Indirect(value); {
	case !value.IsValid() || value.IsZero():
	case value.Kind() == reflect.Interface:
		return yieldSecrets(path, value.Elem(), yield)
	case value.Type() == secretType:
		return yield(path, value.Interface().(Secret))
	case value.Kind() == reflect.Struct:
		for _, f := range fieldsOf(value.Type()) {
			more = more && yieldSecrets(within(f.name), value.FieldByIndex(f.index), yield)
		}
	case value.Kind() == reflect.Slice:
		for _, item := range value.Seq2() {
			more = more && yieldSecrets(path, item, yield)
		}
	case value.Kind() == reflect.Map:
		for key, item := range value.Seq2() {
			more = more && yieldSecrets(within(key.String()), item, yield)
		}
	}
	return more
}

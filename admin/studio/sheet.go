package studio

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/yamledit"
	"github.com/weirstream/weir/setting"
)

// control says how a setting is shown and typed.
type control string

const (
	choiceControl     control = "choice"
	textControl       control = "text"
	secretControl     control = "secret"
	expressionControl control = "expression"
	selectionControl  control = "selection" // a SQL list, or an item on each line
	listControl       control = "list"      // items, on lines or between commas
	pairsControl      control = "pairs"     // a name, a colon and a value on each line
	groupControl      control = "group"     // it has only the settings nested in it
	otherControl      control = "other"     // a word, or YAML on one line
)

// field is a row of the property sheet.
type field struct {
	Name     string   `json:"name"`
	Form     string   `json:"form"`
	Doc      string   `json:"doc"`
	Required bool     `json:"required"`
	Control  control  `json:"control"`
	Choices  []string `json:"choices,omitempty"` // but for a choice, they are only offered
}

var offered = regexp.MustCompile(`\{[^{}]*: [^{}]*\}|[^,{} ]+`)

func sheetOf(settings []setting.Description) []field {
	fields := []field{}
	for _, s := range settings {
		if slices.ContainsFunc(settings, func(outer setting.Description) bool {
			return isWithin(s, outer) && strings.HasPrefix(outer.Form, "list")
		}) {
			continue
		}
		f := field{s.Name, s.Form, s.Doc, s.Required, controlOf(s, settings), s.Choices}
		if s.Form == "true or false" {
			f.Choices = []string{"true", "false"}
		} else if f.Control == otherControl && strings.HasPrefix(s.Form, "{") {
			f.Choices = slices.DeleteFunc(offered.FindAllString(s.Form, -1), func(word string) bool { return word == "or" })
		}
		fields = append(fields, f)
	}
	return fields
}

func isWithin(s, outer setting.Description) bool { return strings.HasPrefix(s.Name, outer.Name+".") }

// controlOf goes by the words with which package setting and the built-in types name their forms.
func controlOf(s setting.Description, among []setting.Description) control {
	switch form := s.Form; {
	case len(s.Choices) > 0 || form == "true or false":
		return choiceControl
	case form == secretForm:
		return secretControl
	case form == "text":
		return textControl
	case form == "expression" || form == "raw text" || strings.HasPrefix(form, "regular expression"):
		return expressionControl
	case strings.HasSuffix(form, "SQL list") || strings.HasPrefix(form, "expressions"):
		return selectionControl
	case strings.HasPrefix(form, "list of"):
		return listControl
	case strings.HasPrefix(form, "mapping of"):
		return pairsControl
	case form == "mapping" && slices.ContainsFunc(among, func(inner setting.Description) bool { return isWithin(inner, s) }):
		return groupControl
	default:
		return otherControl
	}
}

// lookUp returns the value at a path, or nil.
func lookUp(value *setting.Node, path ...string) *setting.Node {
	for ; value != nil && len(path) > 0; path = path[1:] {
		at := slices.IndexFunc(value.Entries, func(entry setting.Entry) bool { return entry.Key.Text == path[0] })
		if at < 0 {
			return nil
		}
		value = value.Entries[at].Value
	}
	return value
}

func fieldsOf(given *setting.Node, settings []setting.Description) map[string]string {
	fields := map[string]string{}
	for _, f := range sheetOf(settings) {
		value := lookUp(given, strings.Split(f.Name, ".")...)
		hasNested := slices.ContainsFunc(settings, func(inner setting.Description) bool { return strings.HasPrefix(inner.Name, f.Name+".") })
		if value != nil && value.Shape != setting.Null && (!hasNested || value.Shape != setting.Mapping || f.Control == listControl) {
			fields[f.Name] = f.show(value)
		}
	}
	return fields
}

// show returns what a field holds for a value.
func (f field) show(value *setting.Node) string {
	switch {
	case hasWrittenSecret(f, value):
		return setting.Hidden
	case value.Shape == setting.Scalar:
		return value.Text
	case !f.hasLines(value):
		return yamledit.Flow(value)
	}
	var lines []string
	for _, item := range value.Items {
		lines = append(lines, item.Text)
	}
	for _, entry := range value.Entries {
		lines = append(lines, entry.Key.Text+": "+entry.Value.Text)
	}
	return strings.Join(lines, "\n")
}

// hasLines reports whether a list or mapping can be shown with a line for each of its parts.
func (f field) hasLines(value *setting.Node) bool {
	isOdd := func(part *setting.Node) bool {
		return part.Shape != setting.Scalar || part.Text == "" || part.Text != strings.TrimSpace(part.Text) || strings.Contains(part.Text, "\n") ||
			f.Control == listControl && strings.ContainsAny(part.Text, ",[{")
	}
	return slices.Contains([]control{selectionControl, listControl, pairsControl}, f.Control) && len(value.Items)+len(value.Entries) > 0 &&
		!slices.ContainsFunc(value.Items, isOdd) &&
		!slices.ContainsFunc(value.Entries, func(e setting.Entry) bool { return isOdd(e.Value) || strings.Contains(e.Key.Text, ":") })
}

// hasWrittenSecret takes a parameter for a variable, since it shows no more than one.
func hasWrittenSecret(f field, value *setting.Node) bool {
	if !strings.Contains(f.Form, secretForm) {
		return false
	}
	var secret setting.Secret
	asVariable := &setting.Node{Shape: value.Shape, Text: strings.ReplaceAll(value.Text, "${", "${env:")}
	return value.Shape == setting.Scalar && (setting.Decode(asVariable, nil, &secret) != nil || secret.IsWrittenOut() && !plainURL.MatchString(value.Text)) ||
		slices.ContainsFunc(value.Items, func(item *setting.Node) bool { return hasWrittenSecret(f, item) }) ||
		slices.ContainsFunc(value.Entries, func(e setting.Entry) bool { return hasWrittenSecret(f, e.Value) })
}

const secretForm = "secret"

var (
	// plainURL is an address with no password, no query and at most a name for a path.
	plainURL     = regexp.MustCompile(`^[a-z]+://([^:@/?]*@)?[^@/?]*(/[\w.-]*)?$`)
	variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)
	pair         = regexp.MustCompile(`^([^:]+):\s*(.*)$`)
)

var errWrittenSecret = errors.New("a secret is not written into the file; give the name of an environment variable, or ${env:NAME} within a URL")

// parse returns the value that a field's text stands for, in the shape of the old one where it can. Old may be nil.
func (f field) parse(text string, old *setting.Node) (value *setting.Node, err error) {
	if f.Control == secretControl && variableName.MatchString(text) {
		text = "${env:" + text + "}"
	}
	if value, err = f.parseShape(text, cmp.Or(old, new(setting.Node))); err == nil && hasWrittenSecret(f, value) {
		err = errWrittenSecret
	}
	return value, err
}

func (f field) parseShape(text string, old *setting.Node) (*setting.Node, error) {
	trimmed, wasYAML := strings.TrimSpace(text), old.Shape > setting.Scalar && !f.hasLines(old)
	isSQL := f.Control == expressionControl || f.Control == selectionControl
	if strings.ContainsAny(trimmed[:1], "[{") && (wasYAML || !isSQL && f.Control != textControl && f.Control != secretControl) {
		return yamledit.Parse(trimmed)
	}
	var lines []*setting.Node
	var pairs []setting.Entry
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == ',' && f.Control == listControl }) {
		if line = strings.TrimSuffix(strings.TrimSpace(line), ","); line != "" {
			lines = append(lines, yamledit.Scalar(line))
		}
		if parts := pair.FindStringSubmatch(line); parts != nil && !strings.HasPrefix(parts[2], ":") {
			pairs = append(pairs, yamledit.Entry(parts[1], yamledit.Scalar(parts[2])))
		}
	}
	arePairs := len(pairs) == len(lines) && strings.Contains(f.Form, "mapping")
	switch {
	case f.Control == pairsControl && strings.HasSuffix(f.Form, "types") && old.Shape != setting.Mapping && len(lines) == 1:
		return lines[0], nil // a schema may be one text
	case arePairs && (f.Control == pairsControl || f.Control == listControl || f.Control == selectionControl && old.Shape == setting.Mapping):
		return yamledit.Mapping(pairs...), nil
	case f.Control == pairsControl || f.Control == selectionControl && old.Shape == setting.Mapping:
		return nil, errors.New("give a name, a colon and a value on each line")
	case f.Control == listControl || f.Control == selectionControl && (old.Shape == setting.List || len(lines) > 1 && !strings.Contains(old.Text, "\n")):
		return yamledit.List(lines...), nil
	default:
		return yamledit.Scalar(text), nil
	}
}

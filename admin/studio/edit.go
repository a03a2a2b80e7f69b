package studio

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/pipefile"
	"github.com/weirstream/weir/internal/yamledit"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
)

const operatorsKey, fromKey = "operators", "from"

// edit is one change on the canvas or in the property sheet.
type edit struct {
	// Verb is add, set, rename, delete, connect or disconnect.
	Verb     string `json:"verb"`
	Operator string `json:"operator"`
	// Text is the type to add, the new name, or what the field holds.
	Text    string `json:"text"`
	Setting string `json:"setting"`
	// Stream is NAME.PORT, and Input a port of the operator.
	Stream string `json:"stream"`
	Input  string `json:"input"`
}

// editor makes an edit to a pipeline file's text.
type editor struct {
	draft
	text    string
	written []pipefile.Written
}

// apply returns the new text, and the name that the operator then has.
func (s *Studio) apply(text string, change edit) (edited, name string, err error) {
	file, err := s.loadOrEmpty(text)
	if s.file.isScript() {
		return "", "", errors.New("a script is changed in its text")
	} else if err != nil {
		return "", "", errors.New("mend the text first, since it cannot be read")
	}
	e := editor{draft{File: file}, text, file.Written()}
	if change.Verb == "add" {
		name, err = e.add(change.Text, change.Stream)
		return e.text, name, err
	}
	w, err := e.find(change.Operator)
	switch name = w.Name; {
	case err != nil:
	case change.Verb == "set":
		err = e.set(w, change.Setting, change.Text)
	case change.Verb == "rename":
		name, err = change.Text, e.rename(w, change.Text)
	case change.Verb == "delete":
		name, err = "", e.delete(w)
	case change.Verb == "connect", change.Verb == "disconnect":
		err = e.link(w, operator.Ref(change.Stream).Into(change.Input), change.Verb == "connect")
	default:
		err = fmt.Errorf("there is no edit called %q", change.Verb)
	}
	return e.text, name, err
}

func (e *editor) find(name string) (pipefile.Written, error) {
	if at := slices.IndexFunc(e.written, func(w pipefile.Written) bool { return w.Name == name }); at >= 0 {
		return e.written[at], nil
	}
	return pipefile.Written{}, fmt.Errorf("there is no operator %q", name)
}

// put sets a value below the operators, or deletes it if it is nil.
func (e *editor) put(value *setting.Node, path ...string) (err error) {
	if path = append([]string{operatorsKey}, path...); value == nil {
		e.text, err = yamledit.Delete(e.text, path)
	} else {
		e.text, err = yamledit.Set(e.text, path, value)
	}
	return err
}

// add connects a stream to the new operator's first input, if there are both.
func (e *editor) add(typeName, stream string) (name string, err error) {
	all, _ := e.Types() // those that are there will do
	at := slices.IndexFunc(all, func(t pipefile.Type) bool { return t.Type == typeName })
	if at < 0 {
		return "", fmt.Errorf("there is no type %q", typeName)
	}
	name = typeName
	for number := 2; slices.ContainsFunc(e.written, func(w pipefile.Written) bool { return w.Name == name }); number++ {
		name = typeName + strconv.Itoa(number)
	}
	settings := yamledit.Mapping(yamledit.Entry("type", yamledit.Scalar(typeName)))
	if inputs := all[at].Inputs; stream != "" && len(inputs) > 0 {
		settings.Entries = append(settings.Entries, yamledit.Entry(fromKey, fromOf([]operator.Link{e.short(operator.Ref(stream)).Into(inputs[0])}, inputs, nil)))
	}
	return name, e.put(settings, name)
}

// set deletes a setting that has no text, and with it the mappings that held only that.
func (e *editor) set(w pipefile.Written, name, text string) error {
	sheet, path := sheetOf(e.settingsOf(w.Definition.Type)), strings.Split(name, ".")
	at := slices.IndexFunc(sheet, func(f field) bool { return f.Name == name })
	if at < 0 {
		return fmt.Errorf("%s has no setting %q", w.Name, name)
	}
	old := lookUp(w.Settings, path...)
	if old != nil && sheet[at].show(old) == text || old == nil && strings.TrimSpace(text) == "" {
		return nil
	} else if strings.TrimSpace(text) == "" {
		for len(path) > 1 && len(lookUp(w.Settings, path[:len(path)-1]...).Entries) == 1 {
			path = path[:len(path)-1]
		}
		return e.put(nil, append([]string{w.Name}, path...)...)
	}
	value, err := sheet[at].parse(text, old)
	if err != nil {
		return err
	}
	return e.put(value, append([]string{w.Name}, path...)...)
}

var operatorName = regexp.MustCompile(`^[\pL\p{Nd}_-]+$`)

func (e *editor) rename(w pipefile.Written, name string) (err error) {
	if _, err := e.find(name); err == nil && name != w.Name {
		return fmt.Errorf("another operator is called %s", name)
	} else if !operatorName.MatchString(name) {
		return errors.New("an operator's name is made of letters, digits, _ and -")
	}
	for _, other := range e.written {
		links := linksOf(other)
		for i, link := range links {
			if operatorOf(string(link.From)) == w.Name {
				links[i].From = operator.Ref(name) + link.From[len(w.Name):]
			}
		}
		if err := e.putLinks(other, links); err != nil {
			return err
		}
	}
	e.text, err = yamledit.Rename(e.text, []string{operatorsKey, w.Name}, name)
	return err
}

func (e *editor) delete(w pipefile.Written) error {
	for _, other := range e.written {
		if err := e.putLinks(other, slices.DeleteFunc(linksOf(other), func(l operator.Link) bool { return operatorOf(string(l.From)) == w.Name })); err != nil {
			return err
		}
	}
	return e.put(nil, w.Name)
}

func (e *editor) link(w pipefile.Written, link operator.Link, connects bool) error {
	link.From = e.short(link.From)
	isSame := func(other operator.Link) bool { return other.Port == link.Port && e.short(other.From) == link.From }
	links := linksOf(w)
	switch feeding := upTo(operatorOf(string(link.From)), e.Nodes()); {
	case !connects:
		links = slices.DeleteFunc(links, isSame)
	case !slices.Contains(w.Definition.Inputs, link.Port):
		return fmt.Errorf("%s has no input %q", w.Name, link.Port)
	case slices.ContainsFunc(feeding, func(node operator.Node) bool { return node.Name == w.Name }):
		return fmt.Errorf("%s cannot be fed by its own rows", w.Name)
	case !slices.ContainsFunc(links, isSame):
		links = append(links, link)
	}
	return e.putLinks(w, links)
}

// short leaves out the port if that is the operator's first.
func (e *editor) short(stream operator.Ref) operator.Ref {
	name, port, _ := strings.Cut(string(stream), ".")
	if w, _ := e.find(name); port == firstOf(w.Definition.Outputs) {
		return operator.Ref(name)
	}
	return stream
}

// linksOf returns an operator's links as they are written, each with its port.
func linksOf(w pipefile.Written) (links []operator.Link) {
	add := func(port string, streams *setting.Node) {
		for _, stream := range append([]*setting.Node{streams}, streams.Items...) {
			if stream.Shape == setting.Scalar {
				links = append(links, operator.Ref(stream.Text).Into(port))
			}
		}
	}
	if from := lookUp(w.Settings, fromKey); from != nil {
		add(firstOf(w.Definition.Inputs), from)
		for _, entry := range from.Entries {
			add(entry.Key.Text, entry.Value)
		}
	}
	return links
}

func (e *editor) putLinks(w pipefile.Written, links []operator.Link) error {
	if slices.Equal(links, linksOf(w)) {
		return nil
	}
	return e.put(fromOf(links, w.Definition.Inputs, lookUp(w.Settings, fromKey)), w.Name, fromKey)
}

// fromOf returns nil for no links. It names the ports if there are several, or if the old value, which may be nil, does.
func fromOf(links []operator.Link, inputs []string, old *setting.Node) *setting.Node {
	from := yamledit.Mapping()
	for _, link := range links {
		switch streams, stream := lookUp(from, link.Port), yamledit.Scalar(string(link.From)); {
		case streams == nil:
			from.Entries = append(from.Entries, yamledit.Entry(link.Port, stream))
		case streams.Shape == setting.Scalar:
			*streams = *yamledit.List(yamledit.Scalar(streams.Text), stream)
		default:
			streams.Items = append(streams.Items, stream)
		}
	}
	switch first := lookUp(from, firstOf(inputs)); {
	case len(links) == 0:
		return nil
	case len(from.Entries) == 1 && first != nil && (old == nil && len(inputs) == 1 || old != nil && old.Shape != setting.Mapping):
		return first
	default:
		return from
	}
}

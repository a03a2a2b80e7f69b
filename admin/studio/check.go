package studio

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/admin/internal/layout"
	"github.com/weirstream/weir/internal/pipefile"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/operator"
)

type checkRequest struct {
	Text string `json:"text"`
	Edit *edit  `json:"edit"`
	// Palette asks for that too.
	Palette bool `json:"palette"`
}

// checked is all that the page shows of a text. It has no drawing if the text cannot be parsed.
type checked struct {
	Text     string    `json:"text"`
	Problems []problem `json:"problems"`
	Notes    []string  `json:"notes,omitempty"`
	Drawing  *drawing  `json:"drawing,omitempty"`
	Palette  *palette  `json:"palette,omitempty"`
	// Edited is the operator that the edit has made or changed.
	Edited string `json:"edited,omitempty"`
}

type problem struct {
	Operator string `json:"operator,omitempty"` // of the top level
	Setting  string `json:"setting,omitempty"`
	Message  string `json:"message"`
	Line     int    `json:"line,omitempty"`
	Column   int    `json:"column,omitempty"`
}

type drawing struct {
	Boxes      []box         `json:"boxes"`
	Links      []weir.Link   `json:"links"`
	Layout     layout.Layout `json:"layout"`
	Composites []kind        `json:"composites"`
}

// box is an operator of the top level.
type box struct {
	Name    string   `json:"name"`
	Type    string   `json:"type"`
	Display string   `json:"display"`
	Line    int      `json:"line"`
	Inputs  []string `json:"inputs"`
	Outputs []port   `json:"outputs"`
	// Passed says that neither it nor anything before it has a mistake.
	Passed bool `json:"passed"`
	// Fields has the settings that are given, as the property sheet shows them.
	Fields map[string]string `json:"fields"`
}

type port struct {
	Name    string        `json:"name"`
	Columns []plan.Column `json:"columns"` // null unless the operator has passed
	// IsOwn is false for those that the engine adds.
	IsOwn    bool `json:"own"`
	Changing bool `json:"changing,omitempty"`
}

func (s *Studio) check(_ context.Context, request checkRequest) (c checked, err error) {
	if c.Text, c.Problems = request.Text, []problem{}; request.Palette {
		c.Palette = newPalette(s.config.Registry)
	}
	if request.Edit != nil {
		if c.Text, c.Edited, err = s.apply(c.Text, *request.Edit); err != nil {
			return c, err
		}
	}
	file, err := s.loadOrEmpty(c.Text)
	if err != nil {
		c.Problems = s.problemsOf(err)
		return c, nil
	}
	d := s.sketch(file, file.Nodes())
	c.Problems, c.Notes = s.problemsOf(plan.Join(d.Problems...)), d.Notes
	c.Drawing, err = d.draw()
	return c, err
}

// loadOrEmpty takes a blank pipeline file for one with no operators yet.
func (s *Studio) loadOrEmpty(text string) (*pipefile.File, error) {
	if strings.TrimSpace(text) == "" && !s.file.isScript() {
		text = operatorsKey + ":"
	}
	return s.load(text)
}

func (s *Studio) problemsOf(err error) []problem {
	problems := []problem{}
	if several, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range several.Unwrap() {
			problems = append(problems, s.problemsOf(each)...)
		}
		return problems
	} else if err == nil {
		return problems
	}
	found, ok := errors.AsType[*plan.Problem](err)
	if !ok {
		found = &plan.Problem{Err: err}
	}
	p := problem{Operator: operatorOf(found.Operator), Setting: found.Setting, Message: found.Err.Error()}
	if found.Position.File == s.file.path() {
		p.Line, p.Column = found.Position.Line, found.Position.Column
	}
	if p.Operator != found.Operator && !s.file.isScript() || p.Line == 0 && found.Position.Line > 0 { // it is in a composite, or in another file
		p.Setting, p.Message = "", found.Error()
	}
	return []problem{p}
}

func (d draft) draw() (*drawing, error) {
	drawn, topology, written := &drawing{Boxes: []box{}, Links: []weir.Link{}, Composites: d.composites()}, weir.Topology{}, d.Written()
	definitions := map[string]operator.Definition{}
	for _, w := range written {
		definitions[w.Name] = w.Definition
	}
	for _, w := range written {
		for _, link := range w.From {
			from, port, _ := strings.Cut(string(link.From), ".")
			if source, exists := definitions[from]; exists {
				drawn.Links = append(drawn.Links, weir.Link{From: from, FromPort: cmp.Or(port, firstOf(source.Outputs)), To: w.Name, ToPort: cmp.Or(link.Port, firstOf(w.Definition.Inputs))})
			}
		}
	}
	for _, w := range written {
		b, placed := d.boxOf(w), weir.TopologyOperator{Name: w.Name, Inputs: make([]plan.TopologyPort, len(w.Definition.Inputs))}
		for _, output := range w.Definition.Outputs {
			placed.Outputs = append(placed.Outputs, plan.TopologyPort{Name: output})
		}
		drawn.Boxes, topology.Operators = append(drawn.Boxes, b), append(topology.Operators, placed)
	}
	var err error
	if topology.Links = drawn.Links; len(written) > 0 {
		drawn.Layout, err = layout.Of(topology, layout.Options{Editable: true})
	}
	return drawn, err
}

func firstOf(ports []string) string {
	if len(ports) == 0 {
		return ""
	}
	return ports[0]
}

func (d draft) boxOf(w pipefile.Written) box {
	streams, passed := d.Outputs[w.Name]
	b := box{
		Name: w.Name, Type: w.Definition.Type, Display: w.Definition.Display, Line: w.Line, Passed: passed,
		Inputs: append([]string{}, w.Definition.Inputs...), Fields: fieldsOf(w.Settings, d.settingsOf(w.Definition.Type)),
	}
	for _, name := range plan.OutputNames(w.Definition) {
		p := port{Name: name, IsOwn: slices.Contains(w.Definition.Outputs, name), Changing: streams[name].Mode == operator.Changing}
		if schema := streams[name].Schema; schema != nil {
			p.Columns = columnsOf(schema)
		}
		b.Outputs = append(b.Outputs, p)
	}
	return b
}

package pipetest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/jsonl"
	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// rows is the rows of a step, written in place or in a file.
type rows struct {
	inline placed[*setting.Node]
	file   placed[string]
	items  []*setting.Node // mappings
}

func (r *rows) load(s *Suite, found *mistakes) {
	switch list := r.inline.node; {
	case r.file.node != nil:
		found.add(r.file.node, r.read(s.beside(r.file.value)))
	case list == nil:
	case list.Shape != setting.List:
		found.add(list, errors.New("expected a list of rows, or [] for none"))
	default:
		r.items = list.Items
		for _, row := range r.items {
			if row.Shape != setting.Mapping {
				found.add(row, errors.New("expected a row: a mapping of columns to values, such as {id: 1}"))
			}
		}
	}
}

// read takes the layouts of JSON that the read operator does.
func (r *rows) read(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	chunker := format.NewChunker(bytes.NewReader(data), jsonl.Format{}, format.ChunkOptions{})
	for {
		chunk, err := chunker.Next(nil)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		for i, line := range bytes.Split(chunk.Data, []byte("\n")) {
			at := setting.Position{File: path, Line: int(chunk.Line) + i, Column: 1}
			if line = bytes.TrimSpace(line); len(line) == 0 {
				continue
			}
			if err := checkObject(line); err != nil {
				return &setting.Error{Node: &setting.Node{Position: at}, Err: err}
			}
			r.items = append(r.items, rowNode(line, at))
		}
	}
}

func checkObject(line []byte) error {
	if !utf8.Valid(line) {
		return errors.New("this is not UTF-8 text; save the file as UTF-8")
	}
	if line[0] != '{' {
		return errors.New("expected a row as one JSON object; a file of rows is JSON Lines")
	}
	if err := json.Unmarshal(line, new(json.RawMessage)); err != nil {
		return fmt.Errorf("invalid JSON: %w", err)
	}
	return nil
}

func rowNode(line []byte, at setting.Position) *setting.Node {
	tokens := json.NewDecoder(bytes.NewReader(line))
	tokens.UseNumber()
	row := nextNode(tokens, at)
	for _, entry := range row.Entries {
		entry.Key.Quoted = false
	}
	return row
}

// nextNode reads a value that is known to be valid.
func nextNode(tokens *json.Decoder, at setting.Position) *setting.Node {
	node := &setting.Node{Position: at}
	switch token, _ := tokens.Token(); token {
	case nil:
	case json.Delim('['):
		for node.Shape = setting.List; tokens.More(); {
			node.Items = append(node.Items, nextNode(tokens, at))
		}
		_, _ = tokens.Token()
	case json.Delim('{'):
		for node.Shape = setting.Mapping; tokens.More(); {
			node.Entries = append(node.Entries, setting.Entry{Key: nextNode(tokens, at), Value: nextNode(tokens, at)})
		}
		_, _ = tokens.Token()
	default:
		node.Shape, node.Text = setting.Scalar, fmt.Sprint(token)
		_, node.Quoted = token.(string)
	}
	return node
}

// anyType is the type of a value whose column is not known.
var anyType tuple.Type

// appendRecord appends a row as a line of JSON, for columns that may be nil.
func appendRecord(dst []byte, row *setting.Node, columns []tuple.Field) []byte {
	return append(appendObject(dst, row, fieldTypes(columns)), '\n')
}

// fieldTypes gives the type of each key of a row or a struct.
func fieldTypes(fields []tuple.Field) func(key string) tuple.Type {
	return func(key string) tuple.Type {
		t, _ := typeOf(fields, key)
		return t
	}
}

func appendObject(dst []byte, mapping *setting.Node, typeOfKey func(string) tuple.Type) []byte {
	dst = append(dst, '{')
	for i, entry := range mapping.Entries {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendValue(append(text.AppendJSONString(dst, entry.Key.Text), ':'), entry.Value, typeOfKey(entry.Key.Text))
	}
	return append(dst, '}')
}

func typeOf(fields []tuple.Field, name string) (t tuple.Type, found bool) {
	if i := slices.IndexFunc(fields, func(field tuple.Field) bool { return field.Name == name }); i >= 0 {
		return fields[i].Type, true
	}
	return anyType, false
}

var (
	jsonNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)
	yamlWords  = map[string]string{
		"true": `true`, "false": `false`, ".nan": `"NaN"`, ".inf": `"Infinity"`, "+.inf": `"Infinity"`, "-.inf": `"-Infinity"`,
	}
)

// appendValue keeps a scalar's spelling, so that no number passes through a float.
func appendValue(dst []byte, value *setting.Node, t tuple.Type) []byte {
	switch value.Shape {
	case setting.Null:
		return append(dst, "null"...)
	case setting.Mapping:
		if t.IsMap() {
			return appendObject(dst, value, func(string) tuple.Type { return t.Value() })
		}
		return appendObject(dst, value, fieldTypes(t.Fields()))
	case setting.List:
		dst = append(dst, '[')
		for i, item := range value.Items {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = appendValue(dst, item, elementOf(t))
		}
		return append(dst, ']')
	}
	if !value.Quoted && t.Kind() != tuple.KindString {
		if word, isWord := yamlWords[strings.ToLower(value.Text)]; isWord {
			return append(dst, word...)
		} else if jsonNumber.MatchString(value.Text) {
			return append(dst, value.Text...)
		}
	}
	return text.AppendJSONString(dst, value.Text)
}

func elementOf(t tuple.Type) tuple.Type {
	if t.Kind() == tuple.KindList {
		return t.Element()
	}
	return anyType
}

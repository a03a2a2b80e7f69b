package expr

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

var (
	aJSON = typed(tuple.JSON)
	// aDocument also takes a string, which must then hold JSON.
	aDocument = param{name: "json", typ: tuple.JSON, parsesStrings: true}
	aPath     = aString.named("path")
)

func jsonFunctions() []function {
	return []function{
		define("json_extract json_extract_path", "The value at a path or index, as with `->`. A path with `*` gives a list, as do several paths.",
			jsonByPath(aDocument, tuple.JSON), jsonByIndex(aDocument, tuple.JSON), jsonByPaths(tuple.JSON)),
		define("json_extract_string json_extract_path_text", "The same as text, as with `->>`.",
			jsonByPath(aDocument, tuple.String), jsonByIndex(aDocument, tuple.String), jsonByPaths(tuple.String)),
		define("json_value", "The JSON text at a path; null for an object or an array.",
			parsing(takes(aDocument, aPath), tuple.String, 1, parseSinglePath, jsonScalar)),
		define("json_contains", "Whether the second is anywhere in the first, whose objects and arrays may have more.",
			takes(aDocument, aDocument).gives(tuple.Bool, func(r *row) error { return r.putBool(jsonContains(r.bytes(0), r.bytes(1))) })),
		define("json_merge_patch", "The first with each merge patch applied, by RFC 7396.",
			takes(aDocument, aDocument).more(aDocument).runs(tuple.JSON, seesNulls, eachRow(mergePatches))),
		define("json_pretty", "As indented text.", takes(aDocument).gives(tuple.String, jsonPretty)),
		define("from_json json_transform", "As the type that a structure such as `'{\"a\": [\"int\"]}'` spells. What does not fit is null.", fromJSON(true)),
		define("from_json_strict json_transform_strict", "The same, but what does not fit fails.", fromJSON(false)),
		define("json_exists", "Whether there is a value at the path.",
			parsing(takes(aDocument, aPath), tuple.Bool, 1, parseSinglePath, func(r *row, path jsonPath) error {
				return r.putBool(path.find(r.bytes(0)) != nil)
			})),
		define("json_type", "OBJECT, ARRAY, VARCHAR, BIGINT, UBIGINT, DOUBLE, BOOLEAN or NULL.",
			atOptionalPath(tuple.String, func(r *row, value []byte) error { return r.putString(jsonTypeName(value)) })...),
		define("json_array_length", "The number of elements; 0 for what is no array.",
			atOptionalPath(tuple.Int, func(r *row, value []byte) error { return r.putInt(jsonArrayLength(value)) })...),
		define("json_keys", "An object's keys.", atOptionalPath(stringList, putKeys)...),
		define("json_valid", "Whether the text is JSON.", takes(aString).gives(tuple.Bool, func(r *row) error {
			return r.putBool(json.Valid(r.bytes(0)))
		})),
		define("json", "The JSON that text holds.", takes(aDocument).binds("json", unchanged)),
		define("to_json json_quote row_to_json array_to_json", "The value as JSON, as Weir writes it to a file.", takes(anyValue).gives(tuple.JSON, func(r *row) error {
			return r.putData(text.AppendJSON(r.out.Data, r.args[0], r.i))
		})),
		define("json_array", "An array of the arguments.", takes().more(anyValue).runs(tuple.JSON, seesNulls, eachRow(jsonArray))),
		define("json_object", "An object of keys and values in turn.", takes().more(anyValue).binds("json", bindJSONObject)),
	}
}

// appendFound appends a JSON value, which may be missing, as json or as the text it holds.
func appendFound(out *tuple.Vector, value []byte) {
	switch {
	case value != nil && out.Type.Kind() == tuple.KindJSON:
		out.AppendBytes(value)
	case value == nil || startsWith(value, 'n'):
		out.AppendNull()
	default:
		out.AppendBytes(jsonText(value))
	}
}

func jsonByPath(document param, result tuple.Type) form {
	f := parsing(takes(document, aPath), result, 1, parseSinglePath, func(r *row, path jsonPath) error {
		appendFound(r.out, path.find(r.bytes(0)))
		return nil
	})
	return f.binds(f.result, func(name string, args []*node) (*node, error) {
		spelled, _ := args[1].constantString()
		path, _ := parseJSONPath(spelled)
		if !path.hasWildcard() {
			return f.bind(name, args)
		}
		return rowNode(name, tuple.ListOf(result), args, nullGivesNull, func(r *row) error {
			path.visit(r.bytes(0), func(value []byte) { appendFound(r.out.Children[0], value) })
			return r.putList()
		}), nil
	})
}

func jsonByPaths(element tuple.Type) form {
	return takes(aDocument, someTexts.named("paths")).binds(tuple.ListOf(element).String(), func(name string, args []*node) (*node, error) {
		spelled, err := constantTexts(args[1], "paths")
		paths := make([]jsonPath, len(spelled))
		for i := 0; i < len(paths) && err == nil; i++ {
			paths[i], err = parseSinglePath(spelled[i])
		}
		if err != nil {
			return nil, err
		}
		return rowNode(name, tuple.ListOf(element), args, nullGivesNull, func(r *row) error {
			for _, path := range paths {
				appendFound(r.out.Children[0], path.find(r.bytes(0)))
			}
			return r.putList()
		}), nil
	})
}

func jsonScalar(r *row, path jsonPath) error {
	value := path.find(r.bytes(0))
	if value == nil || startsWith(value, '{') || startsWith(value, '[') || startsWith(value, 'n') {
		return r.putNull()
	}
	return r.putData(append(r.out.Data, value...))
}

const jsonIndent = "    "

// indentation estimates the bytes that json_pretty adds to a value at some depth. It stops counting past the limit.
func indentation(value []byte, depth int) (size int) {
	size = 2 * depth * len(jsonIndent)
	for _, child := range jsonChildren(value) {
		if size > MaxGrowth || depth*depth > MaxGrowth {
			return MaxGrowth + 1
		}
		size += indentation(child, depth+1)
	}
	return size
}

func jsonPretty(r *row) error {
	if indentation(r.bytes(0), 0) > MaxGrowth {
		return errGrowth
	}
	indented := bytes.NewBuffer(r.out.Data)
	if err := json.Indent(indented, r.bytes(0), "", jsonIndent); err != nil {
		return err
	}
	return r.putData(indented.Bytes())
}

func jsonByIndex(document param, result tuple.Type) form {
	return takes(document, anInt.named("index")).gives(result, func(r *row) error {
		appendFound(r.out, jsonElement(r.bytes(0), r.int(1)))
		return nil
	})
}

func atOptionalPath(result tuple.Type, put func(r *row, value []byte) error) []form {
	return []form{
		takes(aDocument).gives(result, func(r *row) error { return put(r, r.bytes(0)) }),
		parsing(takes(aDocument, aPath), result, 1, parseSinglePath, func(r *row, path jsonPath) error {
			if value := path.find(r.bytes(0)); value != nil {
				return put(r, value)
			}
			return r.putNull()
		}),
	}
}

func jsonTypeName(value []byte) string {
	switch {
	case startsWith(value, '{'):
		return "OBJECT"
	case startsWith(value, '['):
		return "ARRAY"
	case startsWith(value, '"'):
		return "VARCHAR"
	case startsWith(value, 't') || startsWith(value, 'f'):
		return "BOOLEAN"
	case startsWith(value, 'n'):
		return "NULL"
	case bytes.ContainsAny(value, ".eE"):
		return "DOUBLE"
	case startsWith(value, '-'):
		return "BIGINT"
	default:
		return "UBIGINT"
	}
}

func putKeys(r *row, value []byte) error {
	for key := range jsonChildren(value) {
		if key != nil {
			r.out.Children[0].AppendBytes(jsonText(key))
		}
	}
	return r.putList()
}

func jsonArray(r *row) error {
	data := r.out.Data
	data = append(data, '[')
	for k, arg := range r.args {
		data = text.AppendJSON(appendSeparator(data, k > 0, ","), arg, r.i)
	}
	return r.putData(append(data, ']'))
}

func bindJSONObject(name string, args []*node) (*node, error) {
	if len(args)%2 != 0 {
		return nil, errors.New("json_object takes a value for each key")
	}
	for k := 0; k < len(args); k += 2 {
		var err error
		if args[k], err = coerce(args[k], tuple.String); err != nil {
			return nil, err
		}
	}
	return rowNode(name, tuple.JSON, args, seesNulls, func(r *row) error {
		data := r.out.Data
		data = append(data, '{')
		for k := 0; k < len(r.args); k += 2 {
			if r.isNull(k) {
				return errors.New("a key is null")
			}
			data = text.AppendJSONString(appendSeparator(data, k > 0, ","), r.bytes(k))
			data = text.AppendJSON(append(data, ':'), r.args[k+1], r.i)
		}
		return r.putData(append(data, '}'))
	}), nil
}

// Package setting fills an operator's config struct from the values of a
// pipeline file. The struct's tags drive parsing, checking and the reference:
//
//	type Filter struct {
//		Where expr.SQL `weir:"where,required" doc:"Rows for which this holds leave by the out port."`
//	}
//
// A field without a weir tag is no setting, and the fields of an embedded struct
// count as the outer one's. A string with the option verbatim keeps its ${…} as written.
// A field's zero value is its default, so that a config
// means the same in Go as in a file; a pointer tells "not set" from zero.
package setting

// Position is a place in a pipeline file. Lines and columns count from 1.
type Position struct {
	File         string
	Line, Column int
}

// Shape says what a [Node] holds.
type Shape uint8

// The shapes.
const (
	Null Shape = iota
	Scalar
	List
	Mapping
)

// Node is a parsed value of a pipeline file.
type Node struct {
	Shape    Shape
	Position Position
	Text     string  // of a scalar, with ${…} still in it; of a null, how it was spelt
	Quoted   bool    // the scalar was written in quotes
	Items    []*Node // of a list
	Entries  []Entry // of a mapping, in order
}

// Entry is one key of a mapping and its value.
type Entry struct{ Key, Value *Node }

// Error is a mistake at a node.
type Error struct {
	Node *Node
	Err  error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Custom is implemented by pointers to types that can be written in several shapes.
type Custom interface {
	// DecodeSetting fills the receiver from node. It calls decode, with a pointer,
	// for any part that follows the usual rules; that also fills in parameters.
	DecodeSetting(node *Node, decode func(node *Node, target any) error) error
	// SettingForm names the accepted shapes in a few words, for the reference.
	SettingForm() string
}

// Package plan turns a graph of operators into a physical plan.
//
// It works in passes, none of which does I/O of its own: connect resolves names
// and sorts the graph, typecheck runs each operator's check, prune finds the
// columns that are read, and place chooses partitions, exchanges and fused stages.
package plan

import (
	"cmp"
	"fmt"
	"time"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
)

// Graph is a pipeline as it was written.
type Graph struct {
	Name  string
	Nodes []Node
}

// Node is one operator of a graph.
type Node struct {
	Name string
	// Operator is nil if its settings could not be read. That was reported, and what
	// depends on the node is then passed over in silence.
	Operator operator.Operator
	From     []Link
	Options  Options
}

// Link connects an output to one of a node's inputs.
type Link struct {
	Input  string // the node's input port; "" is its first
	Stream string // NAME for an operator's first output, or NAME.PORT
}

// Options are the settings that every operator has.
type Options struct {
	OnError            ErrorPolicy                  `weir:"on_error" doc:"What to do with a bad or late row: reject (the default), fail or drop, for all reasons or for each."`
	Start              Start                        `weir:"start" doc:"With manual, the operator waits until it is resumed."`
	OnSuspend          operator.SuspendBehaviour    `weir:"on_suspend" doc:"What happens to input while the operator is suspended. Most operators hold it."`
	StateChangeTimeout time.Duration                `weir:"state_change_timeout" doc:"How long a change of state may take; 10s by default."`
	Tags               map[string]map[string]string `weir:"tags" doc:"Named maps of text, for the operator's own use and for catalogues."`
}

// Start says when an operator starts. The zero value means StartAuto.
type Start string

// The ways to start.
const (
	StartAuto   Start = "auto"
	StartManual Start = "manual"
)

// Choices lists the ways to start, for package setting.
func (Start) Choices() []string { return []string{"auto", "manual"} }

// Action says what is done with a bad row. The zero value means Reject.
type Action string

// The actions.
const (
	Reject Action = "reject"
	Fail   Action = "fail"
	Drop   Action = "drop"
)

// Choices lists the actions, for package setting.
func (Action) Choices() []string { return []string{"reject", "fail", "drop"} }

// ErrorPolicy gives the action for each reason to reject a row.
type ErrorPolicy struct {
	Decode Action `weir:"decode"`
	Error  Action `weir:"error"`
	Late   Action `weir:"late"`
}

// For returns the action for a reason.
func (p ErrorPolicy) For(reason operator.Reason) Action {
	switch reason {
	case operator.Undecodable:
		return cmp.Or(p.Decode, Reject)
	case operator.Late:
		return cmp.Or(p.Late, Reject)
	default:
		return cmp.Or(p.Error, Reject)
	}
}

// DecodeSetting implements [setting.Custom].
func (p *ErrorPolicy) DecodeSetting(node *setting.Node, decode func(*setting.Node, any) error) error {
	if node.Shape == setting.Mapping {
		type byReason ErrorPolicy
		return decode(node, (*byReason)(p))
	}
	var action Action
	err := decode(node, &action)
	*p = ErrorPolicy{action, action, action}
	return err
}

// SettingForm implements [setting.Custom].
func (*ErrorPolicy) SettingForm() string { return "reject, fail, drop, or {decode, error, late}" }

// Problem is a mistake that the check found.
type Problem struct {
	Position setting.Position // zero unless the pipeline came from a file
	Operator string           // "" for the pipeline as a whole
	Setting  string           // a path such as "window.every", "from" or ""
	Err      error
}

func (p *Problem) Error() string {
	var prefix string
	if p.Position.Line > 0 {
		prefix = fmt.Sprintf("%s:%d:%d: ", p.Position.File, p.Position.Line, p.Position.Column)
	}
	for _, part := range []string{p.Operator, p.Setting} {
		if part != "" {
			prefix += part + ": "
		}
	}
	return prefix + p.Err.Error()
}

func (p *Problem) Unwrap() error { return p.Err }

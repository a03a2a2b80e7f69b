package operator

import (
	"cmp"
	"time"

	"github.com/weirstream/weir/setting"
)

// Options are the settings that every operator has.
type Options struct {
	Parallelism        int                          `weir:"parallelism" doc:"How many partitions it runs in, if it can run in several. By default, as its input or as the run has."`
	OnError            ErrorPolicy                  `weir:"on_error" doc:"What to do with a bad or late row: reject (the default), fail or drop, for all reasons or for each."`
	Start              Start                        `weir:"start" doc:"With manual, the operator waits until it is resumed."`
	OnSuspend          SuspendBehaviour             `weir:"on_suspend" doc:"What happens to input while the operator is suspended. Most operators hold it."`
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

// Action says what is done with a bad row. The zero value means RejectRows.
type Action string

// The actions.
const (
	RejectRows Action = "reject"
	FailRun    Action = "fail"
	DropRows   Action = "drop"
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
func (p ErrorPolicy) For(reason Reason) Action { return cmp.Or(p.given(reason), RejectRows) }

// IsDefault reports whether no action was given for a reason.
func (p ErrorPolicy) IsDefault(reason Reason) bool { return p.given(reason) == "" }

func (p ErrorPolicy) given(reason Reason) Action {
	switch reason {
	case Undecodable:
		return p.Decode
	case Late:
		return p.Late
	default:
		return p.Error
	}
}

// byReason is an [ErrorPolicy] that is written as a mapping.
type byReason ErrorPolicy

// DecodeSetting implements [setting.Custom].
func (p *ErrorPolicy) DecodeSetting(node *setting.Node, decode func(*setting.Node, any) error) error {
	if node.Shape == setting.Mapping {
		return decode(node, (*byReason)(p))
	}
	var action Action
	err := decode(node, &action)
	*p = ErrorPolicy{action, action, action}
	return err
}

// SettingForm implements [setting.Custom].
func (*ErrorPolicy) SettingForm() string { return "reject, fail, drop, or {decode, error, late}" }

// SettingShapes implements [setting.Shaped].
func (*ErrorPolicy) SettingShapes() []any { return []any{Action(""), byReason{}} }

// Inheriting returns the options of a composite's child: its own, and its parent's
// where it has none.
func (o Options) Inheriting(parent Options) Options {
	o.Parallelism, o.OnError, o.Start = cmp.Or(o.Parallelism, parent.Parallelism), cmp.Or(o.OnError, parent.OnError), cmp.Or(o.Start, parent.Start)
	o.OnSuspend, o.StateChangeTimeout = cmp.Or(o.OnSuspend, parent.OnSuspend), cmp.Or(o.StateChangeTimeout, parent.StateChangeTimeout)
	if o.Tags == nil {
		o.Tags = parent.Tags
	}
	return o
}

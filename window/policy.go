package window

import (
	"fmt"
	"strings"
	"time"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/setting"
)

// Policy says how much a window holds, or when it fires. Exactly one of Time, Count,
// Delta (with Of), Clock and Mark is set.
type Policy struct {
	Time  Length        // of event time
	Count int           // of rows
	Delta string        // a number, or for times a duration, by which Of must grow
	Of    expr.SQL      // over the input's columns
	Clock time.Duration // of wall time
	Mark  bool          // up to each window mark
}

// Count returns the policy of n rows.
func Count(n int) Policy { return Policy{Count: n} }

// Delta returns the policy whose test is that of has grown by more than d.
func Delta[D int | int64 | float64 | time.Duration](d D, of expr.SQL) Policy {
	return Policy{Delta: fmt.Sprint(d), Of: of}
}

// Clock returns the policy of some wall time.
func Clock(d time.Duration) Policy { return Policy{Clock: d} }

// Mark returns the policy that ends a tumbling window at each window mark.
func Mark() Policy { return Policy{Mark: true} }

func eventTime(d time.Duration) Policy { return Policy{Time: Length{Duration: d}} }

func (p Policy) isSet() bool { return p != Policy{} }

// isRule reports whether the policy is anything but a length of event time.
func (p Policy) isRule() bool { return p != Policy{Time: p.Time} }

// String spells the policy as a pipeline file does.
func (p Policy) String() string {
	switch {
	case p.Mark:
		return "mark"
	case p.Count != 0:
		return fmt.Sprintf("{count: %d}", p.Count)
	case p.Delta != "":
		return fmt.Sprintf("{delta: %s, of: %s}", p.Delta, p.Of)
	case p.Clock != 0:
		return fmt.Sprintf("{clock: %s}", Length{Duration: p.Clock})
	default:
		return p.Time.String()
	}
}

// policyMapping is a [Policy] that is written as a mapping.
type policyMapping struct {
	Count int           `weir:"count" doc:"A number of rows."`
	Delta string        `weir:"delta" doc:"How much the expression in of must grow."`
	Of    expr.SQL      `weir:"of" doc:"The expression that delta watches."`
	Clock time.Duration `weir:"clock" doc:"A length of wall time."`
}

// DecodeSetting implements [setting.Custom].
func (p *Policy) DecodeSetting(node *setting.Node, decode func(*setting.Node, any) error) error {
	if node.Shape != setting.Mapping {
		var word string
		if decode(node, &word) == nil && strings.EqualFold(word, "mark") {
			*p = Mark()
			return nil
		}
		*p = Policy{}
		return decode(node, &p.Time)
	}
	var written policyMapping
	if err := decode(node, &written); err != nil {
		return err
	}
	if *p = (Policy{Count: written.Count, Delta: written.Delta, Of: written.Of, Clock: written.Clock}); !p.isSet() {
		return errOnePolicy
	}
	return nil
}

// SettingForm implements [setting.Custom].
func (*Policy) SettingForm() string { return "duration, {count}, {delta, of} or {clock}" }

// SettingShapes implements [setting.Shaped].
func (*Policy) SettingShapes() []any { return []any{Length{}, policyMapping{}} }

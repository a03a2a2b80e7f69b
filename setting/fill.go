package setting

import (
	"errors"
	"strings"
)

// Variables returns the text that ${name} stands for, or why there is none.
type Variables func(name string) (string, error)

// Fill replaces each ${name} in text, and each $${ by a literal ${. What it
// fills in is not searched again.
func (v Variables) Fill(text string) (string, error) {
	var filled strings.Builder
	var errs []error
	for {
		before, after, found := strings.Cut(text, "${")
		filled.WriteString(before)
		if !found {
			return filled.String(), errors.Join(errs...)
		}
		if strings.HasSuffix(before, "$") {
			filled.WriteByte('{')
			text = after
			continue
		}
		name, rest, closed := strings.Cut(after, "}")
		if !closed {
			return "", errors.New("this ${ has no closing }; for a literal ${, write $${")
		}
		value, err := v(name)
		filled.WriteString(value)
		text, errs = rest, append(errs, err)
	}
}

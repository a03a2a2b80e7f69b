// Package suggest finds a name among others, and words the error for one that does not exist.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	mostListed  = 16
	longestName = 200 // edit distance is quadratic, and no typo is this long
)

// Find returns the index of name among the valid ones, matching exactly first and then ignoring case.
func Find(what, name string, valid []string) (int, error) {
	if i := slices.Index(valid, name); i >= 0 {
		return i, nil
	}
	matches := func(candidate string) bool { return strings.EqualFold(candidate, name) }
	i := slices.IndexFunc(valid, matches)
	if i < 0 {
		return 0, Unknown(what, name, valid)
	}
	if other := slices.IndexFunc(valid[i+1:], matches); other >= 0 {
		return 0, fmt.Errorf("%s %q could be %q or %q", what, name, valid[i], valid[i+1+other])
	}
	return i, nil
}

// Unknown reports that name is no valid "what" (a column, a setting, …). It
// offers the nearest valid name, or lists them when none is near.
func Unknown(what, name string, valid []string) error {
	return &unknown{what, name, slices.Clone(valid)}
}

// unknown looks for the nearest name only when it is read, since many a search that fails is only a test.
type unknown struct {
	what, name string
	valid      []string
}

func (u *unknown) Error() string {
	what, name, valid := u.what, u.name, u.valid
	if nearest, ok := Nearest(name, valid); ok {
		return fmt.Sprintf("unknown %s %q; did you mean %q?", what, name, nearest)
	}
	switch {
	case len(valid) == 0:
		return fmt.Sprintf("unknown %s %q; there are none", what, name)
	case len(valid) > mostListed:
		return fmt.Sprintf("unknown %s %q; choose from %s and %d more",
			what, name, strings.Join(valid[:mostListed], ", "), len(valid)-mostListed)
	default:
		return fmt.Sprintf("unknown %s %q; choose from %s", what, name, strings.Join(valid, ", "))
	}
}

// Nearest returns the valid name that name is most likely a slip for.
func Nearest(name string, valid []string) (nearest string, ok bool) {
	best := min(len(name)/4+1, 3) + 1
	for _, candidate := range valid {
		if max(len(name), len(candidate)) > longestName {
			continue
		}
		distance := slips(strings.ToLower(name), strings.ToLower(candidate))
		if distance < best && distance < max(len(name), len(candidate)) {
			nearest, best, ok = candidate, distance, true
		}
	}
	return nearest, ok
}

// slips is the edit distance, but for counting two swapped letters as one slip.
func slips(a, b string) int {
	distance := levenshtein.ComputeDistance(a, b)
	if distance == 2 && slices.Equal(slices.Sorted(slices.Values([]rune(a))), slices.Sorted(slices.Values([]rune(b)))) {
		return 1
	}
	return distance
}

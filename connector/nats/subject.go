package nats

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// maxSubject keeps a publish within the 4 KiB that a server allows a protocol line by
// default. It closes the connection of a client that sends more.
const maxSubject = 3 << 10

// checkFilter returns what is wrong with a subject that may have wildcards.
func checkFilter(subject string) error {
	if len(subject) > maxSubject {
		return fmt.Errorf("a subject of %d bytes is longer than the limit of %d", len(subject), maxSubject)
	}
	tokens := strings.Split(subject, ".")
	switch {
	case strings.ContainsFunc(subject, isBlank):
		return fmt.Errorf("%q has a space or a control character, which a subject cannot", subject)
	case slices.Contains(tokens, ""):
		return fmt.Errorf("%q has an empty part, which a subject cannot", subject)
	case slices.Contains(tokens[:len(tokens)-1], ">"):
		return fmt.Errorf("%q has the wildcard > before its end", subject)
	}
	return nil
}

// checkSubject returns what is wrong with a subject to publish to.
func checkSubject(subject string) error {
	for token := range strings.SplitSeq(subject, ".") {
		if token == "*" || token == ">" {
			return fmt.Errorf("%q has a wildcard, which cannot be published to", subject)
		}
	}
	return checkFilter(subject)
}

func isBlank(r rune) bool { return r == ' ' || unicode.IsControl(r) }

// overlap reports whether some subject matches both filters.
func overlap(a, b string) bool {
	for {
		tokenA, restA, moreA := strings.Cut(a, ".")
		tokenB, restB, moreB := strings.Cut(b, ".")
		switch {
		case tokenA == ">" || tokenB == ">":
			return true
		case tokenA != tokenB && tokenA != "*" && tokenB != "*":
			return false
		case !moreA || !moreB:
			return moreA == moreB
		}
		a, b = restA, restB
	}
}

func overlapsAny(subject string, filters []string) bool {
	return slices.ContainsFunc(filters, func(filter string) bool { return overlap(subject, filter) })
}

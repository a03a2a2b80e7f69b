package mqtt

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"
)

// mostLevels is Mosquitto's limit. It drops a client that goes past it, and does not say why.
const mostLevels = 201

const sharePrefix = "$share/"

// checkText refuses the strings for which a broker may drop the connection.
func checkText(text string) error {
	if len(text) > math.MaxUint16 {
		return fmt.Errorf("it has %d bytes, and MQTT allows %d", len(text), math.MaxUint16)
	}
	if !utf8.ValidString(text) {
		return errors.New("it is not UTF-8")
	}
	for _, r := range text {
		if unicode.IsControl(r) || r > unicode.MaxASCII && unicode.Is(unicode.Noncharacter_Code_Point, r) {
			return fmt.Errorf("it holds %U, which MQTT does not allow", r)
		}
	}
	return nil
}

func checkLevels(text string) error {
	if text == "" {
		return errors.New("it is empty")
	}
	if strings.Count(text, "/") >= mostLevels {
		return fmt.Errorf("it has more than %d levels", mostLevels)
	}
	return checkText(text)
}

// checkTopic says why nothing can be published to a topic, if that is so.
func checkTopic(topic string) error {
	if strings.ContainsAny(topic, "+#") {
		return errors.New("it holds + or #, which are only for subscribing")
	}
	if strings.HasPrefix(topic, "$SYS") || strings.HasPrefix(topic, "$share") {
		return errors.New("topics that start with $SYS or $share are the broker's own")
	}
	return checkLevels(topic)
}

// checkFilters refuses filters that overlap too, since a broker may send a message once for each.
func checkFilters(filters []string) error {
	if len(filters) == 0 {
		return errors.New("it needs at least one topic")
	}
	var mistakes []error
	for i, filter := range filters {
		if err := checkFilter(filter); err != nil {
			mistakes = append(mistakes, fmt.Errorf("%.200q: %w", filter, err))
			continue
		}
		for _, earlier := range filters[:i] {
			if overlap(earlier, filter) {
				mistakes = append(mistakes, fmt.Errorf(
					"%q and %q overlap, so some messages would come twice; use one wider filter, and where", earlier, filter))
			}
		}
	}
	return errors.Join(mistakes...)
}

func checkFilter(filter string) error {
	if shared, ok := strings.CutPrefix(filter, sharePrefix); ok {
		if group, rest, _ := strings.Cut(shared, "/"); group == "" || rest == "" || strings.ContainsAny(group, "+#") {
			return errors.New("a shared subscription is written $share/GROUP/FILTER")
		}
	}
	levels := levelsOf(filter)
	for i, level := range levels {
		if len(level) > 1 && strings.ContainsAny(level, "+#") || level == "#" && i < len(levels)-1 {
			return errors.New("+ must be a whole level, and # the whole last one")
		}
	}
	return checkLevels(filter)
}

// levelsOf returns the levels that a filter matches topics by.
func levelsOf(filter string) []string {
	if shared, ok := strings.CutPrefix(filter, sharePrefix); ok {
		_, filter, _ = strings.Cut(shared, "/")
	}
	return strings.Split(filter, "/")
}

// overlap reports whether some topic matches both filters.
func overlap(first, second string) bool {
	short, long := levelsOf(first), levelsOf(second)
	if strings.HasPrefix(short[0], "$") != strings.HasPrefix(long[0], "$") {
		return false // no wildcard matches a leading $
	}
	if len(short) > len(long) {
		short, long = long, short
	}
	for i, level := range short {
		if level == "#" || long[i] == "#" {
			return true
		}
		if level != long[i] && level != "+" && long[i] != "+" {
			return false
		}
	}
	return len(short) == len(long) || long[len(short)] == "#"
}

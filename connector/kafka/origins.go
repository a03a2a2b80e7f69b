package kafka

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/operator"
)

// originsPrefix starts the names of the empty splits in which readers record what start_at
// stood for. Each records it for every partition of the topics, and not only for its own,
// because a checkpoint may fall between two readers' starts. A partition that is in no
// record, though its topic is, was added since.
const originsPrefix = "the start as found by reader "

func (r *reader) originOf(e logBounds) position {
	origin := position{Next: e.start, End: endless, TopicID: e.topicID}
	if e.start == e.end { // any message before the end may be an earlier leader's
		origin.setEpoch(e.epoch)
	}
	if r.Until == End {
		origin.End = e.stable
	}
	return origin
}

// recordOrigins applies start_at to the topics that no earlier instance has read, and returns those.
func (r *reader) recordOrigins(logs map[address]logBounds) (topics []string) {
	topics = slices.Clone(r.Topics)
	for name := range r.origins {
		at, _ := parseAddress(name)
		topics = slices.DeleteFunc(topics, func(topic string) bool { return topic == at.topic })
	}
	if len(topics) == 0 {
		return nil
	}
	for at, e := range logs {
		if slices.Contains(topics, at.topic) {
			r.origins[at.String()] = r.originOf(e)
		}
	}
	saved, _ := json.Marshal(r.origins) // numbers cannot fail
	split := r.c.Split(fmt.Sprint(originsPrefix, r.share.index))
	split.Claim(saved)
	split.Finish()
	return topics
}

// loadOrigins returns the earliest recorded start of each partition, by the name of its split.
func loadOrigins(c operator.Context) (map[string]position, error) {
	origins := map[string]position{}
	for _, name := range c.SplitNames() {
		if !strings.HasPrefix(name, originsPrefix) {
			continue
		}
		var recorded map[string]position
		if err := json.Unmarshal(c.Split(name).Position(), &recorded); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		for split, origin := range recorded {
			if known, ok := origins[split]; !ok || origin.Next < known.Next {
				origins[split] = origin
			}
		}
	}
	return origins, nil
}

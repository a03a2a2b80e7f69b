package kafka

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/weirstream/weir/operator"
)

// originsPrefix starts the names of the empty splits in which readers record what start_at
// stood for. Each records it for every partition of the topics, and not only for its own,
// because a checkpoint may fall between two readers' starts. A partition that is in no
// record was added since.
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

func (r *reader) saveOrigins(logs map[address]logBounds) {
	origins := make(map[string]position, len(logs))
	for at, e := range logs {
		origins[at.String()] = r.originOf(e)
	}
	saved, _ := json.Marshal(origins) // numbers cannot fail
	split := r.c.Split(fmt.Sprint(originsPrefix, r.share.index))
	split.Claim(saved)
	split.Finish()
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

package kafka

import (
	"time"

	"github.com/weirstream/weir/tuple"
)

const (
	// leadMessages bounds how far a partition runs ahead of the slowest: by one to two times
	// this many. Counting messages bounds the state downstream, whatever the scale of time.
	leadMessages = 1 << 15
	// stallTimeout is how long the watermark may stand before nothing waits for it any more.
	// The partition that holds it may have nothing to read for hours.
	stallTimeout = time.Second

	usualPace = 250 * time.Millisecond
	quickPace = 10 * time.Millisecond
)

// lead remembers where a partition's event time stood a while ago.
type lead struct {
	messages     int
	marks        int
	older, newer int64
	paused       bool
}

func (l *lead) advance(messages int, greatest int64) {
	if l.messages += messages; l.messages >= leadMessages {
		l.messages, l.marks, l.older, l.newer = 0, l.marks+1, l.newer, greatest
	}
}

// exceeds is never true of the slowest, whose own time is at least what it once was.
func (l *lead) exceeds(slowest int64) bool { return l.marks >= 2 && l.older > slowest }

// pacer follows the watermark, which is all that a reader knows of the others' partitions.
type pacer struct {
	watermark int64
	moved     time.Time
}

// pace pauses the partitions that are far ahead in event time, and resumes the rest.
// It returns how soon it must be called again.
func (r *reader) pace(now time.Time) time.Duration {
	if r.MaxDelay == nil {
		return usualPace
	}
	again, slowest := usualPace, r.slowest(now)
	for _, p := range r.partitions {
		switch ahead := p.lead.exceeds(slowest); {
		case p.isDone():
			continue
		case ahead && !p.lead.paused:
			r.client.PauseFetchPartitions(p.set())
			r.c.Counter("pauses").Add(1)
			p.lead.paused = true
		case !ahead && p.lead.paused:
			r.client.ResumeFetchPartitions(p.set())
			p.lead.paused = false
		}
		if p.lead.paused {
			again = min(again, quickPace)
		}
	}
	return again
}

// slowest returns the event time of the slowest partition that is getting anywhere.
func (r *reader) slowest(now time.Time) int64 {
	if watermark := r.c.Watermark(); watermark != r.pacer.watermark {
		r.pacer = pacer{watermark, now}
	}
	var slowest int64 = tuple.AfterTime
	if now.Sub(r.pacer.moved) < stallTimeout && r.pacer.watermark != tuple.AfterTime {
		slowest = r.pacer.watermark + r.MaxDelay.Microseconds()
	}
	for _, p := range r.partitions {
		if p.lag() > 0 {
			slowest = min(slowest, p.split.Greatest())
		}
	}
	return slowest
}

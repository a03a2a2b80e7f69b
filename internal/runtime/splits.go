package runtime

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// followClockTick is how often event time is moved on while it follows the wall clock.
const followClockTick = 100 * time.Millisecond

// splitSet is the splits of one source, shared by its partitions. It numbers their
// chunks, and works out the source's watermark.
type splitSet struct {
	mu     sync.Mutex
	rules  operator.Source
	splits []*split
	byName map[string]*split
	live   state.Timers // the splits that hold the watermark, by their greatest time
	idle   map[*split]bool

	// apart says that other partitions have sets of their own, so that this one is idle as
	// soon as it has nothing live, once it has asked for anything.
	apart, asked bool

	resumedAt int64 // the watermark that was restored, which the clock may have moved

	lastChunk uint64
	open      []*chunk // claimed and not yet ended, in order

	listening listeningClock
	heard     time.Duration // when any split last spoke
	nextCheck time.Duration // no split falls idle before it
}

type split struct {
	name     string
	id       int32
	position []byte
	greatest int64
	finished bool
	known    bool // a live instance has asked for it
	heard    time.Duration
	last     *chunk
}

// listeningClock runs only while a source could emit, so that one that is suspended
// or short of room is never taken for idle.
type listeningClock struct {
	elapsed time.Duration
	since   time.Time
	stalled int // partitions
}

func (c *listeningClock) now() time.Duration {
	if c.stalled > 0 {
		return c.elapsed
	}
	return c.elapsed + time.Since(c.since)
}

func newSplitSet(rules operator.Source, partitions int) *splitSet {
	return &splitSet{
		rules: rules, byName: map[string]*split{}, idle: map[*split]bool{},
		listening: listeningClock{stalled: partitions}, resumedAt: tuple.BeforeTime,
	}
}

// stall counts a partition that stops listening, or with -1 one that starts again.
func (s *splitSet) stall(change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listening = listeningClock{s.listening.now(), time.Now(), s.listening.stalled + change}
}

// renew prepares for new instances, which say again which splits there are.
func (s *splitSet) renew(rules operator.Source, reset bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rules, s.live, s.nextCheck = rules, state.Timers{}, 0
	clear(s.idle)
	for _, each := range s.splits {
		each.known = false
	}
	if reset {
		s.splits, s.byName = nil, map[string]*split{}
	}
}

func (s *splitSet) get(name string) *split {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := s.find(name)
	if !found.known {
		found.known, s.asked = true, true
		s.hear(found)
	}
	return found
}

func (s *splitSet) find(name string) *split {
	found := s.byName[name]
	if found == nil {
		found = &split{name: name, id: int32(len(s.splits)), greatest: tuple.BeforeTime}
		s.splits, s.byName[name] = append(s.splits, found), found
	}
	return found
}

// hear notes that a split spoke. The lock is held.
func (s *splitSet) hear(speaker *split) {
	if s.rules.IdleTimeout > 0 {
		s.heard = s.listening.now()
		speaker.heard = s.heard
	}
	delete(s.idle, speaker)
	if !speaker.finished {
		s.live.Set(speaker.id, speaker.greatest)
	}
}

func (s *splitSet) finish(done *split) {
	s.mu.Lock()
	defer s.mu.Unlock()
	done.finished = true
	s.live.Cancel(done.id)
	delete(s.idle, done)
}

func (s *splitSet) setIdle(silent *split) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !silent.finished {
		s.live.Cancel(silent.id)
		s.idle[silent] = true
	}
}

// forget drops a split. The last one takes its id, so that ids stay dense.
func (s *splitSet) forget(gone *split) {
	s.mu.Lock()
	defer s.mu.Unlock()
	gone.finished = true // a chunk of it may still be open
	s.live.Cancel(gone.id)
	delete(s.idle, gone)
	delete(s.byName, gone.name)
	last := s.splits[len(s.splits)-1]
	if _, live := s.live.Get(last.id); live {
		s.live.Cancel(last.id)
		s.live.Set(gone.id, last.greatest)
	}
	last.id, s.splits[gone.id] = gone.id, last
	s.splits = slices.Delete(s.splits, len(s.splits)-1, len(s.splits))
}

func (s *splitSet) claim(of *split, position []byte) *chunk {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastChunk++
	c := &chunk{split: of, number: s.lastChunk, previous: of.last, greatest: of.greatest}
	c.timed, c.ended = make(chan struct{}), make(chan struct{})
	of.position, of.last, s.open = append(of.position[:0], position...), c, append(s.open, c)
	s.hear(of)
	return c
}

// end takes in a chunk's greatest time, once its rows have been sent.
func (s *splitSet) end(c *chunk) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = slices.DeleteFunc(s.open, func(open *chunk) bool { return open == c })
	close(c.ended)
	c.split.greatest = max(c.split.greatest, c.greatest)
	s.hear(c.split)
}

// openBefore returns the chunks before the given number that have not ended.
func (s *splitSet) openBefore(number uint64) []*chunk {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.open), func(c *chunk) bool { return c.number >= number })
}

// watermark returns a watermark for any partition that holds no chunk, and how soon
// it may change by itself; 0 is never.
func (s *splitSet) watermark() (watermark int64, idle bool, again time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rules.MaxDelay == nil {
		return tuple.BeforeTime, false, 0
	}
	var now time.Duration
	if s.rules.IdleTimeout > 0 {
		now = s.listening.now()
		again = s.retireSilent(now)
	}
	_, greatest, anyLive := s.live.Earliest()
	if !anyLive {
		// With every split idle, time is that of the furthest, whichever fell silent first.
		greatest, idle = tuple.BeforeTime, s.rules.IdleTimeout > 0 && now-s.heard >= s.rules.IdleTimeout
		for each := range s.idle {
			greatest = max(greatest, each.greatest)
		}
	}
	followsClock := idle && s.rules.FollowClock
	if idle = idle || s.apart && s.asked && !anyLive; greatest == tuple.BeforeTime {
		return greatest, idle, again
	}
	if followsClock {
		greatest = max(greatest, s.resumedAt+s.rules.MaxDelay.Microseconds())
		greatest, again = greatest+(now-s.heard).Truncate(followClockTick).Microseconds(), followClockTick
	}
	return greatest - s.rules.MaxDelay.Microseconds(), idle, again
}

// retireSilent leaves out the splits that have been silent for the timeout, and
// returns the time until another may have been.
func (s *splitSet) retireSilent(now time.Duration) time.Duration {
	timeout := s.rules.IdleTimeout
	if now < s.nextCheck {
		return s.nextCheck - now
	}
	s.nextCheck = now + timeout
	if now-s.heard < timeout {
		s.nextCheck = s.heard + timeout
	}
	for _, each := range s.splits {
		if _, live := s.live.Get(each.id); !live {
			continue
		}
		if now-each.heard >= timeout {
			s.live.Cancel(each.id)
			s.idle[each] = true
		} else {
			s.nextCheck = min(s.nextCheck, each.heard+timeout)
		}
	}
	return s.nextCheck - now
}

// slowest returns the split that holds the watermark back, if there is one.
func (s *splitSet) slowest() (name string, greatest int64, among int, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id, greatest, ok := s.live.Earliest()
	if !ok {
		return "", 0, 0, false
	}
	return s.splits[id].name, greatest, len(s.splits), true
}

func (s *splitSet) save() []checkpoint.Split {
	s.mu.Lock()
	defer s.mu.Unlock()
	saved := make([]checkpoint.Split, len(s.splits))
	for i, each := range s.splits {
		saved[i] = checkpoint.Split{Name: each.name, Position: slices.Clone(each.position), Greatest: each.greatest, Finished: each.finished}
	}
	return saved
}

func (s *splitSet) load(saved []checkpoint.Split, watermark int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.resumedAt = watermark
	for _, each := range saved {
		found := s.find(each.Name)
		found.position, found.greatest = slices.Clone(each.Position), each.Greatest
		found.finished = each.Finished && !isOwnName(each.Name) // every partition starts again
	}
}

// names returns every split's name, those that were saved too.
func (s *splitSet) names() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.byName))
}

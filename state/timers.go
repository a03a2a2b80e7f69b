package state

// Timers holds at most one event-time timer for each id of a [Keys] table. The
// zero Timers is ready to use.
type Timers struct {
	heap   []timer
	places []int32 // by id: one more than the timer's place in heap, or 0
}

type timer struct {
	at int64
	id int32
}

// Set starts id's timer, or moves it.
func (t *Timers) Set(id int32, at int64) {
	for int(id) >= len(t.places) {
		t.places = append(t.places, 0)
	}
	if t.places[id] == 0 {
		t.heap = append(t.heap, timer{})
		t.places[id] = int32(len(t.heap))
	}
	t.settle(int(t.places[id])-1, timer{at, id})
}

// Get returns when id's timer is due, if it has one.
func (t *Timers) Get(id int32) (at int64, ok bool) {
	if int(id) >= len(t.places) || t.places[id] == 0 {
		return 0, false
	}
	return t.heap[t.places[id]-1].at, true
}

// Cancel removes id's timer, if it has one.
func (t *Timers) Cancel(id int32) {
	if _, ok := t.Get(id); !ok {
		return
	}
	place, last := int(t.places[id])-1, t.heap[len(t.heap)-1]
	t.places[id], t.heap = 0, t.heap[:len(t.heap)-1]
	if place < len(t.heap) {
		t.settle(place, last)
	}
}

// Earliest returns the timer that is due first, if there is one.
func (t *Timers) Earliest() (id int32, at int64, ok bool) {
	if len(t.heap) == 0 {
		return 0, 0, false
	}
	return t.heap[0].id, t.heap[0].at, true
}

// Pop removes the earliest timer, if the watermark has reached it.
func (t *Timers) Pop(watermark int64) (id int32, at int64, ok bool) {
	if id, at, ok = t.Earliest(); !ok || at > watermark {
		return 0, 0, false
	}
	t.Cancel(id)
	return id, at, true
}

// Size returns the bytes that the timers take.
func (t *Timers) Size() int { return 16*cap(t.heap) + 4*cap(t.places) }

// settle moves the vacant place up or down the heap to where entry belongs.
func (t *Timers) settle(place int, entry timer) {
	for place > 0 && t.heap[(place-1)/2].at > entry.at {
		t.put(place, t.heap[(place-1)/2])
		place = (place - 1) / 2
	}
	for child := 2*place + 1; child < len(t.heap); child = 2*place + 1 {
		if child+1 < len(t.heap) && t.heap[child+1].at < t.heap[child].at {
			child++
		}
		if t.heap[child].at >= entry.at {
			break
		}
		t.put(place, t.heap[child])
		place = child
	}
	t.put(place, entry)
}

func (t *Timers) put(place int, entry timer) {
	t.heap[place], t.places[entry.id] = entry, int32(place+1)
}

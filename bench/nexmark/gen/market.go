package main

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

const (
	// Each block of events is one person, then the auctions, then bids.
	blockEvents   = 50
	blockAuctions = 3

	eventsPerMilli = 10
	firstID        = 1000
	firstCategory  = 10
	categories     = 5
	hotStride      = 100  // the hot id is the newest, rounded down to a multiple of this
	openAuctions   = 100  // how far behind the newest auction a bid may go
	activePeople   = 1000 // how many of the newest people sell and bid
	idLead         = 10   // how far an id may run ahead of its person or auction
	coldChannels   = 10_000

	// The extra column pads events to these sizes, on average.
	personBytes  = 200
	auctionBytes = 500
	bidBytes     = 100
)

var (
	start       = time.Date(2026, time.January, 5, 9, 30, 0, 0, time.UTC)
	states      = strings.Split("AZ,CA,ID,OR,WA,WY", ",")
	cities      = strings.Split("Tucson,Fresno,Oakland,Boise,Nampa,Eugene,Salem,Spokane,Tacoma,Laramie", ",")
	firstNames  = strings.Split("Ada,Boris,Carmen,Dev,Elif,Femi,Greta,Hiro,Ines,Jonas,Kavya", ",")
	lastNames   = strings.Split("Adler,Brandt,Costa,Dubois,Eze,Fischer,Garcia,Haddad,Ito", ",")
	hotChannels = []string{"Google", "Facebook", "Baidu", "Apple"}
)

// A market makes up events, one line of CSV at a time.
type market struct {
	random    *rand.Rand
	hot, cold []string // the channel and url fields of a bid
	line      []byte

	now                   time.Time
	lastPerson, lastOffer int // the newest person and auction, counted from 0
}

func newMarket(seed uint64) *market {
	m := &market{random: rand.New(rand.NewPCG(seed, 0)), lastPerson: -1, lastOffer: -1} //nolint:gosec // Data must be repeatable.
	for _, name := range hotChannels {
		m.hot = append(m.hot, name+","+m.url())
	}
	for n := range coldChannels {
		url := m.url()
		if m.random.IntN(10) > 0 {
			url += "&channel_id=" + strconv.Itoa(int(m.random.Int32()))
		}
		m.cold = append(m.cold, fmt.Sprintf("channel-%d,%s", n, url))
	}
	return m
}

func (m *market) write(events int, people, auctions, bids io.Writer) error {
	for n := range events {
		m.now = start.Add(time.Duration(n/eventsPerMilli) * time.Millisecond)
		m.line = m.line[:0]
		to := bids
		switch place := n % blockEvents; {
		case place == 0:
			to = people
			m.person()
		case place <= blockAuctions:
			to = auctions
			m.auction()
		default:
			m.bid()
		}
		m.line[len(m.line)-1] = '\n'
		if _, err := to.Write(m.line); err != nil {
			return err
		}
	}
	return nil
}

func (m *market) person() {
	m.lastPerson++
	m.number(firstID + m.lastPerson)
	from := len(m.line)
	m.text(m.pick(firstNames) + " " + m.pick(lastNames))
	m.text(m.word(7) + "@" + m.word(5) + ".com")
	digits := func() int { return m.random.IntN(10_000) }
	m.text(fmt.Sprintf("%04d %04d %04d %04d", digits(), digits(), digits(), digits()))
	m.text(m.pick(cities))
	m.text(m.pick(states))
	size := 8 + len(m.line) - from
	m.time(m.now)
	m.extra(personBytes - size)
}

func (m *market) auction() {
	m.lastOffer++
	item, description, initial := m.word(19), m.word(99), m.price()
	const turnoverMillis = openAuctions * blockEvents / blockAuctions / eventsPerMilli
	lasts := time.Duration(1+m.random.IntN(2*turnoverMillis)) * time.Millisecond
	m.number(firstID + m.lastOffer)
	m.text(item)
	m.text(description)
	m.number(initial)
	m.number(initial + m.price())
	m.time(m.now)
	m.time(m.now.Add(lasts))
	m.number(m.someone(0))
	m.number(firstCategory + m.random.IntN(categories))
	m.extra(auctionBytes - 6*8 - len(item) - len(description))
}

func (m *market) bid() {
	auction := m.lastOffer / hotStride * hotStride
	if m.random.IntN(2) == 0 {
		auction = m.recent(m.lastOffer, openAuctions+1)
	}
	channels := m.hot
	if m.random.IntN(2) == 0 {
		channels = m.cold
	}
	m.number(firstID + auction)
	m.number(m.someone(1))
	m.number(m.price())
	m.text(m.pick(channels))
	m.time(m.now)
	m.extra(bidBytes - 4*8)
}

// someone returns a person's id: three times in four, that of the hot person plus offset.
func (m *market) someone(offset int) int {
	if m.random.IntN(4) > 0 {
		return firstID + m.lastPerson/hotStride*hotStride + offset
	}
	return firstID + m.recent(m.lastPerson, activePeople)
}

// recent picks among the count numbers up to newest and the few after it.
func (m *market) recent(newest, count int) int {
	oldest := max(0, newest-count+1)
	return oldest + m.random.IntN(newest+idLead-oldest+1)
}

func (m *market) price() int { return int(math.Round(100 * math.Pow(10, 6*m.random.Float64()))) }

func (m *market) pick(from []string) string { return from[m.random.IntN(len(from))] }

func (m *market) url() string {
	return "https://www.nexmark.com/" + m.word(5) + "/" + m.word(5) + "/" + m.word(5) + "/item.htm?query=1"
}

// word returns from three to most letters.
func (m *market) word(most int) string { return string(m.letters(nil, 3+m.random.IntN(most-2))) }

func (m *market) letters(to []byte, count int) []byte {
	const perDraw = 12 // 26^12 is well under 2^64
	for count > 0 {
		draw := m.random.Uint64()
		for range min(count, perDraw) {
			to = append(to, 'a'+byte(draw%26))
			draw /= 26
		}
		count -= perDraw
	}
	return to
}

// extra adds size letters, give or take a fifth.
func (m *market) extra(size int) {
	spread := size / 5
	m.line = append(m.letters(m.line, size-spread+m.random.IntN(2*spread+1)), ',')
}

func (m *market) text(s string) { m.line = append(append(m.line, s...), ',') }

func (m *market) number(n int) { m.line = append(strconv.AppendInt(m.line, int64(n), 10), ',') }

func (m *market) time(t time.Time) {
	m.line = append(t.AppendFormat(m.line, "2006-01-02 15:04:05.000"), ',')
}

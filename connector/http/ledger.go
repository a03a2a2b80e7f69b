package http

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/weirstream/weir/state"
)

// digest stands for some bytes in state, at a fixed size and without giving them away.
type digest struct{ High, Low int64 }

func digestOf(parts ...[]byte) digest {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(part)
	}
	sum := hash.Sum(nil)
	return digest{int64(binary.BigEndian.Uint64(sum)), int64(binary.BigEndian.Uint64(sum[8:]))}
}

// receipt is what is remembered of a request that had an Idempotency-Key.
type receipt struct {
	Key, Content digest
	Records      tally
}

// ledger is the latest receipts. They are saved with their rows, so a restore forgets
// exactly the keys whose rows it lost.
type ledger struct {
	saved *state.List[receipt] // the oldest first
	byKey map[digest]receipt
	limit int
}

func newLedger(saved *state.List[receipt], limit int) *ledger {
	l := &ledger{saved: saved, byKey: map[digest]receipt{}, limit: limit}
	saved.Items = saved.Items[max(len(saved.Items)-limit, 0):]
	for _, r := range saved.Items {
		l.byKey[r.Key] = r
	}
	return l
}

func (l *ledger) add(r receipt) {
	if len(l.saved.Items) == l.limit {
		delete(l.byKey, l.saved.Items[0].Key)
		l.saved.Items = l.saved.Items[1:]
	}
	l.saved.Items, l.byKey[r.Key] = append(l.saved.Items, r), r
}

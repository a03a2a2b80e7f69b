package expr

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/agnivade/levenshtein"

	"github.com/weirstream/weir/tuple"
)

func similarityFunctions() []function {
	two := takes(aString, aString)
	return []function{
		define("levenshtein editdist3", "How many characters must be added, dropped or changed.", two.gives(tuple.Int, ofShortTexts(func(r *row) error {
			return r.putInt(int64(levenshtein.ComputeDistance(r.string(0), r.string(1))))
		}))),
		define("hamming mismatches", "At how many places the bytes differ. The lengths must be equal.", two.gives(tuple.Int, hamming)),
		define("jaccard", "The share of the different bytes in either that are in both.", two.gives(tuple.Float, jaccard)),
		define("jaro_similarity", "The Jaro similarity of the bytes, from 0 to 1.", two.gives(tuple.Float, ofShortTexts(func(r *row) error {
			return r.putFloat(r.jaro())
		}))),
		define("jaro_winkler_similarity", "The same, with more weight on a common start.", two.gives(tuple.Float, ofShortTexts(jaroWinkler))),
	}
}

// ofShortTexts guards a function whose time grows with the product of two lengths.
func ofShortTexts(run rowFunc) rowFunc {
	return func(r *row) error {
		if max(runeCount(r.string(0)), runeCount(r.string(1))) > MaxEditLength {
			return fmt.Errorf("a text is longer than the limit of %d characters", MaxEditLength)
		}
		return run(r)
	}
}

var errEmptyText = errors.New("a text is empty")

func hamming(r *row) error {
	a, b := r.bytes(0), r.bytes(1)
	if len(a) != len(b) {
		return fmt.Errorf("the texts have %d and %d bytes", len(a), len(b))
	} else if len(a) == 0 {
		return errEmptyText
	}
	var differences uint64
	for i, c := range a {
		differences += bit(c != b[i])
	}
	return r.putInt(int64(differences))
}

func jaccard(r *row) error {
	var sets [2][256 / 64]uint64
	for k := range sets {
		if len(r.bytes(k)) == 0 {
			return errEmptyText
		}
		for _, c := range r.bytes(k) {
			sets[k][c/64] |= 1 << (c % 64)
		}
	}
	both, either := 0, 0
	for i, word := range sets[0] {
		both, either = both+bits.OnesCount64(word&sets[1][i]), either+bits.OnesCount64(word|sets[1][i])
	}
	return r.putFloat(float64(both) / float64(either))
}

// jaro pairs each byte of the first argument with the first equal one of the second that is near and free.
func (r *row) jaro() float64 {
	a, b := r.bytes(0), r.bytes(1)
	clear(resize(&r.scratch, len(b)))
	near := max(0, max(len(a), len(b))/2-1)
	for i, c := range a {
		for k := max(0, i-near); k < min(len(b), i+near+1); k++ {
			if b[k] == c && r.scratch[k] == 0 {
				r.scratch[k] = 1
				r.scratch = append(r.scratch, c)
				break
			}
		}
	}
	taken, paired := r.scratch[:len(b)], r.scratch[len(b):]
	matches, misplaced := float64(len(paired)), 0
	if matches == 0 {
		return 0
	}
	for k, c := range b {
		if taken[k] != 0 {
			misplaced, paired = misplaced+int(bit(c != paired[0])), paired[1:]
		}
	}
	return (matches/float64(len(a)) + matches/float64(len(b)) + (matches-float64(misplaced/2))/matches) / 3
}

func jaroWinkler(r *row) error {
	const threshold, longestPrefix, weight = 0.7, 4, 0.1
	a, b, similarity, prefix := r.bytes(0), r.bytes(1), r.jaro(), 0
	for similarity > threshold && prefix < min(len(a), len(b), longestPrefix) && a[prefix] == b[prefix] {
		prefix++
	}
	return r.putFloat(similarity + float64(prefix)*weight*(1-similarity))
}

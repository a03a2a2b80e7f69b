package ddsketch

import (
	"errors"
	"slices"

	"github.com/DataDog/sketches-go/ddsketch/encoding"
)

var errMalformed = errors.New("it is malformed")

// Append appends the bytes of a sketch that holds a value.
func (s *Sketch) Append(dst []byte) []byte {
	keys := s.bins.sortedKeys()
	var total float64
	for _, count := range s.bins.counts {
		total += count
	}
	encoding.EncodeFlag(&dst, encoding.FlagCount)
	encoding.EncodeVarfloat64(&dst, total)
	encoding.EncodeFlag(&dst, encoding.FlagMin)
	encoding.EncodeFloat64LE(&dst, s.least)
	encoding.EncodeFlag(&dst, encoding.FlagMax)
	encoding.EncodeFloat64LE(&dst, s.most)

	at, hasZero := slices.BinarySearch(keys, 0)
	negatives, positives := keys[:at], keys[at:]
	if hasZero {
		encoding.EncodeFlag(&dst, encoding.FlagZeroCountVarFloat)
		encoding.EncodeVarfloat64(&dst, s.bins.count(0))
		positives = positives[1:]
	}
	s.appendBins(&dst, encoding.FlagTypePositiveStore, positives)
	s.appendBins(&dst, encoding.FlagTypeNegativeStore, negatives)
	return dst
}

func (s *Sketch) appendBins(dst *[]byte, side encoding.FlagType, keys []key) {
	if len(keys) == 0 {
		return
	}
	encoding.EncodeFlag(dst, encoding.NewFlag(side, encoding.BinEncodingIndexDeltasAndCounts))
	encoding.EncodeUvarint64(dst, uint64(len(keys)))
	var last int64
	for _, k := range keys {
		encoding.EncodeVarint64(dst, k.index()-last)
		encoding.EncodeVarfloat64(dst, s.bins.count(k))
		last = k.index()
	}
}

// reader is the bytes that are left, and the first error in those that were read.
type reader struct {
	rest []byte
	err  error
}

func next[T any](r *reader, decode func(*[]byte) (T, error)) T {
	value, err := decode(&r.rest)
	r.require(err == nil)
	return value
}

func (r *reader) require(holds bool) {
	if !holds {
		r.err = errMalformed
	}
}

func (r *reader) count() float64 {
	count := next(r, encoding.DecodeVarfloat64)
	r.require(count >= 0)
	return count
}

// Merge adds the values of an encoded sketch, which must hold one.
func (s *Sketch) Merge(encoded []byte) error {
	r := &reader{rest: encoded}
	for len(r.rest) > 0 && r.err == nil {
		switch flag := next(r, encoding.DecodeFlag); {
		case flag.Type() == encoding.FlagTypePositiveStore:
			s.mergeBins(r, flag.SubFlag(), 1)
		case flag.Type() == encoding.FlagTypeNegativeStore:
			s.mergeBins(r, flag.SubFlag(), -1)
		case flag == encoding.FlagZeroCountVarFloat:
			s.bins.add(0, r.count())
		case flag == encoding.FlagMin, flag == encoding.FlagMax:
			s.widen(next(r, encoding.DecodeFloat64LE))
		case flag == encoding.FlagCount: // the bins have it
			r.count()
		case flag == encoding.FlagSum:
			next(r, encoding.DecodeFloat64LE)
		default:
			r.require(false)
		}
	}
	r.require(s.bins.used > 0 && s.least <= s.most)
	return r.err
}

// mergeBins reads a block in any of the format's three layouts.
func (s *Sketch) mergeBins(r *reader, layout encoding.SubFlag, sign key) {
	evenlySpaced, counted := layout == encoding.BinEncodingContiguousCounts, layout != encoding.BinEncodingIndexDeltas
	r.require(evenlySpaced || !counted || layout == encoding.BinEncodingIndexDeltasAndCounts)
	bins := next(r, encoding.DecodeUvarint64)
	var index, step int64
	if evenlySpaced {
		index, step = next(r, encoding.DecodeVarint64), next(r, encoding.DecodeVarint64)
		index -= step
	}
	for ; bins > 0 && r.err == nil; bins-- {
		if !evenlySpaced {
			step = next(r, encoding.DecodeVarint64)
		}
		count := 1.0
		if index += step; counted {
			count = r.count()
		}
		if r.require(-indexBias < index && index < indexBias); r.err == nil {
			s.bins.add(sign*key(indexBias+index), count)
		}
	}
}

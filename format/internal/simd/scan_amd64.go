//go:build !purego

package simd

import "golang.org/x/sys/cpu"

const (
	avx2 level = portable + 1 + iota
	avx512
)

var best = func() level {
	switch x := cpu.X86; {
	case !x.HasAVX2 || !x.HasBMI1 || !x.HasPOPCNT || !x.HasPCLMULQDQ:
		return portable
	case x.HasAVX512BW && x.HasAVX512VBMI2:
		return avx512
	default:
		return avx2
	}
}()

// scan is [scanPortable].
func (l level) scan(bounds []int32, text []byte, after int32, delimiter byte, t *tally) {
	switch l {
	case avx512:
		scanAVX512(bounds, text, after, delimiter, t)
	case avx2:
		scanAVX2(bounds, text, after, delimiter, t)
	default:
		scanPortable(bounds, text, after, delimiter, t)
	}
}

//go:noescape
func scanAVX2(bounds []int32, text []byte, after int32, delimiter byte, t *tally)

//go:noescape
func scanAVX512(bounds []int32, text []byte, after int32, delimiter byte, t *tally)

//go:build !amd64 || purego

package simd

const best = portable

func (level) scan(bounds []int32, text []byte, after int32, delimiter byte, t *tally) {
	scanPortable(bounds, text, after, delimiter, t)
}

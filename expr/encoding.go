package expr

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

var errNotUTF8 = errors.New("the bytes are not valid UTF-8")

func encodingFunctions() []function {
	ofBytes := func(run rowFunc) []form {
		return []form{takes(aString).gives(tuple.String, run), takes(someBytes).gives(tuple.String, run)}
	}
	return []function{
		define("md5", "The MD5 digest, in hexadecimal.", ofBytes(func(r *row) error {
			sum := md5.Sum(r.bytes(0))
			return r.putData(hex.AppendEncode(r.out.Data, sum[:]))
		})...),
		define("sha1", "The SHA-1 digest, in hexadecimal.", ofBytes(func(r *row) error {
			sum := sha1.Sum(r.bytes(0))
			return r.putData(hex.AppendEncode(r.out.Data, sum[:]))
		})...),
		define("sha256", "The SHA-256 digest, in hexadecimal.", ofBytes(func(r *row) error {
			sum := sha256.Sum256(r.bytes(0))
			return r.putData(hex.AppendEncode(r.out.Data, sum[:]))
		})...),
		define("hash", "A fast hash that is never negative and the same in every run; it is not DuckDB's.",
			takes(anyValue).more(anyValue).runs(tuple.Int, seesNulls, hashing)),
		define("hex to_hex", "In hexadecimal.", append(ofBytes(bytesToHex), takes(anInt).gives(tuple.String, intToHex))...),
		define("bin to_binary", "In binary.", takes(anInt).gives(tuple.String, func(r *row) error { return r.putDigits(2, 0) })),
		define("to_base", "In a base from 2 to 36, with zeros in front up to a length of at most 64.",
			takes(anInt, anInt.named("base")).maybe(anInt.named("length")).gives(tuple.String, toBase)),
		define("format_bytes", "A number of bytes, as in 1.5 KiB.", takes(anInt).gives(tuple.String, formatBytes)),
		define("unhex from_hex", "The bytes that hexadecimal text stands for.", takes(aString).gives(tuple.Bytes, decoding(hex.AppendDecode))),
		define("base64 to_base64", "In base64.", ofBytes(func(r *row) error {
			return r.putData(base64.StdEncoding.AppendEncode(r.out.Data, r.bytes(0)))
		})...),
		define("from_base64", "The bytes that base64 text stands for.",
			takes(aString).gives(tuple.Bytes, decoding(base64.StdEncoding.AppendDecode))),
		define("encode", "The text's UTF-8 bytes.", takes(aString).gives(tuple.Bytes, func(r *row) error { return r.putString(r.string(0)) })),
		define("decode", "The text that UTF-8 bytes stand for.",
			takes(someBytes).gives(tuple.String, func(r *row) error { return r.putIfUTF8(r.string(0)) })),
		define("url_encode", "With %XX for what a URL reserves.", takes(aString).gives(tuple.String, func(r *row) error {
			return r.putString(strings.ReplaceAll(url.QueryEscape(r.string(0)), "+", "%20"))
		})),
		define("url_decode", "With each %XX decoded. Any other % stays.", takes(aString).gives(tuple.String, urlDecode)),
	}
}

func (r *row) putIfUTF8(s string) error {
	if !utf8.ValidString(s) {
		return errNotUTF8
	}
	return r.putString(s)
}

func decoding(decode func(dst, source []byte) ([]byte, error)) rowFunc {
	return func(r *row) error {
		data, err := decode(r.out.Data, r.bytes(0))
		if err != nil {
			return err
		}
		return r.putData(data)
	}
}

func urlDecode(r *row) error {
	data := r.out.Data
	for rest := r.bytes(0); len(rest) > 0; rest = rest[1:] {
		var decoded [1]byte
		if decoded[0] = rest[0]; rest[0] == '%' && len(rest) > 2 {
			if _, err := hex.Decode(decoded[:], rest[1:3]); err == nil {
				rest = rest[2:]
			}
		}
		data = append(data, decoded[0])
	}
	if !utf8.Valid(data[len(r.out.Data):]) {
		return errNotUTF8
	}
	return r.putData(data)
}

// hashing hashes the JSON of its arguments, in which only a negative zero differs from its equal.
func hashing() kernel {
	each := eachRow(func(r *row) error {
		r.scratch = r.scratch[:0]
		for _, arg := range r.args {
			r.scratch = append(text.AppendJSON(r.scratch, arg, r.i), ',')
		}
		return r.putInt(int64(xxh3.Hash(r.scratch) >> 1))
	})()
	return func(c *call) {
		for i, arg := range c.args {
			c.args[i] = withPlainZeros(arg)
		}
		each(c)
	}
}

// withPlainZeros returns v, or a copy without its negative zeros.
func withPlainZeros(v *tuple.Vector) *tuple.Vector {
	isNegativeZero := func(x float64) bool { return math.Float64bits(x) == signBit }
	if len(v.Children) == 0 && !slices.ContainsFunc(v.Floats, isNegativeZero) {
		return v
	}
	plain := *v
	plain.Floats, plain.Children = slices.Clone(v.Floats), slices.Clone(v.Children)
	for i, x := range plain.Floats {
		if isNegativeZero(x) {
			plain.Floats[i] = 0
		}
	}
	for i, child := range plain.Children {
		plain.Children[i] = withPlainZeros(child)
	}
	return &plain
}

func bytesToHex(r *row) error {
	data := r.out.Data
	for _, c := range r.bytes(0) {
		data = append(data, upperHexDigits[c>>4], upperHexDigits[c&15])
	}
	return r.putData(data)
}

func intToHex(r *row) error { return r.putDigits(16, 0) }

func toBase(r *row) error {
	base, length := r.int(1), r.intOr(2, 0)
	if r.int(0) < 0 || base < 2 || base > 36 || length < 0 || length > 64 {
		return errors.New("it needs a number that is not negative, a base from 2 to 36, and a length from 0 to 64")
	}
	return r.putDigits(int(base), int(length))
}

// putDigits spells the bits of the first argument in upper case, with at least so many digits.
func (r *row) putDigits(base, length int) error {
	r.scratch = strconv.AppendUint(r.scratch[:0], uint64(r.int(0)), base)
	for i, c := range r.scratch {
		if c >= 'a' {
			r.scratch[i] = c - 'a' + 'A'
		}
	}
	return r.putData(append(appendRepeated(r.out.Data, "0", int64(length-len(r.scratch))), r.scratch...))
}

// formatBytes cuts the size to one place after the point.
func formatBytes(r *row) error {
	data, size, rest, unit := r.out.Data, uint64(r.int(0)), uint64(0), 0
	if r.int(0) < 0 {
		data, size = append(data, '-'), -size
	}
	const prefixes = " KMGTP"
	for ; size >= 1024 && unit < len(prefixes)-1; unit++ {
		size, rest = size/1024, size%1024
	}
	if data = strconv.AppendUint(data, size, 10); unit > 0 {
		return r.putData(append(data, '.', '0'+byte(rest*10/1024), ' ', prefixes[unit], 'i', 'B'))
	}
	return r.putData(appendSeparator(append(data, " byte"...), size != 1, "s"))
}

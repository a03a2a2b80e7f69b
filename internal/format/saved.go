package format

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Saved is a format with how its streams were saved. A [Chunker] undoes that.
type Saved struct {
	Format
	// Encoding is that of a stream with no byte-order mark; nil means UTF-8.
	Encoding encoding.Encoding
	// Skip is the number of lines before the format's text starts.
	Skip int
}

// EncodingNamed returns the [Saved.Encoding] with this name in the WHATWG Encoding Standard.
func EncodingNamed(name string) (encoding.Encoding, error) {
	named, err := htmlindex.Get(name)
	if err != nil || named == encoding.Replacement {
		return nil, fmt.Errorf("%q is not a known encoding; some are utf-8, utf-16le, windows-1252, shift_jis and gbk", name)
	}
	if named == unicode.UTF8 {
		return nil, nil
	}
	return named, nil
}

// Text returns r as UTF-8, going by its byte-order mark or else by the encoding.
func Text(r io.Reader, e encoding.Encoding) io.Reader {
	if e == nil {
		e = encoding.Nop
	}
	return transform.NewReader(r, transform.Chain(unicode.BOMOverride(e.NewDecoder()), keepInvalid{}))
}

// keepInvalid turns the U+FFFD that a decoder gives for invalid text into invalid
// UTF-8, so that its record is rejected and not silently changed.
type keepInvalid struct{ transform.NopResetter }

func (keepInvalid) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	n := len(src)
	if n > len(dst) {
		n, err = len(dst), transform.ErrShortDst
		for n > 0 && n > len(dst)-utf8.UTFMax && !utf8.RuneStart(src[n]) {
			n--
		}
	}
	copy(dst, bytes.ReplaceAll(src[:n], []byte("\ufffd"), []byte("\xff\xff\xff")))
	return n, n, err
}

// lineFeeds reads a stream with LF in place of each CR and CRLF.
type lineFeeds struct {
	reader  io.Reader
	afterCR bool
}

func (l *lineFeeds) Read(p []byte) (int, error) {
	n, err := l.reader.Read(p)
	text := p[:0]
	for _, c := range p[:n] {
		if c == '\r' {
			text = append(text, '\n')
		} else if c != '\n' || !l.afterCR {
			text = append(text, c)
		}
		l.afterCR = c == '\r'
	}
	return len(text), err
}

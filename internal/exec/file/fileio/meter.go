package fileio

import "io"

// Meter counts the bytes that are read through it.
type Meter struct {
	Reader io.Reader
	Offset int64
	Ended  bool
	failed bool
}

func (m *Meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.Offset += int64(n)
	m.Ended = err == io.EOF // a wrapped EOF is a stream cut short
	m.failed = err != nil && !m.Ended
	return n, err
}

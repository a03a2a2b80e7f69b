package checkpoint

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/zeebo/xxh3"

	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/storage"
)

// Version is the version of the format that is written.
const Version = 2

// The folders of a store.
const (
	logFolder  = "log/"
	dataFolder = "data/"
	keptFolder = "kept/"
	callFolder = "calls/"
)

var (
	// ErrUnavailable marks a failure of the store itself, which may pass.
	ErrUnavailable = lsm.ErrUnavailable
	// ErrFenced says that another run has taken the state over.
	ErrFenced = errors.New("another run has taken the state over")
	// ErrInUse says that another run holds the state.
	ErrInUse = errors.New("the state is in use")
	// ErrFinished says that the pipeline has run to its end.
	ErrFinished = errors.New("the pipeline has finished already")

	errDamaged = lsm.ErrDamaged
)

func unavailable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

func damaged(store storage.Store, name, how string) error {
	return fmt.Errorf("%s/%s %w: %s", store, name, errDamaged, how)
}

func checksum(data []byte) string {
	sum := xxh3.Hash128(data).Bytes()
	return hex.EncodeToString(sum[:])
}

// heading is the first line of every file.
func heading(rest string) []byte { return fmt.Appendf(nil, "weir %d %s\n", Version, rest) }

// encodeDocument returns the file that holds value as JSON.
func encodeDocument(value any) ([]byte, error) {
	body, err := json.Marshal(value)
	return append(heading(checksum(body)), body...), err
}

// read tells a file that is missing, which is damage, from a store that does not answer.
func read(ctx context.Context, store storage.Store, name string, offset, length int64) ([]byte, error) {
	data, err := store.Read(ctx, name, offset, length)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, damaged(store, name, "it is missing")
	}
	return data, unavailable(err)
}

func readDocument(ctx context.Context, store storage.Store, name string, value any) error {
	_, err := readVersioned(ctx, store, name, value)
	return err
}

func readVersioned(ctx context.Context, store storage.Store, name string, value any) (version int, err error) {
	data, err := read(ctx, store, name, 0, -1)
	if err != nil {
		return 0, err
	}
	first, body, _ := bytes.Cut(data, []byte("\n"))
	var sum string
	_, err = fmt.Sscanf(string(first), "weir %d %s", &version, &sum)
	switch {
	case err == nil && version > Version:
		return 0, fmt.Errorf("%s/%s has format %d, and needs a later version of weir", store, name, version)
	case err != nil || version < 1 || sum != checksum(body):
		return 0, damaged(store, name, "its checksum does not match")
	}
	if err := json.Unmarshal(body, value); err != nil {
		return 0, damaged(store, name, err.Error())
	}
	return version, nil
}

package file

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/weirstream/weir/internal/exec/file/fileio"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/background"
	"github.com/weirstream/weir/ops/file/output"
	"github.com/weirstream/weir/tuple"
)

// streamBacklog is how many bytes may wait for a slow reader before the pipeline does.
const streamBacklog = 1 << 20

// streaming returns a writer whose records can be read as soon as they are written, and
// whose writes may block. Those of a log's epoch are written at once, unless they are too many.
func streaming(c operator.Context, isLog bool, open func() (background.Consumer[byte], error)) (operator.Instance, error) {
	drain, err := background.OpenDrain(c, open)
	write := func(_ context.Context, _ int, b *tuple.Batch) error {
		err := drain.Ready()
		if err == nil {
			drain.Put(output.Text(b))
		}
		return err
	}
	if !isLog {
		return operator.Instance{Batch: write, Flush: drain.Flush, Finish: drain.Finish}, err
	}
	var epoch []byte
	pass := func() {
		drain.Put(epoch)
		epoch = epoch[:0]
	}
	gather := func(_ context.Context, _ int, b *tuple.Batch) error {
		if err := drain.Ready(); err != nil {
			return err
		}
		if epoch = append(epoch, output.Text(b)...); len(epoch) > streamBacklog {
			pass()
		}
		return nil
	}
	flush := func(ctx context.Context) error { // which comes before the end of each epoch
		if len(epoch) > 0 {
			pass()
		}
		return drain.Flush(ctx)
	}
	return operator.Instance{Batch: gather, Flush: flush, Finish: drain.Finish}, err
}

// stream writes records straight through. It is opened at the first write, because
// opening a named pipe waits for its reader.
type stream struct {
	name   string
	header []byte
	open   func() (io.WriteCloser, error)

	file io.WriteCloser
	text fileio.Compressor
}

func (s *stream) consumer() background.Consumer[byte] {
	return background.Consumer[byte]{
		Limit: streamBacklog,
		Take:  func(_ context.Context, records []byte) error { return writeError(s.name, s.write(records)) },
		Close: func(finished bool) error { return writeError(s.name, s.close(finished)) },
	}
}

func (s *stream) begin() error {
	if s.text != nil {
		return nil
	}
	file, err := s.open()
	if err != nil {
		return err
	}
	text, err := fileio.Compress(s.name, file)
	if err == nil && len(s.header) > 0 {
		_, err = text.Write(s.header)
	}
	if err != nil {
		return cmp.Or(err, file.Close())
	}
	s.file, s.text = file, text
	return nil
}

func (s *stream) write(records []byte) error {
	if err := s.begin(); err != nil {
		return err
	}
	if _, err := s.text.Write(records); err != nil {
		return err
	}
	return s.text.Flush()
}

func (s *stream) close(finished bool) error {
	if s.text == nil && !finished {
		return nil
	}
	if err := s.begin(); err != nil {
		return err
	}
	return cmp.Or(s.text.Close(), s.file.Close())
}

// writeError names the stream in err, or says that its reader has gone.
func writeError(name string, err error) error {
	if errors.Is(err, io.ErrClosedPipe) || isBrokenPipe(err) {
		return operator.ErrNoReader
	}
	return fileio.Named(name, err)
}

package aggregate

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

var errTimeRange = errors.New("the event time is outside the years 1 to 9999")

// lateError says that a row's windows may have closed.
type lateError struct{ at, watermark int64 }

func (e lateError) Error() string {
	return fmt.Sprintf("its event time %s is behind the watermark %s",
		text.AppendTimestamp(nil, e.at), text.AppendTimestamp(nil, min(e.watermark, tuple.MaxTimestamp)))
}

// sieve takes failed rows out of batches, and rejects them.
type sieve struct {
	emitter   operator.Emitter
	failed    expr.Failures
	survivors []int32
	kept      *tuple.Batch
}

// checkTimes fails the rows that no window can take any more, and returns the span of the others.
func (s *sieve) checkTimes(times []int64, watermark int64) span {
	all := spanOf(times)
	if s.failed.Len() == 0 && all.first >= max(watermark, tuple.MinTimestamp) && all.last <= tuple.MaxTimestamp {
		return all
	}
	all = emptySpan
	for row, t := range times {
		switch {
		case t < tuple.MinTimestamp || t > tuple.MaxTimestamp:
			s.failed.Add(row, errTimeRange)
		case t < watermark:
			s.failed.Add(row, lateError{t, watermark})
		case !s.failed.Has(row):
			all = all.join(span{t, t})
		}
	}
	return all
}

// sift rejects the failed rows as shown has them, and returns the others of b.
func (s *sieve) sift(b, shown *tuple.Batch) (*tuple.Batch, error) {
	if s.failed.Len() == 0 {
		return b, nil
	}
	defer s.failed.Reset()
	for row, cause := range s.failed.All() {
		reason := operator.Failed
		if _, late := cause.(lateError); late {
			reason = operator.Late
		}
		if err := s.emitter.RejectRow(shown.Row(row), reason, cause); err != nil {
			return nil, err
		}
	}
	if s.kept == nil || s.kept.Schema != b.Schema {
		s.kept = b.Empty()
	}
	s.survivors = s.failed.Survivors(b.Len, s.survivors)
	s.kept.Reset()
	s.kept.AppendRows(b, s.survivors)
	return s.kept, nil
}

package tuple

import "time"

// Row is a cursor at one row of a batch. It is valid as long as the batch is.
type Row struct {
	Batch *Batch
	Index int
}

// EventTime returns the row's event time, or the zero time on a stream that has none.
func (r Row) EventTime() time.Time {
	if len(r.Batch.Times) == 0 {
		return time.Time{}
	}
	return time.UnixMicro(r.Batch.Times[r.Index]).UTC()
}

// Weight returns how many times the row is inserted or, if negative, deleted.
func (r Row) Weight() int64 {
	if len(r.Batch.Weights) == 0 {
		return 1
	}
	return r.Batch.Weights[r.Index]
}

// Record returns the source record that the row stems from, or zero.
func (r Row) Record() RecordID {
	if len(r.Batch.Records) != r.Batch.Len || r.Batch.Len == 0 {
		return 0
	}
	return r.Batch.Records[r.Index]
}

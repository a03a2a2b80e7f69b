package metrics

import (
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/operator"
)

type (
	op         = weir.OperatorStatus
	checkpoint = weir.CheckpointStatus
)

var families = []family{
	newFamily("phase", "1 for the phase that the pipeline is in.", []string{"phase"}, func(s snapshot, emit emit) {
		for _, phase := range []weir.Phase{weir.Running, weir.StandingBy, weir.Restarting, weir.Stopping, weir.Ended} {
			emit(oneIf(phase == s.phase), string(phase))
		}
	}),
	ofPipeline("rows_read_total", "Rows that sources took in, good or bad.", func(s snapshot) int64 { return s.Read }),
	ofPipeline("rows_written_total", "Rows that sinks took.", func(s snapshot) int64 { return s.Taken() }),
	ofPipeline("rows_rejected_total", "Rows that went to the rejects file.", func(s snapshot) int64 { return s.Rejected }),
	ofPipeline("rows_dropped_total", "Rows discarded by on_error or on_suspend.", func(s snapshot) int64 { return s.Dropped }),
	newFamily("progress_ratio", "The share of finite input that has been read.", nil, func(s snapshot, emit emit) {
		if s.Progress >= 0 {
			emit(s.Progress)
		}
	}),

	ofOperators("info", "The operator's type.", []string{"type"}, func(o op, emit emit) { emit(1, o.Type) }),
	ofOperators("state", "1 for the lifecycle state that the operator is in.", []string{"state"}, func(o op, emit emit) {
		for _, state := range []operator.State{operator.NotYetStarted, operator.Started, operator.Suspended, operator.ShutDown} {
			emit(oneIf(state == o.State && !o.Finished), string(state))
		}
		emit(oneIf(o.Finished), "finished")
	}),
	ofEachOperator("partitions", "How many partitions the operator runs in.", func(o op) int { return o.Partitions }),
	ofEachOperator("rows_in_total", "Rows that the operator took.", func(o op) int64 { return o.RowsIn }),
	ofEachOperator("rows_out_total", "Rows that the operator emitted.", func(o op) int64 { return o.RowsOut }),
	ofEachOperator("rows_rejected_total", "Rows that the operator rejected.", func(o op) int64 { return o.Rejected }),
	ofEachOperator("rows_dropped_total", "Rows discarded by its on_error or on_suspend.", func(o op) int64 { return o.Dropped }),
	ofEachOperator("busy_ratio", "The share of its partitions' time in its own code, of late.", func(o op) float64 { return o.Busy }),
	ofEachOperator("blocked", "1 if the operator has no room downstream.", func(o op) float64 { return oneIf(o.Blocked) }),
	ofEachOperator("queued_rows", "Rows that wait in front of the operator.", func(o op) int64 { return o.QueuedRows }),
	ofEachOperator("queued_bytes", "The size of the rows that wait in front of the operator.", func(o op) int64 { return o.QueuedBytes }),
	ofEachOperator("state_bytes", "The memory that its engine-owned state takes.", func(o op) int64 { return o.StateBytes }),
	ofEachOperator("state_disk_bytes", "The size of its state on disk.", func(o op) int64 { return o.StateDiskBytes }),
	ofEachOperator("state_lookups_total", "Keys that it has asked its state for.", func(o op) int64 { return o.StateLookups }),
	ofEachOperator("state_misses_total", "Those of them that were not in memory, and were sought on disk.", func(o op) int64 { return o.StateMisses }),
	ofOperators("watermark_timestamp_seconds", "The event time before which it expects no more rows.", nil, func(o op, emit emit) {
		if o.Watermark != nil {
			emit(unixSeconds(*o.Watermark))
		}
	}),
	ofOperators("custom_total", "The operator's own counters.", []string{"name"}, func(o op, emit emit) { emitEach(o.Counters, emit) }),
	ofOperators("custom_value", "The operator's own gauges.", []string{"name"}, func(o op, emit emit) { emitEach(o.Gauges, emit) }),

	ofCheckpoints("restarts_total", "Restarts after transient failures.", func(c checkpoint) (float64, bool) {
		return float64(c.Restarts), true
	}),
	ofCheckpoints("checkpoint_number", "The number of the latest checkpoint, or 0.", func(c checkpoint) (float64, bool) {
		return float64(c.Number), true
	}),
	ofCheckpoints("checkpoint_blocked", "1 if an operator holds the next checkpoint up.", func(c checkpoint) (float64, bool) {
		return oneIf(c.Waiting != ""), true
	}),
	ofCheckpoints("checkpoint_timestamp_seconds", "When the state was last known to be safe.", func(c checkpoint) (float64, bool) {
		return unixSeconds(c.At), !c.At.IsZero()
	}),
	ofCheckpoints("checkpoint_duration_seconds", "How long the latest checkpoint took.", func(c checkpoint) (float64, bool) {
		return c.Took.Seconds(), !c.At.IsZero()
	}),
	ofCheckpoints("checkpoint_written_bytes", "What was new in the latest checkpoint.", func(c checkpoint) (float64, bool) {
		return float64(c.Written), !c.At.IsZero()
	}),
}

func ofPipeline(name, help string, value func(snapshot) int64) family {
	return newFamily(name, help, nil, func(s snapshot, emit emit) { emit(float64(value(s))) })
}

// ofOperators puts the operator's name before the labels that read gives.
func ofOperators(name, help string, labels []string, read func(op, emit)) family {
	return newFamily("operator_"+name, help, append([]string{"operator"}, labels...), func(s snapshot, emit emit) {
		for _, o := range s.Operators {
			read(o, func(value float64, labels ...string) { emit(value, append([]string{o.Name}, labels...)...) })
		}
	})
}

func ofEachOperator[N int | int64 | float64](name, help string, value func(op) N) family {
	return ofOperators(name, help, nil, func(o op, emit emit) { emit(float64(value(o))) })
}

// ofCheckpoints has no sample in a run that keeps none, or while the value is not known.
func ofCheckpoints(name, help string, read func(checkpoint) (value float64, known bool)) family {
	return newFamily(name, help, nil, func(s snapshot, emit emit) {
		if s.Checkpoint == nil {
			return
		}
		if value, known := read(*s.Checkpoint); known {
			emit(value)
		}
	})
}

func emitEach(numbers map[string]int64, emit emit) {
	for name, value := range numbers {
		emit(float64(value), name)
	}
}

func unixSeconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

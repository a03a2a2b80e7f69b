package flink

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"path"
	"strconv"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/rejects"
)

const (
	pollInterval = 100 * time.Millisecond
	// newsInterval is how often failures and rejects are asked for, and the state of a job that has run that long.
	newsInterval = 5 * time.Second
	// silenceTimeout outlasts the failover of a JobManager.
	silenceTimeout = 2 * time.Minute
	// stopTimeout is how long a savepoint is tried for. A job that lacks slots, or keeps restarting, can take none.
	stopTimeout = 20 * time.Second
)

// Job is a pipeline on a cluster. It goes on running if this program ends.
type Job struct {
	// From is the savepoint or checkpoint that it was started from, if any.
	From string
	// WasRunning says that nothing was submitted, since the pipeline's last job had not been seen to end.
	WasRunning bool
	// MissingSlots is how many more it needs than were free. Some clusters grow by themselves.
	MissingSlots int

	cluster             *cluster
	name                string
	rejects, savepoints string
	record              jobRecord
	recordFile          string // "" if it is not resumed
	stoppedAt           string // the last snapshot, once that is known
	lastFailure         int64
	rejectsFetched      string
	firstReject         string
}

// ID is Flink's id of the job.
func (j *Job) ID() string { return j.record.Job }

// Page is the job's address in Flink's web interface.
func (j *Job) Page() string { return j.cluster.base.Redacted() + "/#/job/running/" + j.ID() }

// HasEnded reports whether its end has been seen, so that [Job.Wait] only has the outcome to fetch.
func (j *Job) HasEnded() bool { return j.record.Ended }

// Outcome is how a job ended.
type Outcome struct {
	// Status has the totals of rows, over all the jobs that this one resumes, and no operators.
	weir.Status
	// Savepoint is where the job was stopped, or "" if it ran to its end.
	Savepoint string
}

// Wait follows the job to its end, and brings its rejects back. Closing stop has it stopped
// with a savepoint; or cancelled, if it can take none, or is a finite job that would not be resumed.
func (j *Job) Wait(ctx context.Context, stop <-chan struct{}, logger *slog.Logger) (Outcome, error) {
	began := time.Now()
	heard, asked := began, began
	var refused time.Time // when a stop first was
	for {
		state, err := j.cluster.state(ctx, j.ID())
		switch {
		case err == nil && hasEnded(state):
			outcome, err := j.outcome(ctx, state)
			outcome.Elapsed = time.Since(began)
			return outcome, err
		case err == nil && time.Since(asked) >= newsInterval:
			j.passOnNews(ctx, logger)
			heard, asked = time.Now(), time.Now()
		case err != nil && (ctx.Err() != nil || time.Since(heard) > silenceTimeout):
			return Outcome{}, fmt.Errorf("job %s may still be running: %w", j.ID(), err)
		}
		select {
		case <-time.After(min(max(pollInterval, time.Since(began)/100), newsInterval)):
		case <-ctx.Done():
		case <-stop:
			if err := j.stop(ctx, j.recordFile == "" || !refused.IsZero() && time.Since(refused) > stopTimeout); err == nil {
				stop = nil
			} else if time.Sleep(time.Second); refused.IsZero() {
				refused = time.Now()
				if state, _ := j.cluster.state(ctx, j.ID()); !hasEnded(state) {
					logger.Warn("the job cannot be stopped just now; it is cancelled if that lasts", "error", err)
				}
			}
		}
	}
}

// passOnNews leaves its errors to the next look at the state.
func (j *Job) passOnNews(ctx context.Context, logger *slog.Logger) {
	if cause, at, _ := j.cluster.latestFailure(ctx, j.ID()); at > j.lastFailure {
		j.lastFailure = at
		logger.Warn("Flink has restarted the job from its last checkpoint", "error", cause)
	}
	_, _ = j.status(ctx)
}

func (j *Job) stop(ctx context.Context, cancels bool) error {
	if cancels {
		return j.cluster.call(ctx, http.MethodPatch, "jobs/"+j.ID(), nil, new(struct{}))
	}
	var trigger struct {
		ID string `json:"request-id"`
	}
	err := j.cluster.call(ctx, http.MethodPost, "jobs/"+j.ID()+"/stop", map[string]string{"targetDirectory": j.savepoints}, &trigger)
	for ; err == nil; time.Sleep(pollInterval) {
		var answer struct {
			Status    struct{ ID string }
			Operation struct {
				Location string
				Failure  struct {
					Trace string `json:"stack-trace"`
				} `json:"failure-cause"`
			}
		}
		if err = j.cluster.call(ctx, http.MethodGet, "jobs/"+j.ID()+"/savepoints/"+trigger.ID, nil, &answer); answer.Operation.Failure.Trace != "" {
			return errors.New(causeIn(answer.Operation.Failure.Trace))
		} else if answer.Status.ID == "COMPLETED" {
			j.stoppedAt = answer.Operation.Location
			break
		}
	}
	return err
}

// noteEnd writes down where the next job is to start.
func (j *Job) noteEnd(ctx context.Context) error {
	if err := j.cluster.awaitEnd(ctx, j.ID()); err != nil {
		return err
	}
	values, err := j.cluster.accumulators(ctx, j.ID())
	if j.record.Finished = values[finishedName] != ""; err == nil && !j.record.Finished && j.stoppedAt == "" && j.recordFile != "" {
		if j.stoppedAt, err = j.cluster.lastCommitted(ctx, j.ID()); errors.Is(err, errNotFound) {
			err = nil // a job that never began has no checkpoints
		}
	}
	if err != nil {
		return err
	}
	if j.record.Ended = true; j.stoppedAt != "" && path.Clean(j.stoppedAt) != path.Clean(j.record.Snapshot) {
		j.record.Snapshot, j.record.Rewinds = j.stoppedAt, false
	}
	return j.record.write(j.recordFile)
}

func (j *Job) outcome(ctx context.Context, state string) (outcome Outcome, err error) {
	ended := j.noteEnd(ctx)
	outcome.Status, err = j.status(ctx)
	switch err = cmp.Or(ended, err); {
	case state == "FAILED":
		cause, _, _ := j.cluster.latestFailure(ctx, j.ID())
		return outcome, errors.New(cmp.Or(cause, "the job has failed; see "+j.Page()))
	case err != nil, j.record.Finished:
	case j.recordFile == "":
		return outcome, weir.ErrCutShort
	case state == "CANCELED":
		return outcome, errors.New("the job was cancelled; the same command resumes from its last checkpoint")
	default:
		outcome.Savepoint = j.record.Snapshot
	}
	return outcome, err
}

// status also brings the rejects file up to date.
func (j *Job) status(ctx context.Context) (weir.Status, error) {
	values, err := j.cluster.accumulators(ctx, j.ID())
	total := func(name string) int64 {
		n, _ := strconv.ParseInt(values[name], 10, 64) // 0 until a task has reported
		return n
	}
	if encoded := values[rejectsName]; err == nil && encoded != "" && encoded != j.rejectsFetched {
		var archive []byte
		if archive, err = base64.StdEncoding.DecodeString(encoded); err == nil {
			err = rejects.Unpack(archive, j.rejects)
		}
		if err == nil {
			j.rejectsFetched, j.firstReject = encoded, describeFirst(archive)
		}
	}
	return weir.Status{
		Name: j.name, Read: total(totalRead), Written: total(totalWritten), Rejected: total(totalRejected), Dropped: total(totalDropped),
		RejectsFile: j.rejects, FirstReject: j.firstReject,
	}, err
}

func describeFirst(archive []byte) string {
	var first struct{ Operator, Position, Message string }
	if lines, err := gzip.NewReader(bytes.NewReader(archive)); err != nil || json.NewDecoder(lines).Decode(&first) != nil {
		return ""
	}
	if first.Position != "" {
		first.Operator += ": " + first.Position
	}
	return first.Operator + ": " + first.Message
}

package flink

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/rejects"
)

// jobRecord is what this machine keeps of a pipeline's latest job, so that the same command can go on with it.
type jobRecord struct {
	Origin string `json:"origin"` // the pipeline file, and any --state
	Job    string `json:"job"`
	// Ended says that the rest is known: the snapshot to resume from, or that it ran to its end.
	Ended    bool   `json:"ended"`
	Snapshot string `json:"snapshot"`
	Finished bool   `json:"finished"`
	// Rewinds says that there may be output from after the snapshot.
	Rewinds bool `json:"rewinds"`
	// LaterEdition says that no operator keeps a rule of the first release.
	LaterEdition bool `json:"later_edition"`
}

func jobRecordFile(pipeline string) string { return filepath.Join(".weir", pipeline, "flink.json") }

func readJobRecord(path string) (r jobRecord, err error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if err != nil {
		return r, fmt.Errorf("%s: %w; name a savepoint with --from, or start over with --fresh", path, err)
	}
	return r, nil
}

// write does nothing without a path.
func (r jobRecord) write(path string) error {
	if path == "" {
		return nil
	}
	text, err := json.Marshal(r)
	return cmp.Or(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path+".new", text, 0o600), os.Rename(path+".new", path))
}

// Submit starts the pipeline on the cluster. If it resumes, that is from where its last job
// ended; and if that job is still running, or has finished unseen, it is returned instead, and says so.
func (p *Plan) Submit(ctx context.Context) (*Job, error) {
	physical, err := p.Physical()
	if err != nil {
		return nil, err
	}
	j := &Job{cluster: p.cluster, name: p.Name(), rejects: p.config.Rejects}
	if j.savepoints, err = flinkURL(cmp.Or(p.config.StateFolder, p.settings["execution.checkpointing.savepoint-dir"], p.checkpointFolder())); err != nil {
		return nil, err
	}
	if cmp.Or(p.config.StateFolder, p.checkpointFolder()) == "" {
		return nil, errors.New("the cluster has no execution.checkpointing.dir; name a folder for checkpoints with --state")
	}
	origin, err := filepath.Abs(p.submission.Path)
	if err != nil {
		return nil, err
	}
	if origin += " " + p.config.StateFolder; p.resumes() {
		j.recordFile = jobRecordFile(j.name)
		if j.WasRunning, err = p.findLastJob(ctx, j, origin); err != nil || j.WasRunning {
			return j, err
		}
	}
	next := jobRecord{Origin: origin, LaterEdition: !p.submission.FirstEdition}
	if !p.config.Fresh {
		if next.Snapshot, err = flinkURL(cmp.Or(p.config.From, j.record.Snapshot)); err != nil {
			return nil, err
		}
		next.Rewinds = next.Snapshot != "" && (j.record.Rewinds || !j.record.Ended || j.record.Finished || path.Clean(next.Snapshot) != path.Clean(j.record.Snapshot))
	}
	j.From, p.submission.Rewinds = next.Snapshot, next.Rewinds
	return j, p.start(ctx, physical, j, next)
}

func (p *Plan) checkpointFolder() string {
	return cmp.Or(p.settings["execution.checkpointing.dir"], p.settings["state.checkpoints.dir"])
}

// findLastJob fills in the job's record, and reports whether the job that it names is to be followed.
func (p *Plan) findLastJob(ctx context.Context, j *Job, origin string) (follows bool, err error) {
	restarts := p.config.Fresh || p.config.From != ""
	if j.record, err = readJobRecord(j.recordFile); j.record.Job == "" {
		if restarts {
			err = nil
		}
		return false, err
	}
	running, unseen := false, !j.record.Ended
	if unseen {
		var state string
		if state, err = p.cluster.state(ctx, j.ID()); err == nil && hasEnded(state) {
			err = j.noteEnd(ctx)
		}
		running = err == nil && !hasEnded(state)
	}
	switch forgotten := errors.Is(err, errNotFound); {
	case running && (restarts || j.record.Origin != origin):
		return false, fmt.Errorf("%w: job %s of that name is still running", weir.ErrInUse, j.ID())
	case restarts && (err == nil || forgotten):
		return false, nil
	case forgotten:
		return false, fmt.Errorf("the cluster no longer knows job %s, the last of this pipeline; "+
			"name its latest checkpoint with --from, or start over with --fresh", j.ID())
	case err == nil && j.record.Origin != origin:
		return false, fmt.Errorf("%s belongs to another pipeline or --state (%s); use another name, or start over with --fresh", j.recordFile, j.record.Origin)
	case err == nil && j.record.Finished && !unseen:
		return false, fmt.Errorf("%w, as job %s; --fresh runs it again", weir.ErrFinished, j.ID())
	default:
		return running || j.record.Finished, err // its rejects and counts have yet to come back
	}
}

// start submits the job, and replaces its record with next.
func (p *Plan) start(ctx context.Context, physical *plan.Plan, j *Job, next jobRecord) error {
	jar, err := p.cluster.upload(ctx, func(w io.Writer) error { return p.WriteJar(ctx, w) })
	if err != nil {
		return err
	}
	defer func() { // it only takes room
		_ = p.cluster.call(context.WithoutCancel(ctx), http.MethodDelete, "jars/"+jar, nil, new(struct{}))
	}()
	free, err := p.cluster.freeSlots(ctx)
	if err != nil {
		return err
	}
	for _, stage := range physical.Stages { // they share slots
		j.MissingSlots = max(j.MissingSlots, stage.Partitions-free)
	}
	if j.From == "" || next.Rewinds || slices.Contains(p.config.DropState, plan.RejectsName) {
		err = rejects.SetAside(j.rejects) // the job's own will replace the file
	}
	id, before := make([]byte, 16), j.record
	_, _ = rand.Read(id) // it never fails
	next.Job = hex.EncodeToString(id)
	// The record comes first, so that a job cannot be running without one.
	if j.record, j.stoppedAt = next, ""; err == nil {
		err = j.record.write(j.recordFile)
	}
	if err != nil {
		return err
	}
	err = p.cluster.call(ctx, http.MethodPost, "jars/"+jar+"/run", struct {
		Job       string `json:"jobId"`
		Savepoint string `json:"savepointPath,omitempty"`
		Drops     bool   `json:"allowNonRestoredState"`
	}{j.ID(), j.From, len(p.config.DropState) > 0}, new(struct{}))
	if err == nil || errors.Is(err, ErrUnreachable) {
		return err
	}
	if state, unknown := p.cluster.state(ctx, j.ID()); state == "FAILED" || errors.Is(unknown, errNotFound) {
		return errors.Join(err, before.write(j.recordFile)) // it never began
	}
	return err
}

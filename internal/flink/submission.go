package flink

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/exec/file/fileio"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/operator"
)

// submission is all that a worker needs to build the submitter's plan. Plans hold code, so it
// is their inputs that travel; the fingerprint shows that the result is the same.
type submission struct {
	ID     string
	Folder string // the submitter's working directory
	// UsesFiles says that the pipeline has local paths, so the folder must be on every machine.
	UsesFiles bool

	Path       string
	Params     map[string]string
	Capture    weir.Capture
	Remembered map[string]map[string]string

	Parallelism, BatchSize int
	Memory                 int64
	Fresh                  bool
	DropState              []string
	// Rewinds says that the job starts from a savepoint that is not known to be the latest.
	Rewinds bool
	// FirstEdition says that its state goes back to the first release.
	FirstEdition bool

	Fingerprint [sha256.Size]byte
}

// check loads and checks the pipeline, as the submitter or as a worker.
func (s *submission) check(registry operator.Registry, cluster weir.Cluster) (*weir.Plan, error) {
	pipeline, err := weir.LoadCaptured(s.Path, registry, s.Params, &s.Capture)
	if err != nil {
		return nil, err
	}
	if cluster.Role == operator.Submitter && !s.Fresh {
		last, _ := readJobRecord(jobRecordFile(pipeline.Name())) // Submit reports the error
		s.FirstEdition = last.Job != "" && !last.LaterEdition
	}
	cluster.Remembered, cluster.FirstEdition = s.Remembered, s.FirstEdition
	return pipeline.Check(weir.Config{Parallelism: s.Parallelism, BatchSize: s.BatchSize, Cluster: &cluster})
}

// seal notes what the submitter's check has found.
func (s *submission) seal(physical *plan.Plan) (err error) {
	s.Capture.Sealed, s.Fingerprint, s.Remembered = true, fingerprint(physical), physical.Remembered()
	for _, op := range physical.Operators {
		s.Remembered[op.Key()] = op.Steps[0].Plan.Remember
	}
	s.FirstEdition = slices.ContainsFunc(physical.Operators, func(op *plan.Operator) bool { return op.FirstEdition })
	isLocal := func(path string) bool { return !fileio.IsURL(path) }
	s.UsesFiles = slices.ContainsFunc(physical.Steps(), func(step *plan.Step) bool {
		return step.Plan.Watches != nil || slices.ContainsFunc(slices.Concat(step.Plan.ReadsFiles, step.Plan.WritesFiles), isLocal)
	})
	s.Folder, err = os.Getwd()
	return err
}

// fingerprint covers all that the tasks of one job must agree on.
func fingerprint(physical *plan.Plan) (sum [sha256.Size]byte) {
	hash := sha256.New()
	for _, step := range physical.Steps() {
		_, _ = fmt.Fprintln(hash, step.Name(), step.Stage.ID(), step.Stage.Partitions)
		for _, edge := range step.Edges() {
			_, _ = fmt.Fprintln(hash, edge.From.Step.Name(), edge.From.Name, edge.Exchange, edge.Merge, edge.To.Schema, edge.To.Used, edge.To.Needs.Keys)
		}
	}
	hash.Sum(sum[:0])
	return sum
}

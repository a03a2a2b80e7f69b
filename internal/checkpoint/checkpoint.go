// Package checkpoint stores the state of a pipeline, and decides who may.
//
// A store holds a numbered log of small records, and the checkpoints that they name.
// Writing the next record is a conditional create, so one step both renews the writer's
// lease and publishes a checkpoint, and a writer that was overtaken can do neither.
package checkpoint

import (
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// Checkpoint is a whole pipeline at one cut.
type Checkpoint struct {
	// Number rises with each checkpoint of a store's history.
	Number uint64
	// Origin identifies the pipeline that took it.
	Origin    string
	Operators []Operator
}

// Operator is what is saved of one operator.
type Operator struct {
	Name, Type string
	// Remembered is what its typecheck found out, and is to find the same next time.
	Remembered map[string]string
	// Input says what a source's positions are positions in.
	Input  string
	Splits []Split
	Steps  []Step
}

// Split is how far one split of a source has been read.
type Split struct {
	Name     string
	Position []byte
	Greatest int64
	Finished bool
}

// Step is what is saved of one phase of an operator.
type Step struct {
	State []state.Spec
	// Columns names, for each input, the columns that were not pruned.
	Columns    [][]string
	Partitions []Partition
}

// Partition is what is saved of one partition of a step.
type Partition struct {
	Watermark int64
	Closed    []bool // by input: it has had its final mark
	Finished  bool
	Counts    Counts
	Blocks    []*Block
}

// Counts is the rows that a partition has seen, over all runs.
type Counts struct{ In, Out, Rejected, Discarded, Dropped int64 }

// Block is one saved batch of one piece of state. A block that is published again is
// not written again.
type Block struct {
	State string // the name of its state.Spec
	// Rows is nil once the block has been published, and in a checkpoint that was only
	// peeked at. Its columns may be pruned.
	Rows *tuple.Batch `json:"-"`
	// Pruned says that some of them are.
	Pruned bool `json:",omitempty"`
	// Stored is where it is, once it has been published.
	Stored Extent
}

// Extent is where a block's bytes are.
type Extent struct {
	File           string
	Offset, Length int64
	Checksum       string
}

// eachBlock calls visit with every block, and the step that it belongs to.
func (c *Checkpoint) eachBlock(visit func(step Step, block *Block) error) error {
	for _, op := range c.Operators {
		for _, step := range op.Steps {
			for _, partition := range step.Partitions {
				for _, block := range partition.Blocks {
					if err := visit(step, block); err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}

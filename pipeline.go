// Package weir embeds the Weir stream processing engine in a Go program.
//
// Build a [Pipeline] with [New] or read one with [Load], and [Pipeline.Run] it. To
// look at it first or steer it while it runs, take the steps one by one:
// [Pipeline.Check] gives a [Plan], and [Plan.Start] a [Job].
//
// The built-in operators are in package ops, and package operator is for writing your own.
package weir

import (
	"context"
	"io/fs"
	"os"

	"github.com/weirstream/weir/internal/pipefile"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/operator"
)

// Pipeline is a graph of operators. Mistakes in it are reported by the check, all at once.
type Pipeline struct {
	graph plan.Graph
	file  *pipefile.File // that it was loaded from, or nil
	path  string

	// Resources is where operators find their resource files: by default the folder
	// of the pipeline's file, or the working directory.
	Resources fs.FS
}

// New returns an empty pipeline.
func New(name string) *Pipeline {
	return &Pipeline{graph: plan.Graph{Name: name}, Resources: os.DirFS(".")}
}

// Load reads a pipeline file that uses the registry's operators. Params override
// the defaults of its parameters.
func Load(path string, registry operator.Registry, params map[string]string) (*Pipeline, error) {
	file, err := pipefile.Load(path, registry, params)
	if err != nil {
		return nil, err
	}
	return &Pipeline{graph: file.Graph, file: file, path: path, Resources: os.DirFS(file.Dir)}, nil
}

// Name returns the pipeline's name.
func (p *Pipeline) Name() string { return p.graph.Name }

// Add adds an operator, and returns its first output. Give it the streams that feed
// it, and any [Options].
func (p *Pipeline) Add(name string, op operator.Operator, wiring ...Wiring) Stream {
	node := plan.Node{Name: name, Operator: op}
	for _, each := range wiring {
		each.apply(&node)
	}
	p.graph.Nodes = append(p.graph.Nodes, node)
	return Stream(name)
}

// Run checks the pipeline and runs it to its end. Rejected rows are no error; the
// status counts them.
func (p *Pipeline) Run(ctx context.Context, config Config) (Status, error) {
	checked, err := p.Check(config)
	if err != nil {
		return Status{}, err
	}
	job, err := checked.Start(ctx)
	if err != nil {
		return Status{}, err
	}
	err = job.Wait()
	return job.Status(), err
}

// Wiring is what [Pipeline.Add] takes besides the operator: a [Stream], the result
// of [Stream.Into], or [Options].
type Wiring interface{ apply(*plan.Node) }

// Stream names an output, as NAME or NAME.PORT. As [Wiring] it feeds the first input.
type Stream string

// Port returns another output of the same operator.
func (s Stream) Port(name string) Stream { return s + "." + Stream(name) }

// Into feeds the named input.
func (s Stream) Into(input string) Wiring { return link{Input: input, Stream: string(s)} }

func (s Stream) apply(node *plan.Node) { s.Into("").apply(node) }

type link plan.Link

func (l link) apply(node *plan.Node) { node.From = append(node.From, plan.Link(l)) }

// Options are the settings that every operator has: OnError, Start, OnSuspend,
// StateChangeTimeout and Tags.
type Options plan.Options

func (o Options) apply(node *plan.Node) { node.Options = plan.Options(o) }

// ErrorPolicy gives the action for each reason to reject a row: Decode, Error and Late.
type ErrorPolicy = plan.ErrorPolicy

// The actions of an [ErrorPolicy].
const (
	Reject = plan.Reject
	Fail   = plan.Fail
	Drop   = plan.Drop
)

// StartManual is the [Options].Start that has an operator wait until it is resumed.
const StartManual = plan.StartManual

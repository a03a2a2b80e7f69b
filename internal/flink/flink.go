// Package flink runs a pipeline on an Apache Flink cluster. Flink schedules, shuffles, takes
// checkpoints and fails over. Each of its subtasks runs this very program as a child process,
// which runs one of Weir's tasks, with the same operators as on one machine.
//
// [Check] gives a [Plan], and [Plan.Submit] a [Job]. The program must call [Work] when it is
// started with [WorkerCommand], as package cli does.
package flink

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/rejects"
	"github.com/weirstream/weir/operator"
)

// Config says how a pipeline is run. Each zero value is the default.
type Config struct {
	// Of these a cluster takes the sizes, the checkpoint interval and how to start. Parallelism
	// is by default the cluster's parallelism.default, or without a cluster 1. Memory limits each
	// worker process, Rejects is a file on this machine, and From is the path of a savepoint.
	weir.Config

	// Address is the JobManager's REST endpoint, as HOST:PORT or a URL. A jar needs none.
	Address string
	// WorkerBinary is this program, built for the TaskManagers; by default the running one.
	WorkerBinary string
	// StateFolder holds checkpoints and savepoints, as a path or one of Flink's URLs; by
	// default the cluster's. A finite pipeline is resumed only if it is set.
	StateFolder string
	// Capture, if set, has files that are not to be read from this machine.
	Capture *weir.Capture
}

// Plan is a pipeline that has passed the check for a cluster.
type Plan struct {
	*weir.Plan
	config     Config
	submission submission
	cluster    *cluster          // nil without an address
	settings   map[string]string // the cluster's
}

// Check loads and checks a pipeline file. It refuses what cannot work on a cluster.
func Check(ctx context.Context, path string, registry operator.Registry, params map[string]string, config Config) (p *Plan, err error) {
	if config.Fresh && config.From != "" || config.CheckpointInterval < 0 {
		return nil, errors.New("a run starts with --fresh or with --from, and its checkpoint interval cannot be negative")
	}
	p = &Plan{config: config}
	var unreachable error // a pipeline's own mistakes come first
	if config.Address != "" {
		if p.cluster, err = newCluster(config.Address); err != nil {
			return nil, err
		}
		p.settings, unreachable = p.cluster.settings(ctx)
	}
	usual, _ := strconv.Atoi(p.settings["parallelism.default"])
	p.submission = submission{
		ID: strings.ToLower(rand.Text()[:12]), Path: path, Params: params, Capture: *cmp.Or(config.Capture, new(weir.Capture)),
		Parallelism: cmp.Or(config.Parallelism, usual, 1), BatchSize: config.BatchSize, Memory: config.Memory,
		Fresh: config.Fresh, DropState: config.DropState,
	}
	if p.Plan, err = p.submission.check(registry, weir.Cluster{Role: operator.Submitter, Rejects: rejects.Archive{}}); err != nil {
		return nil, err
	}
	if _, err := os.Stat(config.WorkerBinary); err != nil && config.WorkerBinary != "" {
		return nil, fmt.Errorf("the worker binary: %w", err)
	}
	p.config.Rejects = cmp.Or(config.Rejects, p.Config().Rejects)
	return p, unreachable
}

// flinkURL makes a path absolute, as Flink wants it.
func flinkURL(location string) (string, error) {
	if location == "" || strings.Contains(location, ":/") {
		return location, nil
	}
	path, err := filepath.Abs(location)
	return "file://" + filepath.ToSlash(path), err
}

// options returns the settings of Flink on which the bridge depends, and those that the user gave.
func (p *Plan) options() (options map[string]string, err error) {
	interval := fmt.Sprintf("%d ms", max(10, cmp.Or(p.config.CheckpointInterval, p.Config().CheckpointInterval).Milliseconds()))
	options = map[string]string{
		"execution.runtime-mode":                                           "STREAMING",
		"execution.buffer-timeout.interval":                                "5 ms",
		"execution.checkpointing.interval":                                 interval,
		"execution.checkpointing.min-pause":                                "10 ms",
		"execution.checkpointing.timeout":                                  "24 h", // a barrier waits behind a slow operator, and would again after a restart
		"execution.checkpointing.mode":                                     "EXACTLY_ONCE",
		"execution.checkpointing.unaligned.enabled":                        "false",
		"execution.checkpointing.max-concurrent-checkpoints":               "1",
		"execution.checkpointing.checkpoints-after-tasks-finish":           "false",
		"execution.checkpointing.externalized-checkpoint-retention":        "NO_EXTERNALIZED_CHECKPOINTS",
		"pipeline.object-reuse":                                            "true",
		"state.backend.type":                                               "hashmap",
		"state.changelog.enabled":                                          "false",
		"restart-strategy.type":                                            "exponential-delay",
		"restart-strategy.exponential-delay.attempts-before-reset-backoff": "10",
		"restart-strategy.exponential-delay.reset-backoff-threshold":       "2 min",
	}
	if p.resumes() {
		options["execution.checkpointing.externalized-checkpoint-retention"] = "RETAIN_ON_CANCELLATION"
	}
	if p.config.StateFolder != "" {
		options["execution.checkpointing.dir"], err = flinkURL(p.config.StateFolder)
	}
	return options, err
}

// resumes reports whether the same command goes on from where the last job ended. The plan must have been composed.
func (p *Plan) resumes() bool { return p.Endless() || p.config.StateFolder != "" }

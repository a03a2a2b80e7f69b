package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/admin"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/operator"
)

// targetFormOf reads the form of a command's first argument from its usage line.
func targetFormOf(command *cobra.Command) (targetForm, bool) {
	words := strings.Fields(command.Use)
	for _, form := range []targetForm{pipelineOnly, pipelineOrOperator, operatorOnly, streamOnly} {
		if len(words) > 1 && (words[1] == string(form) || words[1] == "["+string(form)+"]") {
			return form, true
		}
	}
	return "", false
}

func (a *app) completeTarget(form targetForm) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) (words []string, _ cobra.ShellCompDirective) {
		pipeline, part, divided := strings.Cut(typed, "/")
		switch {
		case len(args) > 0 || divided && form == pipelineOnly:
			return nil, noFiles
		case !divided:
			return completePipeline(command.Context(), form, typed)
		}
		for _, op := range operatorsOf(command.Context(), pipeline) {
			names := []string{op.Name}
			if form == streamOnly {
				names = a.streamsOf(op, strings.HasPrefix(part, op.Name))
			}
			for _, name := range names {
				words = append(words, cobra.CompletionWithDesc(pipeline+"/"+name, op.Type))
			}
		}
		return startingWith(typed, words), noFiles
	}
}

// completePipeline offers each run by its name, or by its process id if the name is shared.
func completePipeline(ctx context.Context, form targetForm, typed string) (words []string, _ cobra.ShellCompDirective) {
	suffix, directive := "/", unfinished
	switch form {
	case pipelineOnly:
		suffix, directive = "", noFiles
	case pipelineOrOperator:
		suffix = ""
	}
	runs, _ := admin.List(ctx)
	runs = slices.DeleteFunc(runs, func(run admin.Run) bool { return run.Status == nil })
	for _, run := range runs {
		id := strconv.Itoa(run.PID)
		isRival := func(other admin.Run) bool {
			return other.PID != run.PID && other.Name == run.Name && !admin.IsStandby(*other.Status)
		}
		if slices.ContainsFunc(runs, isRival) {
			words = append(words, cobra.CompletionWithDesc(id+suffix, run.Name))
		} else {
			words = append(words, cobra.CompletionWithDesc(run.Name+suffix, "process "+id))
		}
	}
	return startingWith(typed, words), directive
}

func operatorsOf(ctx context.Context, pipeline string) []weir.OperatorStatus {
	client, err := admin.Find(ctx, pipeline)
	if err != nil {
		return nil
	}
	run, _ := askStatus(ctx, client)
	return run.Operators
}

// streamsOf names an operator's first output, and the other ports only once they are asked for.
func (a *app) streamsOf(op weir.OperatorStatus, withPorts bool) (streams []string) {
	prototype, err := a.registry.Lookup(op.Type)
	if err != nil { // a composite, or a type of another binary
		return []string{op.Name}
	}
	definition := operator.DefinitionOf(prototype)
	if len(definition.Outputs) > 0 {
		streams = append(streams, op.Name)
	}
	if !withPorts && len(streams) > 0 {
		return streams
	}
	for _, port := range plan.OutputNames(definition)[len(streams):] {
		streams = append(streams, op.Name+"."+port)
	}
	return streams
}

func (a *app) completeRunningSetting(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if target, err := operatorOnly.parse(command, args); err == nil {
		for _, op := range operatorsOf(command.Context(), target.pipeline) {
			if op.Name == target.part {
				return a.completeSetting(op.Type, typed)
			}
		}
	}
	return nil, noFiles
}

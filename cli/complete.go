package cli

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/pipefile"
	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/storage"
)

const (
	noFiles = cobra.ShellCompDirectiveNoFileComp
	// unfinished is for a word that the user goes on with, such as NAME=.
	unfinished = noFiles | cobra.ShellCompDirectiveNoSpace
)

// addCompletions tells shells what may follow each command and flag. Where something cannot
// be found out, they are offered nothing: an error would land in the middle of the user's line.
func (a *app) addCompletions(root *cobra.Command) {
	folders := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	arguments := map[string]cobra.CompletionFunc{
		"init": folders, "operators": a.completeType, "version": cobra.NoFileCompletions, "json-schema": cobra.NoFileCompletions,
	}
	// By flag, or by command and flag. Any other takes a file if its usage says FILE.
	values := map[string]cobra.CompletionFunc{
		"param":          a.completeParam,
		"drop-state":     a.completeOperatorInFile,
		"from":           a.completeKept,
		"state":          folders,
		"checkout":       folders,
		"explain format": cobra.FixedCompletions(slices.Sorted(maps.Keys(explainFormats)), noFiles),
		"log-format":     cobra.FixedCompletions([]string{"text", "json"}, noFiles),
		"log-level":      cobra.FixedCompletions([]string{"debug", "info", "warn", "error"}, noFiles),
		"restart set":    a.completeRunningSetting,
		"schema set": func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			return a.completeSetting("read", typed)
		},
	}
	for _, command := range append([]*cobra.Command{root}, root.Commands()...) {
		if complete := arguments[command.Name()]; complete != nil {
			command.ValidArgsFunction = complete
		} else if form, ok := targetFormOf(command); ok {
			command.ValidArgsFunction = a.completeTarget(form)
		}
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			complete := values[command.Name()+" "+flag.Name]
			if complete == nil {
				complete = values[flag.Name]
			}
			if placeholder, _ := pflag.UnquoteUsage(flag); complete == nil && placeholder != "FILE" {
				complete = cobra.NoFileCompletions
			}
			if complete != nil {
				_ = command.RegisterFlagCompletionFunc(flag.Name, complete) // it fails if the command gave its own
			}
		})
	}
}

// unlessCompleting drops the arguments of a shell's request for completions, which are half typed.
func unlessCompleting(args []string) []string {
	if len(args) > 0 && (args[0] == cobra.ShellCompRequestCmd || args[0] == cobra.ShellCompNoDescRequestCmd) {
		return nil
	}
	return args
}

// startingWith keeps the words that go on from what is typed.
func startingWith(typed string, words []string) []string {
	return slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, typed) })
}

func (a *app) completeType(_ *cobra.Command, args []string, typed string) (words []string, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, noFiles
	}
	for _, r := range pipefile.TypesOf(a.registry) {
		words = append(words, cobra.CompletionWithDesc(r.Type, summaryOf(r)))
	}
	return startingWith(typed, words), noFiles
}

// completeSetting offers NAME= for each setting of an operator type, and then that setting's choices.
func (a *app) completeSetting(typeName, typed string) (words []string, _ cobra.ShellCompDirective) {
	prototype, err := a.registry.Lookup(typeName)
	if err != nil {
		return nil, noFiles
	}
	name, _, named := strings.Cut(typed, "=")
	for _, s := range setting.Describe(prototype) {
		switch {
		case strings.Contains(s.Name, "."): // --set takes only whole settings
		case !named:
			words = append(words, cobra.CompletionWithDesc(s.Name+"=", s.Form))
		case s.Name == name:
			for _, choice := range s.Choices {
				words = append(words, name+"="+choice)
			}
			return startingWith(typed, words), noFiles
		}
	}
	return startingWith(typed, words), unfinished
}

// fileIn loads the pipeline file that the line names, mistakes and all. It returns nil if it cannot.
func (a *app) fileIn(args []string) *pipefile.File {
	if len(args) == 0 {
		return nil
	}
	file, _ := pipefile.Load(args[0], a.registry, nil, nil)
	return file
}

func (a *app) completeParam(_ *cobra.Command, args []string, typed string) (words []string, _ cobra.ShellCompDirective) {
	if file := a.fileIn(args); file != nil {
		for _, name := range file.Params() {
			words = append(words, name+"=")
		}
	}
	return startingWith(typed, words), unfinished
}

func (a *app) completeOperatorInFile(_ *cobra.Command, args []string, typed string) (words []string, _ cobra.ShellCompDirective) {
	if file := a.fileIn(args); file != nil {
		for _, node := range file.Graph.Nodes {
			words = append(words, node.Name)
		}
	}
	return startingWith(typed, words), noFiles
}

// completeKept looks only in a folder, so that a key press makes no call to a remote store.
func (a *app) completeKept(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	folder, _ := command.Flags().GetString("state")
	if file := a.fileIn(args); folder == "" && file != nil {
		folder = filepath.Join(".weir", file.Name, "state")
	}
	if folder == "" {
		return nil, noFiles
	}
	names, _ := checkpoint.ListKept(command.Context(), storage.Folder(folder))
	return startingWith(typed, names), noFiles
}

package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/admin/studio"
	"github.com/weirstream/weir/admin/web"
)

func (a *app) studioCommand() *cobra.Command {
	f, port := a.newPipelineFlags(), uint16(0)
	command := &cobra.Command{
		Use:               "studio [FILE]",
		Short:             "Build a pipeline in the browser, and see its rows as you type",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions([]string{"yaml", "yml", "sql"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(command *cobra.Command, args []string) error {
			params, err := parseAssignments("-p", f.params)
			if err != nil {
				return err
			}
			server, err := web.Listen(web.Config{Address: fmt.Sprint("127.0.0.1:", port), Logger: a.console.log})
			if err != nil {
				return listenError(err)
			}
			defer server.Close(command.Context())
			editor, err := studio.New(studio.Config{
				Path: append(args, "")[0], Registry: a.registry, Params: params,
				Start: func(path string, fresh bool) (*weir.Job, error) {
					f.config.Fresh = fresh
					return a.startFromStudio(command, path, *f, server)
				},
			})
			if err != nil {
				return withStatus(statusUsage, err)
			}
			interrupted, release := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			a.console.say("Studio is at %s", server.ServeStudio(editor.Page(), editor.API()))
			<-interrupted.Done()
			release() // so that a second signal ends the process
			return withStatus(statusFailed, editor.Stop(command.Context()))
		},
	}
	command.Flags().Uint16Var(&port, "port", 0, "listen on loopback at `PORT` (default: any that is free)")
	command.Flags().StringArrayVarP(&f.params, "param", "p", nil, "set a parameter, as `NAME=VALUE`; may be repeated")
	return command
}

// startFromStudio starts a file as `weir run` would.
func (a *app) startFromStudio(command *cobra.Command, path string, f pipelineFlags, server *web.Server) (*weir.Job, error) {
	plan, err := a.check(command, path, &f)
	if exit, ok := errors.AsType[*exitError](err); ok {
		return nil, exit.cause
	} else if err != nil {
		return nil, err
	}
	job, err := plan.Start(command.Context())
	if err != nil {
		return nil, err
	}
	server.Serve(job)
	restore, socket := limitGoMemory(plan.Config().Memory), a.openSocket(plan.Name())
	go func() {
		defer restore()
		if socket != nil {
			socket.Serve(job)
			defer socket.Close(command.Context())
		}
		<-job.Done()
	}()
	return job, nil
}

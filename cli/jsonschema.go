package cli

import (
	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/pipefile"
)

func (a *app) jsonSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "json-schema",
		Short: "Print a JSON Schema of pipeline files, for editors",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return a.printJSON(pipefile.JSONSchema(a.registry)) },
	}
}

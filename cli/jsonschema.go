package cli

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/pipefile"
)

func (a *app) jsonSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "json-schema",
		Short: "Print a JSON Schema of pipeline files, for editors",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			schema, err := a.jsonSchema()
			if err != nil {
				return &exitError{statusFailed, err}
			}
			return a.print(string(schema))
		},
	}
}

func (a *app) jsonSchema() ([]byte, error) {
	text, err := json.MarshalIndent(pipefile.JSONSchema(a.registry), "", "  ")
	return append(text, '\n'), err
}

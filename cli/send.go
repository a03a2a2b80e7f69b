package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/admin"
	"github.com/weirstream/weir/operator"
)

func (a *app) sendCommand() *cobra.Command {
	var last operator.Delivery
	command := &cobra.Command{
		Use:   "send " + string(operatorOnly) + " [ROW...]",
		Short: "Feed JSON rows to an input operator, from the arguments or standard input",
		RunE: func(command *cobra.Command, args []string) error {
			target, err := operatorOnly.parse(command, args)
			if err != nil {
				return err
			}
			if last.Records, err = jsonLines(args[1:]); err != nil {
				return err
			}
			return target.act(command.Context(), func(ctx context.Context, run *admin.Client, name string) error {
				return a.send(ctx, run, name, last)
			})
		},
	}
	flags := command.Flags()
	flags.StringVar(&last.Split, "split", "", "feed the split named `S`")
	flags.BoolVar(&last.Mark, "mark", false, "send a window mark after the rows")
	flags.BoolVar(&last.End, "end", false, "end the split after the rows")
	return command
}

func (a *app) send(ctx context.Context, run *admin.Client, name string, last operator.Delivery) error {
	lines := a.console.in
	// Someone who types `send --end` does not expect to be asked for rows.
	if len(last.Records) > 0 || a.console.inIsTerminal && (last.Mark || last.End) {
		lines = bytes.NewReader(nil)
	}
	for delivery, err := range admin.Deliveries(lines, last) {
		if err != nil {
			return fmt.Errorf("standard input: %w", err)
		}
		if err := run.Send(ctx, name, delivery); err != nil {
			return err
		}
	}
	return nil
}

// jsonLines puts each row on a line, however it was laid out.
func jsonLines(rows []string) ([]byte, error) {
	var lines bytes.Buffer
	for _, row := range rows {
		if err := json.Compact(&lines, []byte(row)); err != nil {
			return nil, fmt.Errorf(`the row %.60q is not JSON (%w); quote it for the shell, as in '{"id": 1}'`, row, err)
		}
		lines.WriteByte('\n')
	}
	return lines.Bytes(), nil
}

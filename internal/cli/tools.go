package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/dowse/dowse/internal/tools"
)

func toolsCommand(inv *invocation) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "tools",
		Short: "List the ready-made tools",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usagef("tools takes no argument; to read about one, use %s run %s --help", inv.name, args[0])
			}
			return listTools(inv.stdout, asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "write JSON Lines")
	return cmd
}

func allTools() (all []*tools.Tool) {
	for _, name := range tools.Names() {
		if tool, err := tools.Find(name); err == nil { // they are built in, and their tests read each
			all = append(all, tool)
		}
	}
	return all
}

func listTools(out io.Writer, asJSON bool) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, tool := range allTools() {
		if !asJSON {
			fmt.Fprintf(table, "%s\t%s\n", tool.Name, tool.Summary)
		} else if err := json.NewEncoder(out).Encode(map[string]string{"type": "tool", "name": tool.Name, "summary": tool.Summary}); err != nil {
			return err
		}
	}
	return table.Flush()
}

package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/dowse/dowse/internal/engine/kernel"
	"github.com/dowse/dowse/internal/trace"
)

// finding is one fact about the machine.
type finding struct {
	Name  string `json:"name"`
	OK    bool   `json:"ok"`
	Value string `json:"value"` // if it is not OK, with the cause and the fix
}

type diagnosis struct {
	Machine   []finding     `json:"machine"`
	Providers []trace.Offer `json:"providers"`
}

func doctorCommand(inv *invocation) *cobra.Command {
	var asJSON bool
	var settings []string
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Tell what can be traced on this machine, and why not the rest",
		Long:  "Doctor checks the kernel, privileges and limits, and each provider. It exits 1 if nothing can be traced.",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usagef("doctor takes no arguments")
			}
			return nil
		},
		RunE: func(*cobra.Command, []string) error {
			options, err := optionsOf(settings)
			if err != nil {
				return err
			}
			kernel.UseTypes(options.TypesFile)
			d := diagnosis{Machine: examineMachine()}
			if d.Providers, err = trace.Survey(options); err != nil {
				inv.warnf("%v", err)
			}
			if asJSON {
				err = json.NewEncoder(inv.stdout).Encode(d)
			} else {
				err = d.print(inv.stdout)
			}
			if err == nil && !slices.ContainsFunc(d.Providers, func(o trace.Offer) bool { return o.Available && o.Name != "dtrace" }) {
				return exitStatus(statusFailure)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	cmd.Flags().StringArrayVarP(&settings, "option", "x", nil, "set an option, such as `btf=FILE`")
	return cmd
}

func (d diagnosis) print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, f := range d.Machine {
		fmt.Fprintf(table, "%s\t%s\t%s\n", f.Name, map[bool]string{true: "ok", false: "NO"}[f.OK], f.Value)
	}
	fmt.Fprint(table, "\t\t\n")
	for _, offer := range d.Providers {
		verdict, detail := "ok", fmt.Sprintf("%d probes", offer.Probes)
		switch {
		case !offer.Available:
			verdict, detail = "NO", offer.Problem
		case offer.Problem != "":
			verdict, detail = "part", detail+"; "+offer.Problem
		case offer.Probes == 0:
			detail = "in any process"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", offer.Name, verdict, detail)
	}
	return table.Flush()
}

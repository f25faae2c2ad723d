package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/dowse/dowse/internal/option"
	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/profile"
	"github.com/dowse/dowse/internal/profile/diff"
	"github.com/dowse/dowse/internal/profile/flame"
	"github.com/dowse/dowse/internal/profile/write"
)

// sideSeparator stands between the files from before and those from after.
const sideSeparator = "vs"

// comparison is what diff's flags ask for, wherever the profiles come from.
type comparison struct {
	diff.Options
	graph     flame.Options
	output    string
	format    write.Format
	json, all bool
	failOver  *float64 // as a part of 1
}

func diffCommand(inv *invocation) *cobra.Command {
	var (
		c     comparison
		in    inputs
		merge bool
		live  trial
	)
	cmd := &cobra.Command{
		Use:   "diff {BEFORE AFTER | --before COMMAND --after COMMAND}",
		Short: "Tell which functions changed between profiles",
		Long: "Diff compares profiles in any form that flame reads, and lists the functions whose change is more\n" +
			"than noise. With several inputs a side, separated by the word vs, it also allows for how runs vary.\n" +
			"With --before and --after it profiles two commands itself, several times in turn.",
		Example: "  dowse diff before.pb.gz after.pb.gz -o diff.html\n" +
			"  dowse diff --runs 5 --before './bench old' --after './bench new'\n" +
			"  dowse diff --fail-over 5% old-*.folded vs new-*.folded",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := cmp.Or(c.check(inv), refuseOverwrite(c.output, args)); err != nil {
				return err
			}
			var (
				sides [2][]*profile.Profile
				err   error
			)
			if live.asked() == "" {
				sides, err = readSides(cmd.Context(), inv, &in, args, merge)
			} else if err = live.check(args); err == nil {
				sides, err = live.run(inv)
			}
			if err != nil {
				return err
			}
			return c.run(inv, sides[0], sides[1])
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&c.output, "output", "o", "", "also draw both sides in `file`, ending in .html or .svg")
	flags.BoolVar(&c.Normalize, "normalize", false, "compare shares, for runs that did different amounts of work")
	flags.BoolVar(&c.json, "json", false, "print every row as JSON")
	flags.BoolVar(&c.all, "all", false, "list the functions whose change is within noise too")
	flags.Func("fail-over", "exit 1 if a function grew significantly, and by more than `percent` of itself", c.setFailOver)
	flags.BoolVar(&merge, "merge", false, "add each side's inputs up, as parts of one run")
	in.addFlags(flags)
	live.addFlags(flags)
	addGraphFlags(flags, &c.graph)
	flags.Lookup("colors").Hidden = true // the colours show the changes
	return cmd
}

// readSides reads each input as one run, or with merge adds each side up into one.
func readSides(ctx context.Context, inv *invocation, in *inputs, args []string, merge bool) (sides [2][]*profile.Profile, err error) {
	names, err := splitSides(args)
	if err != nil {
		return sides, err
	}
	if err := in.begin(ctx, inv, args); err != nil {
		return sides, err
	}
	for side := range sides {
		err := in.each(names[side], func(p *profile.Profile) error {
			if merge && len(sides[side]) > 0 {
				return sides[side][0].Merge(p)
			}
			sides[side] = append(sides[side], p)
			return nil
		})
		if err != nil {
			return sides, err
		}
	}
	return sides, nil
}

func splitSides(args []string) ([2][]string, error) {
	if len(args) == 2 && !slices.Contains(args, sideSeparator) {
		return [2][]string{args[:1], args[1:]}, nil
	}
	at := slices.Index(args, sideSeparator)
	if at < 1 || at == len(args)-1 {
		return [2][]string{}, usagef("diff needs two files, BEFORE AFTER, or several a side: BEFORE... %s AFTER...", sideSeparator)
	}
	return [2][]string{args[:at], args[at+1:]}, nil
}

func (c *comparison) setFailOver(text string) error {
	limit, err := option.ParsePercentage(text)
	c.failOver = &limit
	return err
}

// check refuses bad flags before any profile is read or recorded.
func (c *comparison) check(inv *invocation) error {
	if err := c.graph.Check(); err != nil {
		return usageError{err}
	}
	if c.output != "" {
		if c.format, _ = write.ByExtension(c.output); !c.format.Graph {
			return usagef("-o draws the comparison, so its file must end in .html or .svg; --json prints it as data")
		}
		return inv.checkOutput(c.output, c.format)
	}
	return nil
}

func (c *comparison) run(inv *invocation, before, after []*profile.Profile) error {
	report, err := diff.Compare(before, after, c.Options)
	if err != nil {
		return err
	}
	if c.json {
		err = report.WriteJSON(inv.stdout)
	} else {
		err = report.WriteTable(inv.stdout, c.all)
	}
	if err == nil && c.output != "" {
		var both *profile.Profile
		both, c.graph.Comparison = report.Graph()
		err = inv.writeOutput(c.output, func(w io.Writer) error { return c.format.Write(w, both, c.graph) })
	}
	if err != nil || c.failOver == nil {
		return err
	}
	if regressions := report.Regressions(*c.failOver); len(regressions) > 0 {
		return fmt.Errorf("%s grew by %.1f%%, which is over the limit of %.4g%%",
			printable.Text(regressions[0].Function), 100*report.Relative(regressions[0]), 100**c.failOver)
	}
	if report.Drift > *c.failOver {
		inv.warnf("the whole run drifted by %+.1f%%, which --fail-over does not count; "+
			"more runs a side can tell whether that is the change or the machine", 100*report.Drift)
	}
	return nil
}

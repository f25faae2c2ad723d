package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dowse/dowse/internal/symbol"
	"github.com/dowse/dowse/internal/symbol/source"
)

// symFlags say whose addresses dowse sym is given.
type symFlags struct {
	file, bias string
	pid        int
	kernel     bool
}

func symCommand(inv *invocation) *cobra.Command {
	var flags symFlags
	cmd := &cobra.Command{
		Use:   "sym [-e FILE | -p PID | --kernel] [ADDRESS...]",
		Short: "Turn addresses into functions, files and lines",
		Long: "Sym prints the function, file and line of each hexadecimal ADDRESS, and the calls inlined there,\n" +
			"as addr2line -f -C -i does. Without addresses it copies standard input, naming raw frames\n" +
			"such as kernel`0xffffffff81050895. Without -e or -p, addresses are the running kernel's.",
		Example: "  dowse sym -e ./server 0x1234\n  dowse sym -p 1234 0x7f3a1c2e4d10\n  dowse sym --kernel < stacks.out",
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("pid") && (flags.pid <= 0 || flags.kernel || flags.file != "") {
				return usagef("-p takes a process ID, and does not go with -e or --kernel")
			}
			return inv.sym(flags, args)
		},
	}
	cmd.Flags().StringVarP(&flags.file, "exe", "e", "", "the addresses are in an ELF `file`; with --kernel, its debug image")
	cmd.Flags().IntVarP(&flags.pid, "pid", "p", 0, "the addresses are in the running process `pid`")
	cmd.Flags().BoolVar(&flags.kernel, "kernel", false, "the addresses are in the running kernel")
	cmd.Flags().StringVar(&flags.bias, "bias", "", "with -e: the hexadecimal `offset` that loading or KASLR added to the addresses")
	refuseRepeats(cmd.Flags(), "exe", "pid")
	return cmd
}

func (inv *invocation) sym(flags symFlags, args []string) error {
	addresses := make([]uint64, len(args))
	for i, arg := range args {
		var err error
		if addresses[i], err = parseAddress(arg); err != nil {
			return err
		}
	}
	if len(args) == 0 && isTerminal(inv.stdin) {
		return usagef("give addresses, or pipe in output with raw frames")
	}
	options := symbol.Options{Warn: inv.warn}
	if flags.kernel {
		options.KernelImage = flags.file
	}
	resolver := symbol.NewResolver(options)
	defer resolver.Close()
	subject, err := flags.subject(resolver)
	if err != nil {
		return err
	}
	if len(args) == 0 {
		return symbol.Rewrite(inv.stdout, inv.stdin, subject)
	}
	out := bufio.NewWriter(inv.stdout)
	for _, address := range addresses {
		printLocations(out, subject.Locate(address))
	}
	return out.Flush()
}

func parseAddress(text string) (uint64, error) {
	address, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(text), "0x"), 16, 64)
	if err != nil {
		return 0, usagef("%q is not a hexadecimal address; name a file with -e, or pipe saved output in", text)
	}
	return address, nil
}

func (f symFlags) subject(resolver *symbol.Resolver) (symbol.Subject, error) {
	switch {
	case f.file != "" && !f.kernel:
		bias, err := parseAddress(cmp.Or(f.bias, "0"))
		if err != nil {
			return nil, usagef("--bias takes a hexadecimal number, not %q", f.bias)
		}
		return resolver.File(f.file, bias)
	case f.bias != "":
		return nil, usagef("--bias goes with -e alone: a running process or kernel shows its own")
	case f.pid != 0:
		return resolver.Process(f.pid)
	}
	return resolver.RunningKernel()
}

// printLocations writes what addr2line -f -i does.
func printLocations(out io.Writer, locations []source.Location) {
	if len(locations) == 0 {
		fmt.Fprint(out, "??\n??:0\n")
	}
	for _, l := range locations {
		line := "?"
		if l.Line != 0 {
			line = strconv.Itoa(l.Line)
			if d := locations[0].Discriminator; d != 0 { // addr2line repeats it for each caller
				line += fmt.Sprintf(" (discriminator %d)", d)
			}
		}
		fmt.Fprintf(out, "%s\n%s:%s\n", cmp.Or(l.Function, "??"), cmp.Or(l.File, "??"), line)
	}
}

package cli

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/dowse/dowse/internal/d/check"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/trace"
)

// listProbes prints what -l shows.
func listProbes(out io.Writer, script *trace.Script, verbose bool) error {
	w := bufio.NewWriter(out)
	const row = "%5v %10s %17s %33s %s\n"
	fmt.Fprintf(w, row, "ID", "PROVIDER", "MODULE", "FUNCTION", "NAME")
	for _, clause := range script.Clauses {
		for _, probe := range provider.Distinct(clause.Probes) {
			fmt.Fprintf(w, row, probe.ID, probe.Provider, probe.Module, probe.Function, probe.Name)
			if verbose {
				describeProbe(w, probe)
			}
		}
	}
	return w.Flush()
}

func describeProbe(w io.Writer, probe *provider.Probe) {
	printAttributes(w, "Probe Description", check.AttributesOf(probe))
	printAttributes(w, "Argument", check.AttributesOf(probe))
	fmt.Fprint(w, "\n\tArgument Types\n")
	args := probe.Signature().Args
	for i, arg := range args {
		fmt.Fprintf(w, "\t\targs[%d]: %s\n", i, printable.Text(arg.Type))
	}
	if len(args) == 0 {
		fmt.Fprint(w, "\t\tNone\n")
	}
	fmt.Fprintln(w)
}

func printAttributes(w io.Writer, of string, attributes check.Attributes) {
	name, data, class := attributes.Words()
	fmt.Fprintf(w, "\n\t%s Attributes\n\t\tIdentifier Names: %s\n\t\tData Semantics:   %s\n\t\tDependency Class: %s\n", of, name, data, class)
}

// printStability prints the report of -v, if it was asked for.
func (line *dtraceLine) printStability(out io.Writer, script *trace.Script) error {
	if !line.verbose {
		return nil
	}
	w := bufio.NewWriter(out)
	for i, request := range line.requests {
		probes, statements := script.Stability(i)
		fmt.Fprintf(w, "\nStability attributes for %s %s:\n", request.kind(), request.title())
		printAttributes(w, "Minimum Probe Description", probes)
		printAttributes(w, "Minimum Statement", statements)
		fmt.Fprintln(w)
	}
	return w.Flush()
}

// printListing prints what -S shows: each program's instructions, under the D that they came from.
func printListing(out io.Writer, object engine.Object) {
	w := bufio.NewWriter(out)
	defer w.Flush()
	for _, program := range object.Programs {
		var shown engine.Origin
		for it := program.Instructions.Iterate(); it.Next(); {
			if symbol := it.Ins.Symbol(); symbol != "" {
				fmt.Fprintf(w, "\n%s:\n", symbol)
			}
			if origin := program.Origins[it.Index]; origin != shown && origin.Line != 0 {
				shown = origin
				fmt.Fprintf(w, "; %s:%d: %s\n", origin.File, origin.Line, strings.TrimSpace(origin.Text))
			}
			fmt.Fprintf(w, "%6d: %s\n", it.Offset, engine.Disassemble(*it.Ins, int(it.Offset)))
		}
	}
}

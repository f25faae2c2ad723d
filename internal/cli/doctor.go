package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/engine/kernel"
	"github.com/dowse/dowse/internal/spell"
	"github.com/dowse/dowse/internal/symbol/kallsyms"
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

func examineMachine() (findings []finding) {
	add := func(name, value string, problem error) {
		if problem != nil {
			value = problem.Error()
		}
		findings = append(findings, finding{name, problem == nil, value})
	}
	setting := func(name string) string {
		text, _ := os.ReadFile("/proc/sys/kernel/" + name)
		return cmp.Or(strings.TrimSpace(string(text)), "unknown")
	}
	if runtime.GOOS != "linux" {
		add("system", fmt.Sprintf("%s, %s, %d CPUs", runtime.GOOS, runtime.GOARCH, runtime.NumCPU()), nil)
	} else {
		add("kernel", fmt.Sprintf("%s %s, %s, %d CPUs", runtime.GOOS, setting("osrelease"), runtime.GOARCH, runtime.NumCPU()), nil)
	}
	host, err := kernel.NewHost()
	if add("kernel engine", "may load tracing programs", err); err == nil {
		add("BPF", describeFeatures(host), nil)
	}
	reach, err := checkLiveEvents()
	if err != nil {
		err = fmt.Errorf("only replays saved traces: %w", err)
	}
	if add("portable engine", "replays saved traces, and "+reach, err); runtime.GOOS != "linux" {
		return findings
	}
	if mode := kernel.Lockdown(); mode != "" {
		add("lockdown", "", errors.New(mode))
	} else {
		add("lockdown", "none", nil)
	}
	_, err = kernel.Scan("")
	add("BTF", fmt.Sprintf("for the kernel and %d modules", len(kernel.TypedModules())), err)
	_, err = kallsyms.Load()
	add("kernel symbols", "readable", err)
	limits, _ := os.ReadFile("/proc/self/limits")
	limit := func(name string) string {
		_, rest, _ := strings.Cut(string(limits), "Max "+name)
		return append(strings.Fields(rest), "unknown")[0]
	}
	add("limits", fmt.Sprintf("open files %s, locked memory %s, samples a second %s, kernel frames %s",
		limit("open files"), limit("locked memory"), setting("perf_event_max_sample_rate"), setting("perf_event_max_stack")), nil)
	add("container", map[bool]string{false: "no", true: "yes: pid is as numbered in here, and 0 for processes outside"}[trace.InContainer()], nil)
	return findings
}

func describeFeatures(host *kernel.Host) string {
	lists := map[bool][]string{}
	for feature, name := range map[engine.Feature]string{
		engine.HasTaskStorage: "task storage", engine.HasCookies: "cookies", engine.HasManyUprobes: "uprobe_multi",
		engine.HasManyKprobes: "kprobe_multi", engine.HasTrampolines: "fentry",
	} {
		lists[host.Has(feature)] = append(lists[host.Has(feature)], name)
	}
	return fmt.Sprintf("has %s; does without %s", cmp.Or(spell.List(lists[true]), "the basics"), cmp.Or(spell.List(lists[false]), "nothing"))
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

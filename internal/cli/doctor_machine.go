package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/engine/kernel"
	"github.com/dowse/dowse/internal/spell"
	"github.com/dowse/dowse/internal/symbol/kallsyms"
	"github.com/dowse/dowse/internal/trace"
	"github.com/dowse/dowse/internal/tracefs"
)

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
	if mode := tracefs.Lockdown(); mode != "" {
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

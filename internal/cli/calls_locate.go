package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/calls"
	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/target"
	"github.com/dowse/dowse/internal/trace"
)

// splitFunction takes FUNCTION, MODULE:FUNCTION or MODULE`FUNCTION. A pair of colons belongs to the function.
func splitFunction(text string) (module, function string, ok bool) {
	function = text
	if before, after, found := strings.Cut(text, "`"); found {
		module, function = before, after
	} else if before, after, found := strings.Cut(text, ":"); found && !strings.HasPrefix(after, ":") {
		module, function = before, after
	}
	hasLoneColon := strings.Contains(module+strings.ReplaceAll(function, "::", ""), ":")
	return module, function, function != "" && !hasLoneColon && !strings.ContainsAny(text, " \t\n{},;$\"'")
}

// match returns the probes of a description, or why there are none.
func (line *callsLine) match(inv *invocation, description string) (probes []*provider.Probe, why error) {
	config := line.config(inv, description)
	config.Unmatched = func(err error) {
		_, reason, _ := strings.Cut(err.Error(), "matches no probe")
		why = errors.New(strings.ReplaceAll(strings.TrimLeft(reason, ":; "), ", which needs -Z", ""))
	}
	script, err := trace.Check(config)
	if mistake, ok := errors.AsType[*diag.Error](err); ok { // its place is in a script that the user has not seen
		return nil, errors.New(mistake.Message)
	}
	if err != nil {
		return nil, err
	}
	defer script.Close()
	return script.Clauses[0].Probes, why
}

// locate returns nil if there is nothing more to do.
func (line *callsLine) locate(inv *invocation) (recorder, error) {
	var inProcess error
	if line.scope != nil && len(line.targets) == 0 && !provider.IsKernelModule(line.module) {
		line.chooseProcess(inv)
		inProcess = fmt.Errorf("\n  in %s, no process has it", confinement(line.settings))
	}
	if len(line.targets) > 0 && !provider.IsKernelModule(line.module) {
		var probes []*provider.Probe
		if probes, inProcess = line.match(inv, "pid$target:"+line.module+":"+line.function+":entry"); len(probes) > 0 {
			line.builder.IsRoot = func(function string) bool {
				return slices.ContainsFunc(probes, func(p *provider.Probe) bool { return p.Function == function })
			}
			returns, _ := line.match(inv, "pid$target:"+probes[0].Module+":"+line.function+":return")
			return line.userRecorder(inv, calls.Script(probes[0].Module, line.function, line.also, len(returns) > 0))
		}
		inProcess = fmt.Errorf("\n  in the process, %w", inProcess)
	}
	probes, inKernel := line.matchInKernel(inv)
	switch {
	case len(probes) == 0 && strings.HasSuffix(fmt.Sprint(inProcess), fmt.Sprint(inKernel)):
		return nil, fmt.Errorf("cannot trace %s: %w", line.function, inKernel)
	case len(probes) == 0:
		return nil, fmt.Errorf("cannot trace %s:%w\n  in the kernel, %w", line.function, cmp.Or(inProcess, errors.New("")), inKernel)
	case line.showScript:
		return nil, errors.New("a kernel function's calls come from the function-graph tracer, so there is no script")
	case (len(line.targets) > 0 || line.scope != nil) && trace.InContainer():
		return nil, errors.New("the function-graph tracer knows processes only by the host's numbers; run this on the host")
	}
	return line.kernelRecorder(inv), nil
}

func (line *callsLine) matchInKernel(inv *invocation) (probes []*provider.Probe, why error) {
	if !regexp.MustCompile(`^[\w.*?\[\]!-]+$`).MatchString(line.function) {
		return nil, errors.New("no function has a name of that form")
	}
	return line.match(inv, "fbt:"+line.module+":"+line.function+":entry")
}

// chooseProcess takes as the target the first process in the scope that has the function, if any does.
func (line *callsLine) chooseProcess(inv *invocation) {
	for _, pid := range line.scope.PIDs() {
		if pid == os.Getpid() || len(line.timers) > 0 && pid == line.timers[0].PID() {
			continue
		}
		process, err := target.Attach(pid)
		if err != nil {
			continue
		}
		line.targets = []*target.Process{process}
		if probes, _ := line.match(inv, "pid$target:"+line.module+":"+line.function+":entry"); len(probes) > 0 {
			inv.warnf("tracing process %d, the first there that has %s; -p picks another", pid, line.function)
			return
		}
		line.targets = nil
	}
}

package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/dowse/dowse/internal/container"
	"github.com/dowse/dowse/internal/trace"
)

// confineFlags defines --container and --cgroup. Each passes set the setting of -x that it stands for.
func confineFlags(flags *pflag.FlagSet, set func(setting string) error) {
	define := func(name, wanted, usage string) {
		flags.Func(name, usage, func(value string) error {
			if strings.TrimSpace(value) == "" {
				return errors.New("it is empty; give " + wanted)
			}
			return set(name + "=" + value)
		})
	}
	define("container", "a container's ID, or the start of it", "trace only the container with this `ID`, or the start of it; may be repeated")
	define("cgroup", "a path as /proc/PID/cgroup has it", "trace only the cgroup at this `path`, and those below it; may be repeated")
}

// addConfineFlags is confineFlags for a command that keeps a list of its settings of -x.
func addConfineFlags(flags *pflag.FlagSet, settings *[]string) {
	confineFlags(flags, collectSettings(settings, false))
}

// confinement spells the containers and cgroups that some settings of -x name, or is "" for none.
func confinement(settings []string) string {
	var named []string
	for _, setting := range settings {
		if name, value, _ := strings.Cut(setting, "="); name == "container" || name == "cgroup" {
			named = append(named, name+" "+value)
		}
	}
	return strings.Join(named, ", ")
}

// scopeOf resolves those containers and cgroups. It is nil, which contains everything, for none.
func scopeOf(settings []string) (*container.Scope, error) {
	options, err := optionsOf(settings)
	if err != nil {
		return nil, err
	}
	return trace.ScopeOf(options)
}

// requireInside refuses a process that the settings leave nothing to trace of.
func requireInside(settings []string, pids []int) error {
	if len(pids) == 0 {
		return nil
	}
	scope, err := scopeOf(settings)
	if err != nil {
		return err
	}
	for _, pid := range pids {
		if scope.Excludes(pid) {
			return fmt.Errorf("process %d is not inside %s; leave out one of the two, or give the number that a process inside has on the host", pid, confinement(settings))
		}
	}
	return nil
}

package cli

import (
	"slices"

	"github.com/dowse/dowse/internal/target"
)

// openTargets attaches to the processes of -p, and then holds the command, if there is one.
func openTargets(pids []int, command []string, redirections ...target.Redirection) (targets []*target.Process, err error) {
	for _, pid := range slices.Compact(slices.Sorted(slices.Values(pids))) {
		process, err := target.Attach(pid)
		if err != nil {
			return nil, err
		}
		targets = append(targets, process)
	}
	if len(command) == 0 {
		return targets, nil
	}
	process, err := target.StartArgs(command, redirections...)
	if err != nil {
		return nil, err
	}
	return append(targets, process), nil
}

// commandOutput keeps what a command prints out of a result that goes to standard output.
func commandOutput(taken bool) []target.Redirection {
	if !taken {
		return nil
	}
	return []target.Redirection{{Stream: 1, To: 2}}
}

func exitOf(process *target.Process) (exit target.Exit, exited bool) {
	select {
	case <-process.Done():
		return process.Wait(), true
	default:
		return exit, false
	}
}

package container

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/dowse/dowse/internal/procfs"
)

// A hierarchy is known by a controller that it has in cgroup v1, or is the Unified one of v2.
const (
	Unified = ""
	// Legacy is the hierarchy that tells where a process is, if it is on v1 and the process is below
	// its root. Engines that use v1 may leave the unified hierarchy alone.
	Legacy = "pids"
)

// Process is a process and its cgroups.
type Process struct {
	PID int
	Info

	paths map[string]string // by hierarchy
}

// OfProcess reads a process's cgroups. In a cgroup namespace, their paths are from its root.
func OfProcess(pid int) (Process, error) {
	p, err := readProcess(strconv.Itoa(procfs.LiveThread(pid)))
	p.PID = pid
	return p, err
}

func readProcess(name string) (Process, error) {
	text, err := os.ReadFile("/proc/" + name + "/cgroup")
	p := Process{paths: map[string]string{}}
	for line := range strings.Lines(string(text)) {
		if fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3); len(fields) == 3 {
			for controller := range strings.SplitSeq(fields[1], ",") {
				p.paths[controller] = fields[2]
			}
		}
	}
	path, isLegacy := p.paths[Legacy]
	if unified, has := p.paths[Unified]; !isLegacy || has && path == "/" {
		path = unified
	}
	p.Info = Parse(path)
	return p, err
}

// Processes returns every process that dowse can see, in the order of their IDs.
func Processes() []Process {
	var all []Process
	entries, _ := os.ReadDir("/proc") // without it there are none to see
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, err := OfProcess(pid); err == nil {
				all = append(all, p)
			}
		}
	}
	slices.SortFunc(all, func(a, b Process) int { return a.PID - b.PID })
	return all
}

// Hierarchies returns those in which containers are looked for.
func Hierarchies() []string {
	own, _ := readProcess("self")
	if _, has := own.paths[Legacy]; has {
		return []string{Legacy, Unified}
	}
	return []string{Unified}
}

// Name is what the kernel calls a process, or "" once it has gone.
func Name(pid int) string {
	name, _ := os.ReadFile(procfs.Path(pid, "comm"))
	return strings.TrimSuffix(string(name), "\n")
}

package procfs

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Stat is a part of /proc/PID/stat.
type Stat struct {
	Name                   string
	Parent, Group, Threads int
	Foreground             int // the group that has the process's terminal
	Zombie                 bool
	Started                string // in ticks since boot
}

// ReadStat reports false for a thread that has gone.
func ReadStat(tid int) (Stat, bool) { return readStat(Path(tid, "stat")) }

func readStat(path string) (Stat, bool) {
	const first, state, parent, group, foreground, threads, started = 3, 3, 4, 5, 8, 20, 22 // as proc(5) numbers them
	text, _ := os.ReadFile(path)
	start, end := bytes.IndexByte(text, '('), bytes.LastIndexByte(text, ')')
	fields := strings.Fields(string(text[end+1:]))
	if start < 0 || end < start || len(fields) <= started-first {
		return Stat{}, false
	}
	number := func(field int) int {
		n, _ := strconv.Atoi(fields[field-first])
		return n
	}
	return Stat{
		Name: string(text[start+1 : end]), Parent: number(parent), Group: number(group), Threads: number(threads),
		Foreground: number(foreground), Zombie: fields[state-first] == "Z", Started: fields[started-first],
	}, true
}

// Describe gives a thread's name and its process's parent, or nothing for one that has gone.
func Describe(pid, tid int) (name string, parent int) {
	s, _ := readStat(Path(pid, fmt.Sprintf("task/%d/stat", tid)))
	return s.Name, s.Parent
}

// StatusNumber is a field of /proc/PID/status, such as Tgid. It is zero for a thread that has gone.
func StatusNumber(tid int, name string) (value int) {
	status, _ := os.ReadFile(Path(tid, "status"))
	_, rest, _ := strings.Cut(string(status), "\n"+name+":")
	_, _ = fmt.Sscan(rest, &value)
	return value
}

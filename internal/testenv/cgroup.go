package testenv

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Cgroup is a new cgroup of version 2, to confine a trace to. It must be removed.
type Cgroup struct{ Folder string }

// NewCgroup needs root.
func NewCgroup() (*Cgroup, error) {
	for _, top := range []string{"/sys/fs/cgroup/unified", "/sys/fs/cgroup"} {
		if _, err := os.Stat(top + "/cgroup.controllers"); err == nil {
			folder, err := os.MkdirTemp(top, "dowse-test-")
			return &Cgroup{folder}, errors.Join(err, os.Chmod(folder, 0o755))
		}
	}
	return nil, errors.New("no cgroups of version 2 are mounted under /sys/fs/cgroup")
}

func (c *Cgroup) members() string { return filepath.Join(c.Folder, "cgroup.procs") }

// Add moves a process into it.
func (c *Cgroup) Add(pid int) error { return os.WriteFile(c.members(), []byte(strconv.Itoa(pid)), 0) }

// Members lists the processes in it.
func (c *Cgroup) Members() (pids []int) {
	list, _ := os.ReadFile(c.members()) // one that has been removed has none
	for field := range strings.FieldsSeq(string(list)) {
		pid, _ := strconv.Atoi(field)
		pids = append(pids, pid)
	}
	return pids
}

// Command is exec.Command for a program that runs in it.
func (c *Cgroup) Command(program string, args ...string) *exec.Cmd {
	return exec.Command("/bin/sh", append([]string{"-c", `echo $$ >"$0" && exec "$@"`, c.members(), program}, args...)...)
}

// Remove allows its last processes a moment to end.
func (c *Cgroup) Remove() (err error) {
	for range 500 {
		if err = os.Remove(c.Folder); err == nil {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return err
}

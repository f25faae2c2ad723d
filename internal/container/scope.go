package container

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/spell"
	"github.com/dowse/dowse/internal/untrusted"
)

// Scope is some containers and cgroups, with all that is below them. It goes by names, so that it
// still holds when one is restarted. A nil Scope is the whole machine.
type Scope struct {
	Containers []ID
	Cgroups    []Cgroup
}

// ID picks containers by their ID, or by its start.
type ID struct {
	Text     string
	IsPrefix bool
}

// Cgroup is a path in one hierarchy, from a cgroup that the kernel knows by the number Top.
type Cgroup struct {
	Hierarchy string
	Top       uint64
	Names     []string

	folder, path string // in the file system, and as /proc spells it
}

const longestFolderName, longestPath = 255, 4095

// NewScope resolves what --container and --cgroup were given, and returns nil if that is nothing.
// With future, they need not exist yet.
func NewScope(containers, cgroups []string, future bool) (*Scope, error) {
	if len(containers)+len(cgroups) == 0 {
		return nil, nil
	}
	s := &Scope{}
	var all []Container
	if len(containers) > 0 {
		all = List()
	}
	for _, prefix := range containers {
		c, err := Resolve(prefix, all)
		switch id := normalID(prefix); {
		case err == nil:
			s.Containers = append(s.Containers, ID{Text: c.ID})
		case future && errors.Is(err, ErrUnknown) && id != "" && len(id) <= longestFolderName:
			s.Containers = append(s.Containers, ID{Text: id, IsPrefix: true})
		default:
			return nil, err
		}
	}
	for _, name := range cgroups {
		found, err := findCgroup(name, future)
		if err != nil {
			return nil, err
		}
		s.Cgroups = append(s.Cgroups, found...)
	}
	return s, nil
}

// findCgroup takes a folder where cgroups are mounted, or else a path in the main hierarchies, or
// failing that, in any that has it.
func findCgroup(name string, future bool) ([]Cgroup, error) {
	name = path.Join("/", strings.TrimPrefix(strings.TrimSpace(name), "0::"))
	if len(name) > longestPath {
		return nil, fmt.Errorf("the path of a cgroup has at most %d bytes", longestPath)
	}
	var places []Cgroup
	for _, m := range mounts() {
		if rest, ok := below(name, m.point); ok {
			places = []Cgroup{m.cgroup(rest)}
		}
	}
	if places == nil {
		if _, err := os.Stat(name); err == nil && strings.HasPrefix(name, "/sys/") {
			return nil, fmt.Errorf("%s is in no hierarchy that probes can test; give the cgroup's path as /proc/PID/cgroup has it", name)
		}
		places = placesOf(name, mainMounts())
		if others := slices.DeleteFunc(placesOf(name, mounts()), func(c Cgroup) bool { return !c.exists() }); len(others) > 0 && !slices.ContainsFunc(places, Cgroup.exists) {
			places = others
		}
	}
	switch {
	case len(places) == 0:
		return nil, fmt.Errorf("cannot look for cgroup %s, as none are mounted; try mount -t cgroup2 none /sys/fs/cgroup", name)
	case !future && !slices.ContainsFunc(places, Cgroup.exists):
		return nil, fmt.Errorf("%w cgroup %s%s", ErrUnknown, name, places[len(places)-1].advice())
	}
	return places, nil
}

func placesOf(name string, in []mount) (places []Cgroup) {
	for _, m := range in {
		rest, ok := below(name, m.root)
		if !ok { // then it is meant from the mount point
			rest = name[1:]
		}
		places = append(places, m.cgroup(rest))
	}
	return places
}

func (m mount) cgroup(rest string) Cgroup {
	c := Cgroup{
		Hierarchy: m.hierarchy, Names: strings.FieldsFunc(rest, func(r rune) bool { return r == '/' }),
		folder: path.Join(m.point, rest), path: strings.TrimSuffix(strings.TrimSuffix(m.root, "/")+"/"+rest, "/"),
	}
	if info, err := os.Stat(m.point); err == nil {
		c.Top = untrusted.Describe(info).Inode
	}
	return c
}

func (c Cgroup) exists() bool {
	info, err := os.Stat(c.folder)
	return err == nil && info.IsDir()
}

func (c Cgroup) advice() string {
	entries, _ := os.ReadDir(path.Dir(c.folder))
	var siblings []string
	for _, entry := range entries {
		if entry.IsDir() {
			siblings = append(siblings, entry.Name())
		}
	}
	if hint := spell.Suggest(path.Base(c.folder), slices.Values(siblings)); hint != "" {
		return printable.Text(hint)
	}
	return "; /proc/PID/cgroup tells a process's"
}

// Contains reports whether a process is in the scope.
func (s *Scope) Contains(p Process) bool {
	return s == nil || s.hasPath(Unified, p.paths[Unified]) || s.hasPath(Legacy, p.paths[Legacy]) ||
		slices.ContainsFunc(s.Cgroups, func(c Cgroup) bool { return s.hasPath(c.Hierarchy, p.paths[c.Hierarchy]) })
}

// Excludes reports whether a process exists and is outside the scope.
func (s *Scope) Excludes(pid int) bool {
	p, err := OfProcess(pid)
	return err == nil && !s.Contains(p)
}

func (s *Scope) hasPath(hierarchy, cgroup string) bool {
	for _, c := range s.Cgroups {
		if _, ok := below(cgroup, c.path); ok && c.Hierarchy == hierarchy && cgroup != "" {
			return true
		}
	}
	for name := range strings.SplitSeq(cgroup, "/") {
		id, _ := parseName(name, "")
		if slices.ContainsFunc(s.Containers, func(c ID) bool { return id == c.Text || c.IsPrefix && strings.HasPrefix(id, c.Text) }) {
			return true
		}
	}
	return false
}

// PIDs lists the processes that are in the scope now, in order.
func (s *Scope) PIDs() []int {
	var pids []int
	for _, p := range Processes() {
		if s.Contains(p) {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

// PerfFolders returns the scope as folders of the hierarchy that perf events can be confined by, or
// nil if some part of it has none there.
func (s *Scope) PerfFolders() []string {
	own, _ := readProcess("self")
	all := mounts()
	at := slices.IndexFunc(all, func(m mount) bool {
		return m.hierarchy == "perf_event" || m.hierarchy == Unified && own.paths["perf_event"] == ""
	})
	if at < 0 {
		return nil
	}
	m := all[at]
	var folders []string
	for _, c := range s.Cgroups {
		rest, ok := below(c.path, m.root)
		if !ok || !m.cgroup(rest).exists() || c.Hierarchy != Unified && c.Hierarchy != Legacy {
			return nil
		}
		folders = append(folders, m.cgroup(rest).folder)
	}
	for _, id := range s.Containers {
		before := len(folders)
		m.walk(func(rest string) {
			if found, _ := parseName(path.Base(rest), ""); found == id.Text {
				folders = append(folders, path.Join(m.point, rest))
			}
		})
		if len(folders) == before {
			return nil
		}
	}
	return outermost(folders)
}

// outermost drops the folders that are at or below another.
func outermost(folders []string) (kept []string) {
	for _, folder := range slices.Sorted(slices.Values(folders)) {
		if !slices.ContainsFunc(kept, func(outer string) bool { _, ok := below(folder, outer); return ok }) {
			kept = append(kept, folder)
		}
	}
	return kept
}

package container

import (
	"os"
	"slices"
	"strings"
)

// mount is a place where a hierarchy, or a part of it, can be seen.
type mount struct {
	hierarchy string
	point     string
	root      string // the cgroup at that point, as /proc spells it
}

// mounts leaves out the hierarchies of v1 that have only a name, which a probe cannot cheaply reach.
func mounts() []mount {
	const root, point, kind, options = 3, 4, 0, 2 // the fields before the dash, and after it
	own, _ := readProcess("self")
	text, _ := os.ReadFile("/proc/self/mountinfo") // without it there are none to see
	var found []mount
	for line := range strings.Lines(string(text)) {
		head, tail, _ := strings.Cut(line, " - ")
		before, after := strings.Split(head, " "), strings.Split(strings.TrimSuffix(tail, "\n"), " ")
		if len(before) <= point || len(after) <= options || after[kind] != "cgroup" && after[kind] != "cgroup2" {
			continue
		}
		unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
		m := mount{hierarchy: Unified, point: unescape(before[point]), root: unescape(before[root])}
		if after[kind] == "cgroup" {
			controllers := slices.DeleteFunc(strings.Split(after[options], ","), func(option string) bool {
				return own.paths[option] == "" || strings.HasPrefix(option, "name=")
			})
			if len(controllers) == 0 {
				continue
			}
			if m.hierarchy = controllers[0]; slices.Contains(controllers, Legacy) {
				m.hierarchy = Legacy
			}
		}
		found = append(slices.DeleteFunc(found, func(covered mount) bool { return covered.point == m.point }), m)
	}
	return found
}

// mainMounts returns those of the Hierarchies.
func mainMounts() []mount {
	return slices.DeleteFunc(mounts(), func(m mount) bool { return m.hierarchy != Unified && m.hierarchy != Legacy })
}

// below returns the rest of a path that is at or below a folder.
func below(path, folder string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(path+"/", strings.TrimSuffix(folder, "/")+"/")
	return strings.TrimSuffix(rest, "/"), ok
}

package container

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dowse/dowse/internal/printable"
)

// Container is one that has a cgroup now.
type Container struct {
	Info
	PIDs []int // of the processes that dowse can see in it
}

// List returns the containers in the order of their IDs. It looks at processes as well as at
// folders, since from inside a container only one of them may show the others.
func List() []Container {
	byID := map[string]*Container{}
	add := func(info Info) *Container {
		if byID[info.ID] == nil {
			byID[info.ID] = &Container{Info: info}
		}
		return byID[info.ID]
	}
	for _, m := range mainMounts() {
		m.walk(func(rest string) { add(Parse(path.Join(m.root, rest))) })
	}
	for _, p := range Processes() {
		c := add(p.Info)
		c.PIDs = append(c.PIDs, p.PID)
	}
	delete(byID, "")
	var all []Container
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		all = append(all, *byID[id])
	}
	return all
}

// walk visits each cgroup by its path from the mount point, parents first.
func (m mount) walk(visit func(rest string)) {
	_ = fs.WalkDir(os.DirFS(m.point), ".", func(rest string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() { // one that is removed meanwhile is no longer of interest
			visit(rest)
		}
		return nil
	})
}

// ErrUnknown is wrapped by the error for a container or a cgroup that does not exist.
var ErrUnknown = errors.New("there is no")

// Resolve finds the one container with an ID, or whose ID starts so. Its error lists the candidates.
func Resolve(prefix string, all []Container) (Container, error) {
	prefix = normalID(prefix)
	if i := slices.IndexFunc(all, func(c Container) bool { return c.ID == prefix }); i >= 0 {
		return all[i], nil
	}
	matches := slices.DeleteFunc(slices.Clone(all), func(c Container) bool { return prefix == "" || !strings.HasPrefix(c.ID, prefix) })
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		return Container{}, fmt.Errorf("%d containers start with %q; give more of one's ID:%s", len(matches), prefix, candidates(matches))
	case len(all) == 0:
		return Container{}, fmt.Errorf("%w container %q, nor any other that dowse can see; any cgroup can be given with --cgroup", ErrUnknown, prefix)
	}
	return Container{}, fmt.Errorf("%w container %q; give the start of one of these IDs:%s", ErrUnknown, prefix, candidates(all))
}

// normalID takes an ID as Kubernetes shows it too: containerd://ID.
func normalID(id string) string {
	if _, bare, isURL := strings.Cut(id, "://"); isURL {
		id = bare
	}
	return strings.TrimSpace(id)
}

// candidates shows enough of each ID to tell it from its neighbours.
func candidates(sorted []Container) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for i, c := range sorted {
		id, command := c.ShortID(), "-"
		if i > 0 && sorted[i-1].ShortID() == id || i+1 < len(sorted) && sorted[i+1].ShortID() == id {
			id = c.ID
		}
		if len(c.PIDs) > 0 {
			command = fmt.Sprintf("%s (pid %d)", Name(c.PIDs[0]), c.PIDs[0])
		}
		if c.Pod != "" {
			command += " in pod " + c.Pod
		}
		fmt.Fprintf(table, "\n  %s\t%s\t%s", printable.Text(id), cmp.Or(c.Runtime, "-"), printable.Text(command))
	}
	_ = table.Flush() // into memory
	return text.String()
}

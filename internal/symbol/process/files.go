package process

import (
	"fmt"
	"os"
	"strings"

	"github.com/dowse/dowse/internal/procfs"
	"github.com/dowse/dowse/internal/symbol/sideband"
	"github.com/dowse/dowse/internal/untrusted"
)

// Beyond this many, files are opened only when a name is needed.
const maxHeldFiles = 4096

// files shares one File among all the processes that map it.
type files struct {
	byIdentity map[identity]*File
	all        []*File
	roots      map[rootKey]untrusted.Root
	held       int
}

// isGenerated recognises the names that the kernel gives to memory with no file behind it.
func isGenerated(path string) bool {
	return path != VDSO && (!strings.HasPrefix(path, "/") || path == "//anon" || path == "/dev/zero" || path == "/anon_hugepage")
}

func (c *files) mapping(tid int, region sideband.Region, since uint64) Mapping {
	m := Mapping{Start: region.Start, End: region.End, Offset: region.Offset, since: since}
	id := identity{trimDeleted(region.Path), region.BuildID, region.Device, region.Inode}
	if isGenerated(id.Path) {
		return m
	}
	link := procfs.Path(tid, fmt.Sprintf("map_files/%x-%x", m.Start, m.End))
	m.File = c.file(id, tid, link)
	// A build ID is only a claim, and a copy has the same. Names and breakpoints need the very file.
	if info := m.File.Info(); id.BuildID != "" && info != nil {
		if mapped, err := untrusted.Identify(link); err == nil && mapped != untrusted.Describe(info).ID {
			id.device, id.inode = mapped.Device, mapped.Inode
			m.File = c.file(id, tid, link)
		}
	}
	return m
}

func (c *files) file(id identity, tid int, link string) *File {
	f := c.byIdentity[id]
	if f == nil || f.Intact() != nil {
		f = &File{identity: id, Root: c.root(tid)}
		c.byIdentity[id], c.all = f, append(c.all, f)
	}
	if id.Path != VDSO && f.Info() == nil && c.held < maxHeldFiles && f.open(c.root(tid), link) == nil {
		c.held++
	}
	return f
}

// rootKey is zero for a thread that has gone.
type rootKey struct {
	namespace string
	folder    untrusted.ID
}

func rootKeyOf(tid int) rootKey {
	namespace, _ := os.Readlink(procfs.Path(tid, "ns/mnt"))
	folder, err := untrusted.Identify(procfs.Path(tid, "root"))
	if err != nil {
		return rootKey{}
	}
	return rootKey{namespace, folder}
}

// root holds a thread's root folder, if it is not dowse's own.
func (c *files) root(tid int) untrusted.Root {
	if c.roots == nil {
		c.roots = map[rootKey]untrusted.Root{{}: {}, rootKeyOf(os.Getpid()): {}}
	}
	key := rootKeyOf(tid)
	if _, known := c.roots[key]; !known && c.held < maxHeldFiles {
		if root, err := untrusted.OpenRoot(procfs.Path(tid, "root")); err == nil {
			c.roots[key] = root
			c.held++
		}
	}
	return c.roots[key]
}

func (c *files) close() {
	for _, f := range c.all {
		if f.Info() != nil {
			f.handle.Close()
		}
	}
	for _, root := range c.roots {
		root.Close()
	}
}

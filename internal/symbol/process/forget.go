package process

import (
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/dowse/dowse/internal/procfs"
	"github.com/dowse/dowse/internal/symbol/sideband"
	"github.com/dowse/dowse/internal/untrusted"
)

// Forget drops the images that ended before a time, even those that a probe has seen. It closes and
// returns the files that nothing maps any more, which would otherwise keep their disk space, and
// their container's file system, for as long as the run lasts.
func (t *Tracker) Forget(before uint64) []*File {
	t.mu.Lock()
	defer t.unlock()
	t.catchUp()
	t.endVanished()
	t.ended = slices.DeleteFunc(t.ended, func(im *image) bool { return im.confirmed < before })
	files, roots := map[*File]bool{}, map[untrusted.Root]bool{{}: true}
	for _, history := range t.images {
		for _, im := range slices.Clone(history) {
			if im.exited && im.confirmed < before {
				im.needed = false
				t.forget(im)
			} else {
				im.noteUses(files, roots)
			}
		}
	}
	return t.files.keepOnly(files, roots)
}

// endVanished ends the images whose exit went unreported, as it does outside a watched cgroup.
func (t *Tracker) endVanished() {
	for pid := range t.images {
		if im := t.current(pid); !im.exited {
			if _, err := os.Stat(procfs.Path(pid, "")); errors.Is(err, os.ErrNotExist) {
				t.end(im, sideband.Now())
			}
		}
	}
}

func (im *image) noteUses(files map[*File]bool, roots map[untrusted.Root]bool) {
	for _, m := range im.mappings {
		files[m.File] = true
	}
	for _, m := range im.retired {
		files[m.File] = true
	}
	if im.jit != nil {
		roots[im.jit.root] = true
	}
}

// Keep spares the file from Forget, for a caller that holds on to its handle.
func (f *File) Keep() { f.kept.Store(true) }

func (c *files) keepOnly(files map[*File]bool, roots map[untrusted.Root]bool) (closed []*File) {
	c.all = slices.DeleteFunc(c.all, func(f *File) bool {
		if files[f] || f.kept.Load() {
			roots[f.Root] = true
			return false
		}
		if c.byIdentity[f.identity] == f {
			delete(c.byIdentity, f.identity)
		}
		if closed = append(closed, f); f.Info() != nil {
			f.handle.Close()
			c.held = max(c.held-1, 0) // one that was opened late was never counted
		}
		return true
	})
	maps.DeleteFunc(c.roots, func(_ rootKey, root untrusted.Root) bool {
		if !roots[root] {
			root.Close()
			c.held--
		}
		return !roots[root]
	})
	return closed
}

package syscalls

import (
	"fmt"
	"maps"
	"slices"
	"sync"
)

// kind is a sort of argument: what to record of it, and how to show that.
type kind struct {
	captures func(place) []capture
	show     func(w *writer, i int)
	// showMemory takes the place of show where the argument points to its whole part.
	showMemory func(w *writer, i int, m memory)
	ignored    func(c *call, i int) bool
}

var kinds = sync.OnceValue(func() map[string]*kind {
	all := map[string]*kind{}
	for name, s := range sets() {
		all[name] = scalar(func(w *writer, n uint64) *writer {
			w.text = s.append(w.text, uint64(uint32(n)))
			return w
		})
	}
	for _, group := range []map[string]*kind{numberKinds(), textKinds(), fileKinds(), socketKinds(), waitingKinds(), processKinds()} {
		maps.Copy(all, group)
	}
	return all
})

func scalar(show func(w *writer, n uint64) *writer) *kind {
	return &kind{show: func(w *writer, i int) { show(w, w.registers[i]) }}
}

// object is a pointer to something of a fixed size.
func object(size int, show func(w *writer, m memory)) *kind {
	return &kind{
		captures:   func(p place) []capture { return []capture{p.object(size)} },
		showMemory: func(w *writer, _ int, m memory) { show(w, m) },
	}
}

func (k *kind) ignoredIf(ignored func(c *call, i int) bool) *kind {
	k.ignored = ignored
	return k
}

func (w *writer) int32(n uint64) *writer { return w.signed(int64(int32(n))) }

func numberKinds() map[string]*kind {
	return map[string]*kind{
		"int":     scalar((*writer).int32),
		"uint":    scalar(func(w *writer, n uint64) *writer { return w.unsigned(uint64(uint32(n))) }),
		"long":    scalar(func(w *writer, n uint64) *writer { return w.signed(int64(n)) }),
		"size":    scalar((*writer).unsigned),
		"hex":     scalar((*writer).hex),
		"pointer": scalar((*writer).pointer),
		"intref":  object(4, func(w *writer, m memory) { w.put("[").signed(m.i32(0)).put("]") }),
	}
}

// mostVectors is how many elements of an array of struct iovec are shown.
const mostVectors = 6

const iovecSize = 16

func textKinds() map[string]*kind {
	buffer := func(p place) []capture { return []capture{p.bytes(p.register(0), p.length(), p.StringLimit)} }
	return map[string]*kind{
		"path": pathKind(), "name": pathKind(), "cwd": pathKind(),
		"buffer": {captures: buffer, showMemory: func(w *writer, i int, m memory) { w.quoted(m, uint64(len(m)) < w.length(i)) }},
		"random": {captures: buffer, showMemory: func(w *writer, i int, m memory) {
			w.put(`"`)
			for _, b := range m {
				w.text = fmt.Appendf(w.text, `\x%02x`, b)
			}
			if w.put(`"`); uint64(len(m)) < w.length(i) {
				w.put("...")
			}
		}},
		"iovec": {
			captures: func(p place) []capture { return p.vectors(p.register(0), p.register(1)) },
			show:     func(w *writer, i int) { w.vectors(i, w.registers[i], w.registers[i+1]) },
		},
	}
}

func pathKind() *kind {
	return &kind{captures: place.path, show: showPath}
}

func showPath(w *writer, i int) {
	if path, complete := w.path(i); complete || len(path) > 0 {
		w.quoted(path, !complete)
	} else {
		w.pointer(w.registers[i])
	}
}

// path returns as much of a path as was read.
func (c *call) path(i int) (path memory, complete bool) {
	if path, read := c.memory(i, second); read {
		return path, len(path) < longestPath
	}
	path, read := c.memory(i, whole)
	return path, read && len(path) < shortPath
}

// length is how much of a buffer, whose size is the next argument, holds data.
func (w *writer) length(i int) uint64 {
	if w.args[i].out {
		return min(uint64(w.value), w.registers[i+1])
	}
	return w.registers[i+1]
}

func (w *writer) vectors(i int, address, count uint64) {
	array, read := w.memory(i, vector)
	if !read {
		w.pointer(address)
		return
	}
	left := uint64(w.value)
	w.list(len(array)/iovecSize, count, func(n int) {
		base, size := array.u64(iovecSize*n), array.u64(iovecSize*n+8)
		used := size
		if w.args[i].out {
			used = min(size, left)
			left -= used
		}
		w.put("{iov_base=")
		if data, read := w.memory(i, firstEntry+n); read {
			w.quoted(data[:min(uint64(len(data)), used)], uint64(len(data)) < used)
		} else {
			w.pointer(base)
		}
		w.put(", iov_len=").unsigned(size).put("}")
	})
}

func oneOf(n uint64, values ...uint64) bool { return slices.Contains(values, n) }

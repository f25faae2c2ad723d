package symbol

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/dowse/dowse/internal/symbol/cpython"
	"github.com/dowse/dowse/internal/symbol/object"
	"github.com/dowse/dowse/internal/untrusted"
	"github.com/dowse/dowse/internal/unwind"
)

// rules is what unwinding needs of one file.
type rules struct {
	build sync.Once
	built atomic.Bool
	table unwind.Table // by value, so that whoever points at it keeps these rules in the cache

	findPython sync.Once // apart from the table, since a copy of the stack cannot make up for its delay
	python     *cpython.Interpreter
}

// fileKey tells files apart, however each was come by.
type fileKey struct {
	path          string // of one that is not on disk
	inode         uint64 // without its device, which differs in each container of an image
	size, changed int64
}

// ruleCache shares a file's rules for as long as anything has them, or their table.
type ruleCache struct {
	mu     sync.Mutex
	byFile map[fileKey]weak.Pointer[rules]
	recent []*rules // made since the last forget, perhaps ahead of their mapping
}

func (c *ruleCache) of(path string, info fs.FileInfo) *rules {
	key := fileKey{path: path}
	if info != nil {
		details := untrusted.Describe(info)
		key = fileKey{inode: details.Inode, size: info.Size(), changed: details.Changed}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	found := c.byFile[key].Value()
	if found == nil {
		found = new(rules)
		c.byFile[key], c.recent = weak.Make(found), append(c.recent, found)
	}
	return found
}

func (c *ruleCache) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent = nil
	maps.DeleteFunc(c.byFile, func(_ fileKey, r weak.Pointer[rules]) bool { return r.Value() == nil })
}

func (r *Resolver) buildRules(rules *rules, path string, o *object.Object, intact func() error) {
	rules.build.Do(func() {
		defer rules.built.Store(true)
		var table *unwind.Table
		err := intact()
		if err == nil {
			table, err = unwind.Build(o.ELF, o.GoTable())
		}
		if err != nil {
			r.warn(fmt.Sprintf("%s: stacks through it may be broken: %v", path, err))
		}
		rules.table = *cmp.Or(table, unwind.Opaque)
	})
}

func (r *Resolver) pythonIn(p placed, path string) *cpython.Interpreter {
	p.rules.findPython.Do(func() {
		var err error
		if p.rules.python, err = cpython.Find(p.object.ELF); err != nil {
			r.warn(fmt.Sprintf("%s: its stacks have no Python functions: %v", path, err))
		}
	})
	return p.rules.python
}

package process

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/dowse/dowse/internal/symbol/perfmap"
	"github.com/dowse/dowse/internal/symbol/sideband"
	"github.com/dowse/dowse/internal/untrusted"
)

// JIT is the perf map of a process that generates code.
type JIT struct {
	Path    string
	pid     int
	root    untrusted.Root
	owner   int // negative if unknown
	started time.Time

	mu      sync.Mutex
	file    *os.File
	symbols perfmap.Map
}

func newJIT(im *image, root untrusted.Root) *JIT {
	ownPID, owner, ok := readCredentials(im.pid)
	if !ok {
		owner = -1
	}
	const clockSlack = time.Second // file times are coarse
	age := time.Duration(sideband.Now()-im.start) + clockSlack
	return &JIT{Path: fmt.Sprintf("/tmp/perf-%d.map", ownPID), pid: im.pid, root: root, owner: owner, started: time.Now().Add(-age)}
}

// hold opens the map if it exists by now, since a container's /tmp goes when its process does.
func (j *JIT) hold() {
	j.mu.Lock()
	defer j.mu.Unlock()
	_ = j.open() // Lookup tries again, and reports
}

func (j *JIT) open() error {
	if j.file != nil {
		return nil
	}
	file, err := j.root.OpenNoFollow(j.Path) // or any process could have a file of root's read as its names
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil {
		err = j.check(info)
	}
	if err != nil {
		file.Close()
		return err
	}
	j.file = file
	return nil
}

func (j *JIT) check(info os.FileInfo) error {
	switch details := untrusted.Describe(info); {
	case details.Owner != 0 && j.owner >= 0 && details.Owner != j.owner:
		return fmt.Errorf("it belongs to user %d, not to the process's user", details.Owner)
	case details.Owner != j.owner && details.Links > 1:
		return errors.New("it is a hard link to another user's file")
	case info.ModTime().Before(j.started):
		return fmt.Errorf("it was left by an earlier process: %w", os.ErrNotExist)
	}
	return nil
}

// Update reads what the map has gained. The error matches os.ErrNotExist if there is no map.
func (j *JIT) Update() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.open(); err != nil {
		return err
	}
	info, err := j.file.Stat()
	if err != nil {
		return err
	}
	return j.symbols.Update(j.file, info.Size())
}

// Lookup names generated code, as of the last Update.
func (j *JIT) Lookup(address uint64) (perfmap.Symbol, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.symbols.Lookup(address)
}

func (j *JIT) close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.file != nil {
		j.file.Close()
	}
}

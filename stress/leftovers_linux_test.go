package stress

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"

	"github.com/dowse/dowse/internal/tracefs"
)

// object is a BPF program, map or link. The kernel does not soon use an ID again.
type object struct {
	kind string
	id   uint32
}

func (o object) open() (io.Closer, error) {
	switch o.kind {
	case "prog":
		return ebpf.NewProgramFromID(ebpf.ProgramID(o.id))
	case "map":
		return ebpf.NewMapFromID(ebpf.MapID(o.id))
	}
	return link.NewFromID(link.ID(o.id))
}

// objects are those that a process has been seen to hold.
type objects struct{ seen sync.Map }

var objectID = regexp.MustCompile(`(?m)^(prog|map|link)_id:\s+(\d+)$`)

func (o *objects) note(pid int) {
	descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid)) // it may end, or close any, at any time
	for _, fd := range descriptors {
		info, _ := os.ReadFile(fmt.Sprintf("/proc/%d/fdinfo/%s", pid, fd.Name()))
		for _, match := range objectID.FindAllStringSubmatch(string(info), -1) {
			id, _ := strconv.ParseUint(match[2], 10, 32)
			o.seen.Store(object{match[1], uint32(id)}, nil)
		}
	}
}

func (o *objects) gone() error {
	for key := range o.seen.Range {
		opened, err := key.(object).open()
		if err == nil {
			opened.Close()
		}
		if !errors.Is(err, os.ErrNotExist) {
			return cmp.Or(err, fmt.Errorf("BPF object %v is left", key))
		}
	}
	return nil
}

// noProbesDefined looks for the portable engine's breakpoints in the trial's programs.
func (t *trial) noProbesDefined() error {
	root, err := tracefs.Root()
	if err != nil {
		return err
	}
	defined, err := root.ReadFile(tracefs.Uprobes)
	if errors.Is(err, os.ErrPermission) && tracefs.Lockdown() != "" { // so nobody can define one
		return nil
	}
	return cmp.Or(err, unless(!bytes.Contains(defined, []byte(t.folder)), "probes are left in tracefs:\n%s", defined))
}

// status is a field of /proc/PID/status, or empty if the process has gone.
func status(pid int, field string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(text), "\n"+field+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

func isStopped(pid int) bool { return strings.Contains(status(pid, "State"), "stop") }

// untouched says what a tracer has left in the process: a hold on it, a raised semaphore or a breakpoint.
func (w *witness) untouched() error {
	pid := w.processID()
	if isStopped(pid) || status(pid, "TracerPid") != "0" {
		return fmt.Errorf("the target's state is %q and its tracer %q", status(pid, "State"), status(pid, "TracerPid"))
	}
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	if err != nil {
		return err
	}
	defer memory.Close()
	var semaphore [2]byte
	if _, err := memory.ReadAt(semaphore[:], w.semaphoreAddress.Load()); err != nil || semaphore != [2]byte{} {
		return cmp.Or(err, errors.New("the target's semaphore is raised"))
	}
	mappings, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	for line := range strings.Lines(string(mappings)) {
		var start, end, offset int64
		var permissions, device, inode, path string
		_, _ = fmt.Sscanf(line, "%x-%x %s %x %s %s %s", &start, &end, &permissions, &offset, &device, &inode, &path) // not all have a path
		if strings.Contains(permissions, "x") && strings.HasPrefix(path, w.t.folder) {
			err = cmp.Or(err, sameCode(io.NewSectionReader(memory, start, end-start), path, offset))
		}
	}
	return err
}

func sameCode(mapped io.Reader, path string, offset int64) error {
	code, err := io.ReadAll(mapped)
	file, fileErr := os.ReadFile(path)
	if err := cmp.Or(err, fileErr); err != nil {
		return err
	}
	return unless(bytes.HasPrefix(file[offset:], code), "a breakpoint is left in %s", path)
}

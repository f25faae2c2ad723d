package syscalls

import (
	"debug/elf"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/dowse/dowse/internal/procfs"
	"github.com/dowse/dowse/internal/untrusted"
)

// addBlocked finds, once, the calls that were waiting before the trace began: those of the threads
// from which nothing has come. Only their registers are known.
func (t *tracker) addBlocked() {
	for _, pid := range t.subject.PIDs {
		if !is64Bit(pid) {
			continue
		}
		threads, _ := procfs.Threads(pid) // one that has gone has none
		for _, tid := range threads {
			if c := blockedCall(tid); c != nil && t.threads[tid] == nil && (t.Calls == nil || slices.Contains(t.Calls, c.name)) {
				c.pid, c.tid, c.noticed = pid, tid, t.began
				t.threads[tid] = c
			}
		}
	}
	t.subject.PIDs = nil
}

func is64Bit(pid int) bool {
	program, err := untrusted.Open(procfs.LivePath(pid, "exe"))
	if err != nil {
		return false
	}
	defer program.Close()
	var header [elf.EI_CLASS + 1]byte
	_, err = program.ReadAt(header[:], 0)
	return err == nil && elf.Class(header[elf.EI_CLASS]) == elf.ELFCLASS64
}

// blockedCall returns nil for a thread that is gone, is running or is in no call.
func blockedCall(tid int) *call {
	text, _ := os.ReadFile(procfs.Path(tid, "syscall"))
	var c call
	words := strings.Fields(string(text))
	if len(words) <= len(c.registers) {
		return nil
	}
	for i := range c.registers {
		c.registers[i], _ = strconv.ParseUint(words[1+i], 0, 64)
	}
	for _, s := range signatures() {
		if s.number >= 0 && strconv.Itoa(s.number) == words[0] {
			c.signature = s
			return &c
		}
	}
	return nil
}

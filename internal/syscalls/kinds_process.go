package syscalls

import (
	"bytes"
	"fmt"
	"math"
	"math/bits"
	"os"
	"strconv"
	"strings"

	"github.com/dowse/dowse/internal/consume/datum"
)

const (
	// mostArguments is how many of a command's arguments are shown.
	mostArguments = 32
	// commandLineSize is how much of a new program's command line is read.
	commandLineSize = 2048

	utsnameFieldSize = 65
	cloneSignalMask  = 0xff
	signalCount      = 64
)

func processKinds() map[string]*kind {
	return map[string]*kind{
		"program": {captures: captureProgram, show: showPath},
		"argv":    {captures: captureArguments, show: showArguments},
		// Only the command's first execve, which dowse made, has its whole part.
		"envp":   {showMemory: func(w *writer, _ int, _ memory) { w.put(fmt.Sprintf("/* %d vars */", len(os.Environ()))) }},
		"signal": scalar(func(w *writer, n uint64) *writer { return w.put(signalName(uint64(uint32(n)))) }),
		"sigset": object(8, func(w *writer, m memory) { w.signalSet(m.u64(0)) }),
		"sigaction": object(32, func(w *writer, m memory) {
			const hasRestorer = 0x4000000
			w.put("{sa_handler=").named("handler", m.u64(0)).put(", sa_mask=").signalSet(m.u64(24))
			if w.put(", sa_flags=").named("saflags", m.u32(8)); m.u64(8)&hasRestorer != 0 {
				w.put(", sa_restorer=").pointer(m.u64(16))
			}
			w.put("}")
		}),
		"clone": {show: func(w *writer, _ int) {
			w.put("child_stack=").pointer(w.registers[1]).put(", flags=")
			flags, signal := w.registers[0]&^cloneSignalMask, w.registers[0]&cloneSignalMask
			if flags != 0 || signal == 0 {
				w.named("cloneflags", flags)
			}
			if flags != 0 && signal != 0 {
				w.put("|")
			}
			if signal != 0 {
				w.put(signalName(signal))
			}
		}},
		"cloneargs": object(56, func(w *writer, m memory) {
			w.put("{flags=").named("cloneflags", m.u64(0)).put(", exit_signal=").put(signalName(m.u64(32)))
			w.put(", stack=").pointer(m.u64(40)).put(", stack_size=").hex(m.u64(48)).put(", ...}")
		}),
		"waitstatus": {
			captures: func(p place) []capture {
				status := p.bytes(p.register(0), "4", 4)
				status.when = "arg0 > 0"
				return []capture{status}
			},
			showMemory: func(w *writer, _ int, m memory) { w.waitStatus(waitStatus(m.u32(0))) },
		},
		"rlimit": object(16, func(w *writer, m memory) {
			w.put("{rlim_cur=").resourceLimit(m.u64(0)).put(", rlim_max=").resourceLimit(m.u64(8)).put("}")
		}),
		"utsname": object(2*utsnameFieldSize, func(w *writer, m memory) {
			w.put("{sysname=").quoted(datum.UntilNUL(m[:utsnameFieldSize]), false).put(", nodename=").quoted(datum.UntilNUL(m[utsnameFieldSize:]), false).put(", ...}")
		}),
	}
}

// captureProgram is for the path of an exec, whose memory is gone if the call succeeds. The new
// program has a copy after its environment, unless the path was relative to a descriptor.
func captureProgram(p place) []capture {
	all := p.path()
	for i := range all {
		all[i].retryIf = "errno"
	}
	copied := capture{part: second, atReturn: true, isText: true, most: longestPath, address: "curthread->mm->env_end", when: unread(p.bit(whole))}
	if p.index > 0 {
		copied.when += " && (int)self->arg0 == AT_FDCWD"
	}
	return append(all, copied)
}

// captureArguments counts the arguments in self->count as it reads each. One whose page is not in
// memory cannot be read at the return either, but by then the new program has a copy.
func captureArguments(p place) []capture {
	all := []capture{p.array(p.register(0), "0")}
	for n := range mostArguments + 1 {
		all = append(all, capture{
			part: firstEntry + n, isText: true, most: p.StringLimit + 1, address: "this->address", first: "self->count++;",
			inArray: true, guard: "self->array", when: fmt.Sprintf("self->count == %d && (this->address = %s)", n, element(n)),
		})
	}
	count := capture{part: second, inArray: true, guard: "self->count", onFailure: true, text: "lltostr(self->count)"}
	commandLine := capture{
		part: vector, inArray: true, guard: "self->array", atReturn: true, most: commandLineSize,
		address: "curthread->mm->arg_start", length: "curthread->mm->arg_end - curthread->mm->arg_start",
	}
	return append(all, count, commandLine)
}

func showArguments(w *writer, i int) {
	counted, _ := w.memory(i, second)
	count, _ := strconv.Atoi(string(counted)) // there is none before the return
	for _, p := range w.pieces {
		if p.argument == i && p.part >= firstEntry {
			count = max(count, p.part-firstEntry+1)
		}
	}
	if count == 0 {
		w.pointer(w.registers[i])
		return
	}
	copies := w.newArguments(i, count)
	w.list(min(count, mostArguments), uint64(count), func(n int) {
		if text, read := w.memory(i, firstEntry+n); read {
			w.limited(text)
		} else if n < len(copies) && copies[n] != nil {
			w.limited(copies[n])
		} else {
			w.put("?")
		}
	})
}

// newArguments returns the arguments that the new program got from its caller, or none if the two
// lists cannot be lined up. For a script, the kernel has replaced the first with several.
func (w *writer) newArguments(i, count int) [][]byte {
	line, read := w.memory(i, vector)
	if !read || len(line) == commandLineSize || count > mostArguments {
		return nil
	}
	copies := bytes.Split(bytes.TrimSuffix(line, []byte{0}), []byte{0})
	if len(copies) > count {
		copies = copies[len(copies)-count:]
		copies[0] = nil
	}
	return copies
}

func (w *writer) signalSet(set uint64) *writer {
	if bits.OnesCount64(set) >= signalCount*2/3 {
		w.put("~")
		set = ^set
	}
	w.members(signalCount, func(n int) bool { return set>>n&1 != 0 }, func(n int) { w.put(strings.TrimPrefix(signalName(uint64(n+1)), "SIG")) })
	return w
}

func (w *writer) resourceLimit(n uint64) *writer {
	switch {
	case n == math.MaxUint64:
		return w.put("RLIM64_INFINITY")
	case n > 1024 && n%1024 == 0:
		return w.unsigned(n / 1024).put("*1024")
	}
	return w.unsigned(n)
}

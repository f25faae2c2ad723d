package kernel

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/tracefs"
)

// Host is the running kernel. It is safe for concurrent use.
type Host struct {
	cpus int

	mu       sync.Mutex
	features map[engine.Feature]bool
	doubt    error // why a feature could not be probed
}

// NewHost checks that this process may load tracing programs.
func NewHost() (*Host, error) {
	// The kernel checks privilege before it reads the instructions, so that leaving them out
	// asks the question without the cost of verifying and compiling a program.
	_, err := loadProgram(&programAttr{kind: unix.BPF_PROG_TYPE_RAW_TRACEPOINT, count: 1, license: cString(license)})
	if !errors.Is(err, unix.EFAULT) {
		return nil, explainUnavailable(err)
	}
	// This command came with 5.10, so a kernel that looks at its descriptors has the rest.
	noProgram := [3]int32{-1, -1}
	if _, _, errno := unix.Syscall(unix.SYS_BPF, unix.BPF_PROG_BIND_MAP, uintptr(unsafe.Pointer(&noProgram)), unsafe.Sizeof(noProgram)); errno == unix.EINVAL {
		return nil, explainUnavailable(errno)
	}
	cpus, err := ebpf.PossibleCPU()
	if err != nil {
		return nil, fmt.Errorf("count CPUs (is /sys mounted?): %w", err)
	}
	return &Host{cpus: cpus, features: map[engine.Feature]bool{}}, nil
}

// CPUs implements engine.Host.
func (h *Host) CPUs() int { return h.cpus }

// Parallelism implements engine.Host. It counts the CPUs that are online, however few dowse itself may run on.
func (h *Host) Parallelism() int {
	if runtime.NumCPU() >= h.cpus {
		return h.cpus
	}
	list, _ := os.ReadFile("/sys/devices/system/cpu/online")
	cpus := 0
	for span := range strings.SplitSeq(string(list), ",") {
		var first, last int
		if n, _ := fmt.Sscanf(span, "%d-%d", &first, &last); n > 0 {
			cpus += 1 + max(last-first, 0)
		}
	}
	return max(cpus, runtime.NumCPU())
}

func explainUnavailable(err error) error {
	switch {
	case errors.Is(err, unix.ENOSYS):
		return &Unavailable{"bpf(2) is missing", "the kernel was built without CONFIG_BPF_SYSCALL, or a sandbox hides it"}
	case errors.Is(err, unix.EINVAL), errors.Is(err, unix.E2BIG):
		return &Unavailable{"this kernel's BPF is too old", "it takes Linux 5.10 or later with CONFIG_BPF_EVENTS"}
	case !errors.Is(err, os.ErrPermission):
		return &Unavailable{"bpf(2) failed", err.Error()}
	case !privileged():
		return &Unavailable{"BPF needs root, or CAP_BPF and CAP_PERFMON", "run it with sudo"}
	}
	return &Unavailable{"bpf(2) is refused in spite of privilege", whoRefuses()}
}

func privileged() bool {
	var sets [2]unix.CapUserData
	if unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]) != nil {
		return false
	}
	has := func(capability int) bool { return sets[capability/32].Effective>>(capability%32)&1 != 0 }
	return has(unix.CAP_SYS_ADMIN) || has(unix.CAP_BPF) && has(unix.CAP_PERFMON)
}

func whoRefuses() string {
	if mode := tracefs.Lockdown(); mode != "" {
		return mode
	}
	return "a container, a seccomp filter, a security module or RLIMIT_MEMLOCK forbids it; run on the host, or in a privileged container"
}

//go:build !linux

package kernel

import (
	"fmt"
	"runtime"
	"time"

	"github.com/cilium/ebpf/btf"

	"github.com/dowse/dowse/internal/btfscan"
	"github.com/dowse/dowse/internal/engine"
)

var errNotLinux = fmt.Errorf("the kernel engine needs Linux, and this is %s", runtime.GOOS)

// Host is the running kernel, which only on Linux can be had.
type Host struct{}

// NewHost fails on this system.
func NewHost() (*Host, error) {
	return nil, &Unavailable{"BPF needs Linux", "this is " + runtime.GOOS}
}

// CPUs implements engine.Host.
func (*Host) CPUs() int { return 0 }

// Parallelism implements engine.Host.
func (*Host) Parallelism() int { return 0 }

// Has implements engine.Host.
func (*Host) Has(engine.Feature) bool { return false }

// Offers is false on this system.
func (*Host) Offers(engine.Trampoline) bool { return false }

// UseTypes does nothing on this system.
func UseTypes(string) {}

// DescribesItself is false on this system.
func DescribesItself() bool { return false }

// ModuleTypes fails on this system.
func ModuleTypes(string) (*btf.Spec, error) { return nil, errNotLinux }

// CheckCounter fails on this system.
func CheckCounter(engine.Counter) error { return errNotLinux }

// CheckBreakpoints fails on this system.
func CheckBreakpoints(engine.BreakpointKind) error { return errNotLinux }

// Types fails on this system.
func Types() (*btf.Spec, error) { return nil, errNotLinux }

// Scan fails on this system.
func Scan(string) (*btfscan.Scan, error) { return nil, errNotLinux }

// TypedModules finds none on this system.
func TypedModules() []string { return nil }

// Member fails on this system.
func Member(string, ...string) (offset, size int, err error) { return 0, 0, errNotLinux }

// Load fails on this system.
func (*Host) Load(engine.Object) (engine.Engine, error) { return nil, errNotLinux }

var entryCosts [entries]func() (time.Duration, error) // nothing runs, so none is called

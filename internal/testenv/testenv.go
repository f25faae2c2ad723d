// Package testenv tells tests what this machine can do. A test that lacks something skips and
// says why; with DOWSE_TEST_STRICT=1 it fails, so that a broken set-up cannot pass as a run of skips.
package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/features"
)

// T is the part of a test that can end it. Both *testing.T and testscript.T have it.
type T interface {
	Skip(args ...any)
	Fatal(args ...any)
}

// Missing ends a test that cannot run on this machine.
func Missing(t T, format string, args ...any) {
	reason := fmt.Sprintf(format, args...)
	if os.Getenv("DOWSE_TEST_STRICT") == "1" {
		t.Fatal(reason + " (DOWSE_TEST_STRICT=1 allows no skip)")
	}
	t.Skip(reason)
}

// NeedRoot ends the test unless it runs as root.
func NeedRoot(t T) {
	if os.Geteuid() != 0 {
		Missing(t, "needs root")
	}
}

// NeedSpeed ends the test in scripts/guest, whose emulated CPUs are slow and distort times.
func NeedSpeed(t T) {
	if os.Getenv("DOWSE_GUEST") != "" {
		t.Skip("needs a real processor")
	}
}

// NeedBPF ends the test unless it may load tracing programs into a kernel that has BTF.
func NeedBPF(t T) {
	if err := probeBPF(); err != nil {
		Missing(t, "needs BPF tracing (Linux with BTF, as root): %v", err)
	}
}

var probeBPF = sync.OnceValue(func() error {
	if runtime.GOOS != "linux" {
		return errors.New("this is " + runtime.GOOS)
	}
	if _, err := os.Stat("/sys/kernel/btf/vmlinux"); err != nil {
		return err
	}
	return features.HaveProgramType(ebpf.RawTracepoint)
})

// NeedTool returns the path of a program on PATH, or ends the test.
func NeedTool(t T, name string) string {
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "needs %s on PATH", name)
	}
	return path
}

// ModuleRoot returns the folder that holds go.mod.
func ModuleRoot() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("no go.mod in or above the current folder")
}

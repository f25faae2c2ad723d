package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// InstallDowse puts the binary at a path: a copy of DOWSE_BINARY, or else a fresh build.
func InstallDowse(path string) error {
	if prebuilt := os.Getenv("DOWSE_BINARY"); prebuilt != "" {
		return CopyProgram(prebuilt, path)
	}
	root, err := ModuleRoot()
	if err != nil {
		return err
	}
	build := exec.Command("go", "build", "-o", path, filepath.Join(root, "cmd", "dowse"))
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, output)
	}
	return nil
}

// CopyProgram makes a copy that anyone may run.
func CopyProgram(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	// A child that was forked meanwhile would hold the copy open, and it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(to, content, 0o755)
}

//go:build !linux

package trace

// Only Linux is traced live, so elsewhere these have nothing to match.

func processGroup() int { return 0 }

func session() int { return 0 }

func canOpen(int) bool { return true }

func moveToCPU(int) (back func() error, err error) { return func() error { return nil }, nil }

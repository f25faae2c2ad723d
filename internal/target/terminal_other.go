//go:build !windows

package target

import "github.com/dowse/dowse/internal/procfs"

func inForeground(pid int) bool {
	s, exists := procfs.ReadStat(pid)
	return exists && s.Group == s.Foreground
}

package target

import (
	"bytes"
	"debug/elf"
	"io"
	"os"
	"os/exec"
	"regexp"

	"github.com/dowse/dowse/internal/procfs"
)

// Libraries returns the paths that the dynamic loader is about to map for a held command. It asks
// that loader, as ldd does, so that the answer follows the same rules and environment.
func (p *Process) Libraries() []string { return p.libraries() }

func listLibraries(pid int) (paths []string) {
	program, _ := os.Readlink(procfs.Path(pid, "exe"))
	loader := interpreter(program)
	if loader == "" {
		return nil
	}
	listing, _ := exec.Command(loader, "--list", program).Output() // the command itself reports a missing library
	for _, match := range regexp.MustCompile(`(?m)^\t(?:.* => )?(/.*) \(0x\w+\)$`).FindAllSubmatch(listing, -1) {
		paths = append(paths, string(match[1]))
	}
	return paths
}

func interpreter(program string) string {
	file, err := elf.Open(program)
	if err != nil {
		return ""
	}
	defer file.Close()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			path, _ := io.ReadAll(io.LimitReader(segment.Open(), 4096))
			return string(bytes.TrimRight(path, "\x00"))
		}
	}
	return ""
}

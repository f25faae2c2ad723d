package top

import (
	"os"
	"strings"

	"github.com/dowse/dowse/internal/procfs"
	"github.com/dowse/dowse/internal/sockets"
)

// openBy lists the files and connections that some processes have open, whether or not they use them.
func openBy(pids []int) (open Details) {
	byNamespace := map[string]map[uint64]sockets.Socket{}
	for _, pid := range pids {
		inodes, names := sockets.Descriptors(pid)
		for _, name := range names {
			if strings.HasPrefix(name, "/") && !strings.HasPrefix(name, "/dev/") {
				open.Files.add(strings.TrimSuffix(name, " (deleted)"), [2]int64{})
			}
		}
		namespace, _ := os.Readlink(procfs.LivePath(pid, "ns/net")) // one that has gone has no sockets
		if len(inodes) > 0 && byNamespace[namespace] == nil {
			byNamespace[namespace] = sockets.InNamespaceOf(pid)
		}
		for _, inode := range inodes {
			if socket, known := byNamespace[namespace][inode]; known {
				open.Connections.add(connection(socket), [2]int64{})
			}
		}
	}
	return open
}

package untrusted

import "golang.org/x/sys/unix"

func physicalMemory() uint64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info)                          // fails only for a bad address
	return uint64(info.Totalram) * uint64(info.Unit) //nolint:unconvert // as in Describe
}

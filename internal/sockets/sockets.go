// Package sockets reads from /proc which TCP and UDP sockets are open.
package sockets

import (
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/dowse/dowse/internal/procfs"
)

// The protocols, by their numbers in IP.
const TCP, UDP = 6, 17

// Socket is one that is open. The port of Remote is zero unless it is connected.
type Socket struct {
	Protocol      int
	Local, Remote netip.AddrPort
}

// InNamespaceOf returns the sockets in a process's network namespace by their inodes, or nil if it has gone.
func InNamespaceOf(pid int) (all map[uint64]Socket) {
	const local, remote, inode = 1, 2, 9
	folder := procfs.LivePath(pid, "net/")
	for name, protocol := range map[string]int{"tcp": TCP, "tcp6": TCP, "udp": UDP, "udp6": UDP} {
		table, err := os.ReadFile(folder + name)
		if err == nil && all == nil {
			all = map[uint64]Socket{}
		}
		for line := range strings.Lines(string(table)) {
			if fields := strings.Fields(line); err == nil && len(fields) > inode {
				if number, err := strconv.ParseUint(fields[inode], 10, 64); err == nil {
					all[number] = Socket{protocol, parseEnd(fields[local]), parseEnd(fields[remote])}
				}
			}
		}
	}
	return all
}

// parseEnd reads 0100007F:0050, in which each four bytes of the address are printed as a number.
func parseEnd(text string) netip.AddrPort {
	digits, portDigits, _ := strings.Cut(text, ":")
	bytes, _ := hex.DecodeString(digits)
	for word := range slices.Chunk(bytes, 4) {
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	address, _ := netip.AddrFromSlice(bytes)
	port, _ := strconv.ParseUint(portDigits, 16, 16)
	return netip.AddrPortFrom(address, uint16(port))
}

// Descriptors returns what a process has open: the inodes of its sockets, and the names of all else.
// It has nothing once it has gone, or if dowse may not look at it.
func Descriptors(pid int) (inodes []uint64, others []string) {
	folder := procfs.LivePath(pid, "fd/")
	descriptors, _ := os.ReadDir(folder)
	for _, descriptor := range descriptors {
		link, _ := os.Readlink(folder + descriptor.Name())
		if number, isSocket := strings.CutPrefix(link, "socket:["); isSocket {
			inode, _ := strconv.ParseUint(strings.TrimSuffix(number, "]"), 10, 64)
			inodes = append(inodes, inode)
		} else {
			others = append(others, link)
		}
	}
	return inodes, others
}

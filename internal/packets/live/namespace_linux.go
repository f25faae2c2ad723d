package live

import (
	"fmt"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/dowse/dowse/internal/packets"
	"github.com/dowse/dowse/internal/procfs"
)

// Namespace is a network namespace.
type Namespace struct {
	ID   uint64   // its inode
	file *os.File // nil for dowse's own
}

// namespacePath takes 0 for dowse itself, whose first thread may have been left in another namespace.
func namespacePath(pid int) string {
	if pid == 0 {
		return "/proc/thread-self/ns/net"
	}
	return procfs.LivePath(pid, "ns/net")
}

// NamespaceID identifies the namespace of a process, or of dowse if pid is 0.
func NamespaceID(pid int) (uint64, error) {
	var info unix.Stat_t
	err := unix.Stat(namespacePath(pid), &info)
	return info.Ino, err
}

// OpenNamespace opens that of a process, or of dowse if pid is 0.
func OpenNamespace(pid int) (*Namespace, error) {
	own, err := NamespaceID(0)
	if err != nil {
		return nil, fmt.Errorf("cannot tell dowse's network namespace; is /proc mounted? %w", err)
	}
	file, err := os.Open(namespacePath(pid))
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil || info.Sys().(*syscall.Stat_t).Ino == own {
		file.Close()
		return &Namespace{ID: own}, err
	}
	return &Namespace{info.Sys().(*syscall.Stat_t).Ino, file}, nil
}

func (n *Namespace) Close() error {
	if n.file == nil {
		return nil
	}
	return n.file.Close()
}

// enter does some work in the namespace. Sockets that it opens stay there.
func (n *Namespace) enter(work func() error) error {
	if n.file == nil {
		return work()
	}
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // and never unlocked, so that the thread runs nothing else
		if err := unix.Setns(int(n.file.Fd()), unix.CLONE_NEWNET); err != nil {
			done <- fmt.Errorf("cannot enter the network namespace, which needs root: %w", err)
			return
		}
		done <- work()
	}()
	return <-done
}

// Interfaces lists Any, and then the others in the order of their indexes.
func (n *Namespace) Interfaces() ([]Interface, error) {
	all := []Interface{{Name: Any, Link: packets.Cooked2, Up: true}}
	err := n.enter(func() error {
		links, err := routingTable(unix.RTM_GETLINK, unix.RTM_NEWLINK)
		if err != nil {
			return err
		}
		for _, link := range links {
			all = append(all, interfaceOf(link))
		}
		slices.SortFunc(all, func(a, b Interface) int { return a.Index - b.Index })
		addresses, err := routingTable(unix.RTM_GETADDR, unix.RTM_NEWADDR)
		for _, address := range addresses {
			index, prefix := addressOf(address)
			if i := slices.IndexFunc(all, func(i Interface) bool { return i.Index == index }); i > 0 && prefix.IsValid() {
				all[i].Addresses = append(all[i].Addresses, prefix)
			}
		}
		return err
	})
	return all, err
}

// route is a message's fixed part, and its attributes by type.
type route struct {
	fixed      []byte
	attributes map[uint16][]byte
}

// routingTable asks once for all interfaces, where package net asks again for each, and omits their hardware.
func routingTable(request int, reply uint16) (routes []route, err error) {
	table, err := syscall.NetlinkRIB(request, unix.AF_UNSPEC)
	if err != nil {
		return nil, fmt.Errorf("cannot list the interfaces: %w", err)
	}
	messages, err := syscall.ParseNetlinkMessage(table)
	for _, message := range messages {
		if attributes, err := syscall.ParseNetlinkRouteAttr(&message); err == nil && message.Header.Type == reply {
			r := route{message.Data, map[uint16][]byte{}}
			for _, attribute := range attributes {
				r.attributes[attribute.Attr.Type] = attribute.Value
			}
			routes = append(routes, r)
		}
	}
	return routes, err
}

func interfaceOf(link route) Interface {
	info := at[unix.IfInfomsg](link.fixed, 0)
	i := Interface{
		Name: unix.ByteSliceToString(link.attributes[unix.IFLA_IFNAME]), Index: int(info.Index), Link: packets.Cooked2,
		Up: info.Flags&unix.IFF_UP != 0, Loopback: info.Flags&unix.IFF_LOOPBACK != 0,
	}
	switch info.Type {
	case unix.ARPHRD_ETHER, unix.ARPHRD_LOOPBACK:
		i.Link = packets.Ethernet
	case unix.ARPHRD_NONE, unix.ARPHRD_RAWIP:
		i.Link = packets.Raw
	}
	return i
}

func addressOf(r route) (index int, prefix netip.Prefix) {
	info := at[unix.IfAddrmsg](r.fixed, 0)
	address, ok := netip.AddrFromSlice(r.attributes[unix.IFA_LOCAL])
	if !ok { // with a local one, this is the peer's
		address, _ = netip.AddrFromSlice(r.attributes[unix.IFA_ADDRESS])
	}
	return int(info.Index), netip.PrefixFrom(address, int(info.Prefixlen))
}

package kernel

import (
	"errors"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The structs here are members of the kernel's union bpf_attr, for 64-bit machines.

type objectName [unix.BPF_OBJ_NAME_LEN]byte

type mapAttr struct {
	kind, keySize, valueSize, entries, flags, innerMap uint32
	_                                                  uint32
	name                                               objectName
	_                                                  uint32
	types, keyType, valueType                          uint32
}

type programAttr struct {
	kind, count           uint32
	instructions, license *byte
	logLevel, logSize     uint32
	log                   *byte
	_                     [2]uint32
	name                  objectName
	_                     uint32
	attachKind            uint32
	types, functionSize   uint32
	functions             *byte
	functionCount         uint32
	_                     [4]uint32
	attachType            uint32
}

type batchAttr struct {
	from, next   *uint32
	keys, values *byte
	count, fd    uint32
}

// bpf issues one command. attr is on the heap or pinned for the call, as is what it points to.
func bpf[T any](command uintptr, attr *T) (int, error) {
	for {
		result, _, errno := unix.Syscall(unix.SYS_BPF, command, uintptr(unsafe.Pointer(attr)), unsafe.Sizeof(*attr))
		switch {
		case errno == 0:
			return int(result), nil
		case errno == unix.EAGAIN && command == unix.BPF_PROG_LOAD: // a signal interrupted the verifier
		default:
			return -1, errno
		}
	}
}

// memlock is held while RLIMIT_MEMLOCK is raised.
var memlock sync.Mutex

// allocate issues a command that takes kernel memory. Kernels before 5.11 charge that to
// RLIMIT_MEMLOCK, and show it by refusing. The limit is then lifted for the one call, so that a
// traced command does not inherit it.
func allocate[T any](command uintptr, attr *T) (int, error) {
	fd, err := bpf(command, attr)
	if !errors.Is(err, unix.EPERM) && !errors.Is(err, unix.ENOMEM) {
		return fd, err
	}
	memlock.Lock()
	defer memlock.Unlock()
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) != nil {
		return fd, err
	}
	for _, raised := range []uint64{unix.RLIM_INFINITY, limit.Max} {
		if raised > limit.Cur && unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: raised, Max: raised}) == nil {
			fd, err = bpf(command, attr)
			_ = unix.Setrlimit(unix.RLIMIT_MEMLOCK, &limit) // lowering it cannot fail
			break
		}
	}
	return fd, err
}

func createMap(attr *mapAttr) (int, error)       { return allocate(unix.BPF_MAP_CREATE, attr) }
func loadProgram(attr *programAttr) (int, error) { return allocate(unix.BPF_PROG_LOAD, attr) }

func loadTypes(encoded []byte) (int, error) {
	return bpf(unix.BPF_BTF_LOAD, &struct {
		types, log    *byte
		size, logSize uint32
	}{types: &encoded[0], size: uint32(len(encoded))})
}

func runProgram(program int) error {
	// The kernel writes its results into the later fields, whatever size it is told.
	_, err := bpf(unix.BPF_PROG_TEST_RUN, &[20]uint32{uint32(program)})
	return err
}

// openTracepoint attaches a program. A typed one was told its tracepoint when it was loaded.
func openTracepoint(name *byte, program int) (int, error) {
	return bpf(unix.BPF_RAW_TRACEPOINT_OPEN, &struct {
		name       *byte
		program, _ uint32
	}{name: name, program: uint32(program)})
}

// storeDescriptor sets the first element of an array of maps or programs.
func storeDescriptor(outer, index, inner int) error {
	key, value := uint32(index), uint32(inner)
	_, err := bpf(unix.BPF_MAP_UPDATE_ELEM, &struct {
		fd, _      uint32
		key, value *uint32
	}{fd: uint32(outer), key: &key, value: &value})
	return err
}

// infoWord reads a word of the kernel's description of a program or a link. It is zero on kernels
// that lack the field.
func infoWord(object, offset int) (uint64, error) {
	info := make([]uint64, offset/8+1)
	_, err := bpf(unix.BPF_OBJ_GET_INFO_BY_FD, &struct {
		fd, size uint32
		info     *uint64
	}{uint32(object), uint32(8 * len(info)), &info[0]})
	return info[offset/8], err
}

func recursionMisses(program int) (uint64, error) { return infoWord(program, 208) }

type linkHeader struct{ program, target, kind, _ uint32 }

type uprobesAttr struct {
	linkHeader
	path                         *byte
	offsets, semaphores, cookies *uint64
	count, _, pid, _             uint32
}

type kprobesAttr struct {
	linkHeader
	flags, count       uint32
	names              **byte
	addresses, cookies *uint64
}

type perfLinkAttr struct {
	linkHeader
	cookie uint64
}

func cString(s string) *byte { return &append([]byte(s), 0)[0] }

// nameOf cuts a name down to what the kernel accepts. It is only for bpftool and its like.
func nameOf(s string) (name objectName) {
	copy(name[:len(name)-1], s)
	for i, c := range name[:min(len(s), len(name)-1)] {
		if letter := c | 0x20; (letter < 'a' || letter > 'z') && (c < '0' || c > '9') {
			name[i] = '_'
		}
	}
	return name
}

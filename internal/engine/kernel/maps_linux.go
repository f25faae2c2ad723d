package kernel

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/cilium/ebpf/btf"
	"golang.org/x/sys/unix"

	"github.com/dowse/dowse/internal/engine"
)

type kernelMap struct {
	engine.Map
	fd     int
	memory []byte // of a Shared map
}

// bytesPerWorker is about as much as the kernel clears in the time that a thread takes to start.
const bytesPerWorker = 512 << 10

func (l *loaded) createMaps(specs []engine.Map) error {
	l.maps = make(map[string]*kernelMap, len(specs))
	size := 0
	for _, spec := range specs {
		l.maps[spec.Name] = &kernelMap{Map: spec}
		size += spec.Size()
	}
	return concurrently(specs, min(1+size/bytesPerWorker, workersAtOnce()), func(_ int, spec engine.Map) error {
		return explainMapError(spec, l.createMap(l.maps[spec.Name]))
	})
}

func (l *loaded) createMap(m *kernelMap) (err error) {
	attr := mapAttr{name: nameOf(m.Name), keySize: 4, valueSize: uint32(m.ValueSize), entries: uint32(m.Entries)}
	switch m.Kind {
	case engine.Shared:
		attr.kind, attr.entries, attr.flags = unix.BPF_MAP_TYPE_ARRAY, max(attr.entries, 1), unix.BPF_F_MMAPABLE
	case engine.Array:
		attr.kind = unix.BPF_MAP_TYPE_ARRAY
	case engine.Hash:
		// Preallocated: otherwise an insertion can fail while there is room, and 5.10 keeps timers out.
		attr.kind, attr.keySize = unix.BPF_MAP_TYPE_HASH, uint32(m.KeySize)
	case engine.Ring:
		m.fd, err = l.createRings(&l.objects, m.Map)
		return err
	case engine.TaskStorage:
		attr.kind, attr.entries, attr.flags = unix.BPF_MAP_TYPE_TASK_STORAGE, 0, unix.BPF_F_NO_PREALLOC
		if err := describeStorage(&attr); err != nil {
			return err
		}
		defer unix.Close(int(attr.types))
	}
	if m.fd, err = l.objects.keep(createMap(&attr)); err != nil {
		return err
	}
	if m.Kind == engine.Shared {
		m.memory, err = l.objects.mmap(m.fd, 0, m.Size(), unix.PROT_READ|unix.PROT_WRITE)
		copy(m.memory, m.Initial)
	}
	return err
}

// describeStorage gives task storage the BTF that the kernel insists on.
func describeStorage(attr *mapAttr) error {
	key := &btf.Int{Name: "int", Size: 4, Encoding: btf.Signed}
	value := &btf.Array{Index: key, Type: &btf.Int{Name: "byte", Size: 1}, Nelems: attr.valueSize}
	var types btf.Builder
	keyID, keyErr := types.Add(key)
	valueID, valueErr := types.Add(value)
	if err := errors.Join(keyErr, valueErr); err != nil {
		return err
	}
	fd, err := loadBuiltTypes(&types)
	attr.types, attr.keyType, attr.valueType = uint32(fd), uint32(keyID), uint32(valueID)
	return err
}

func loadBuiltTypes(types *btf.Builder) (int, error) {
	encoded, err := types.Marshal(nil, &btf.MarshalOptions{Order: binary.NativeEndian})
	if err != nil {
		return -1, err
	}
	return loadTypes(encoded)
}

func explainMapError(m engine.Map, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, unix.ENOMEM), errors.Is(err, unix.E2BIG):
		return &engine.MapSizeError{Map: m, Cause: err}
	case errors.Is(err, unix.EPERM):
		return fmt.Errorf("create map %s of %d bytes: %w (before Linux 5.11 it must fit in ulimit -l, or dowse needs CAP_SYS_RESOURCE)",
			m.Name, m.Size(), err)
	}
	return fmt.Errorf("create map %s: %w", m.Name, err)
}

func (l *loaded) Memory(name string) []byte {
	if m := l.maps[name]; m != nil {
		return m.memory
	}
	return nil
}

// batchBytes is how much Drain asks for at a time.
const batchBytes = 256 << 10

func (l *loaded) Drain(name string, each func(key, value []byte)) error {
	m := l.maps[name]
	if m == nil || m.Kind != engine.Hash {
		return fmt.Errorf("there is no hash map %s to drain", name)
	}
	var position uint32
	attr := batchAttr{fd: uint32(m.fd), next: &position}
	entrySize := m.KeySize + m.ValueSize
	for room := min(m.Entries, 1+batchBytes/entrySize); ; attr.from = &position {
		l.batch = slices.Grow(l.batch[:0], room*entrySize)[:room*entrySize]
		keys, values := l.batch[:room*m.KeySize], l.batch[room*m.KeySize:]
		attr.keys, attr.values, attr.count = &keys[0], &values[0], uint32(room)
		err := l.timers.spare(func() error {
			_, err := bpf(unix.BPF_MAP_LOOKUP_AND_DELETE_BATCH, &attr)
			return err
		})
		if errors.Is(err, unix.ENOSPC) { // one bucket holds more than there is room for
			room *= 2
			continue
		}
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("drain map %s: %w", name, err)
		}
		for range attr.count {
			each(keys[:m.KeySize:m.KeySize], values[:m.ValueSize:m.ValueSize])
			keys, values = keys[m.KeySize:], values[m.ValueSize:]
		}
		if err != nil {
			return nil
		}
	}
}

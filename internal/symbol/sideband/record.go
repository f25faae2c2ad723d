// Package sideband receives the kernel's own account of mappings, forks, execs and exits.
package sideband

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"os"

	"github.com/dowse/dowse/internal/untrusted"
)

// Kind is what a record reports.
type Kind uint8

// The kinds of record.
const (
	Mmap Kind = iota // executable mappings only
	Fork             // of a process or a thread
	Exec
	Renamed // by an exec or not, on a kernel that does not say
	Exit    // of one thread
	Lost    // some records, from about Time on
)

// Record is one event. PIDs are those of the reader's PID namespace.
type Record struct {
	Kind     Kind
	Time     uint64 // CLOCK_MONOTONIC
	PID, TID int
	Parent   int // for Fork
	Region       // for Mmap
}

// Region is a mapping and what the kernel says of its file: a build ID or an inode.
type Region struct {
	Start, End, Offset uint64
	Path               string
	BuildID            string
	Device, Inode      uint64
}

// From linux/perf_event.h.
const (
	recordMmap  = 1
	recordLost  = 2
	recordComm  = 3
	recordExit  = 4
	recordFork  = 7
	recordMmap2 = 10

	miscCommExec    = 1 << 13
	miscMmapBuildID = 1 << 14

	headerSize = 8
	maxBuildID = 20
)

var native = binary.NativeEndian

// decode reads all of a record but its time, and reports whether it is of interest. marksExecs says
// that the kernel tells an exec from another change of name.
func decode(raw []byte, marksExecs bool) (r Record, wanted bool) {
	kind, misc := native.Uint32(raw), native.Uint16(raw[4:])
	body := raw[headerSize:]
	word := func(index int) int { return int(int32(native.Uint32(body[4*index:]))) }
	switch kind {
	case recordLost:
		r.Kind = Lost
		return r, true
	case recordComm:
		r.Kind, r.PID, r.TID = Exec, word(0), word(1)
		if !marksExecs && r.PID == r.TID {
			r.Kind = Renamed
			return r, r.PID > 0
		}
		return r, r.PID > 0 && misc&miscCommExec != 0
	case recordFork:
		r.Kind, r.PID, r.Parent, r.TID = Fork, word(0), word(1), word(2)
	case recordExit:
		r.Kind, r.PID, r.TID = Exit, word(0), word(2)
	case recordMmap:
		r.Kind, r.PID, r.TID, r.Region = Mmap, word(0), word(1), decodeBounds(body[8:], body[32:])
		if info, err := os.Stat(r.Path); err == nil { // the record has only a path to know the file by
			r.Inode = untrusted.Describe(info).Inode
		}
	case recordMmap2:
		r.Kind, r.PID, r.TID, r.Region = Mmap, word(0), word(1), decodeRegion(body[8:], misc)
	}
	return r, r.PID > 0
}

func decodeBounds(body, name []byte) Region {
	path, _, _ := bytes.Cut(name, []byte{0})
	start := native.Uint64(body)
	return Region{Start: start, End: start + native.Uint64(body[8:]), Offset: native.Uint64(body[16:]), Path: string(path)}
}

func decodeRegion(body []byte, misc uint16) Region {
	region := decodeBounds(body, body[56:])
	if identity := body[24:48]; misc&miscMmapBuildID != 0 {
		region.BuildID = hex.EncodeToString(identity[4 : 4+min(identity[0], maxBuildID)])
	} else {
		region.Device = uint64(native.Uint32(identity))<<32 | uint64(native.Uint32(identity[4:]))
		region.Inode = native.Uint64(identity[8:])
	}
	return region
}

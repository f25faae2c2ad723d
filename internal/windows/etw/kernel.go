package etw

import "time"

// The layouts here are those of the kernel's MOF classes, which Microsoft documents under their names.

// Session is EventTrace_Header.
type Session struct {
	BufferSize, Buffers     uint32
	CPUs                    uint32
	Mode                    uint32
	Pointer                 uint8
	EventsLost, BuffersLost uint32
	Boot, Start, End        time.Time // End is zero if the session was never stopped
	Frequency               int64     // of the clock of its records, in Hz
}

// Session reads a Header.
func (r *Record) Session() (s Session, err error) {
	const timeZoneSize, systemTime, cycleCounter = 176, 2, 3
	c := r.fields()
	s.BufferSize = c.u32()
	c.take(8) // versions
	s.CPUs, s.End = c.u32(), fileTime(c.u64())
	c.take(8) // the timer's resolution, and the most that the file may hold
	s.Mode, s.Buffers = c.u32(), c.u32()
	c.take(8) // the first buffers, and the size of a pointer
	s.Pointer, s.EventsLost = r.Pointer, c.u32()
	megahertz := c.u32()
	c.take(2*int(r.Pointer) + timeZoneSize)
	s.Boot, s.Frequency, s.Start = fileTime(c.u64()), int64(c.u64()), fileTime(c.u64())
	switch c.u32() {
	case systemTime:
		s.Frequency = 1e7
	case cycleCounter:
		s.Frequency = int64(megahertz) * 1e6
	}
	s.BuffersLost = c.u32()
	return s, c.end("the header")
}

// fileTime converts from units of 100 ns since 1601.
func fileTime(units uint64) time.Time {
	const secondsTo1970 = 11644473600
	if units == 0 {
		return time.Time{}
	}
	return time.Unix(int64(units/1e7)-secondsTo1970, int64(units%1e7)*100)
}

// Process is Process_TypeGroup1.
type Process struct {
	PID, Parent   uint32
	Status        uint32
	Name, Command string
}

// Process reads the start, end or rundown of a process.
func (r *Record) Process() (p Process, err error) {
	c := r.fields()
	c.pointer()
	p.PID, p.Parent = c.u32(), c.u32()
	c.u32()
	p.Status = c.u32()
	if r.Version >= 3 {
		c.pointer()
	}
	if r.Version >= 4 {
		c.u32()
	}
	if c.u32() != 0 { // a TOKEN_USER, and then its SID
		c.take(2*int(r.Pointer) - 4 + 1)
		c.take(6 + 4*int(c.u8()))
	}
	if p.Name = c.narrow(); r.Version >= 2 {
		p.Command = c.wide()
	}
	return p, c.end("a process")
}

// Thread reads the start, end or rundown of a thread.
func (r *Record) Thread() (pid, tid uint32, err error) {
	c := r.fields()
	pid, tid = c.u32(), c.u32()
	return pid, tid, c.end("a thread")
}

// BasePriority reads that of the same records as Thread. It is 0 in those that lack it.
func (r *Record) BasePriority() uint8 {
	if at := 2*4 + 7*int(r.Pointer) + 4; r.Version >= 3 && at < len(r.Data) {
		return r.Data[at]
	}
	return 0
}

// Switch is CSwitch.
type Switch struct {
	New, Old                 uint32
	NewPriority, OldPriority uint8
	OldState                 uint8
}

// The states of a thread that leaves a CPU and is not ready to go on.
const (
	StateTerminated = 4
	StateWaiting    = 5
)

// Switch reads a ContextSwitch.
func (r *Record) Switch() (s Switch, err error) {
	c := r.fields()
	s.New, s.Old, s.NewPriority, s.OldPriority = c.u32(), c.u32(), c.u8(), c.u8()
	c.take(4) // the C-state, and why the old one waits
	s.OldState = c.u8()
	return s, c.end("a context switch")
}

// Readied reads the thread that a ThreadReady is about.
func (r *Record) Readied() (tid uint32, err error) {
	c := r.fields()
	tid = c.u32()
	return tid, c.end("a ready-thread")
}

// Sampled is SampledProfile.
type Sampled struct {
	PC          uint64
	TID         uint32
	Interrupted bool // the CPU was in a DPC or an interrupt handler
}

// Sampled reads a Sample.
func (r *Record) Sampled() (s Sampled, err error) {
	const inDPC, inISR = 1, 2
	c := r.fields()
	s.PC, s.TID = c.pointer(), c.u32()
	s.Interrupted = c.take(4)[2]&(inDPC|inISR) != 0
	return s, c.end("a sample")
}

// Interval reads the time between samples from SamplingSet, SamplingStart or SamplingEnd. It is
// zero if the record is about a hardware counter.
func (r *Record) Interval() (time.Duration, error) {
	c := r.fields()
	counter, now, before := c.u32(), c.u32(), c.u32()
	if r.Kind == SamplingEnd {
		now = before
	}
	if counter != 0 {
		now = 0
	}
	return time.Duration(now) * 100, c.end("a sampling")
}

// Service reads the address of the function that a SyscallEntry calls.
func (r *Record) Service() (uint64, error) {
	c := r.fields()
	address := c.pointer()
	return address, c.end("a system call")
}

// Status reads the NTSTATUS of a SyscallReturn.
func (r *Record) Status() (uint32, error) {
	c := r.fields()
	status := c.u32()
	return status, c.end("a system call")
}

// Transfer is DiskIo_TypeGroup1, and as much of it as the other groups have.
type Transfer struct {
	Request    uint64 // the IRP, which a start shares with its end
	Disk, Size uint32
	Offset     uint64
	File       uint64
	TID        uint32 // that asked for it
}

// Transfer reads the start or the end of a disk's work.
func (r *Record) Transfer() (t Transfer, err error) {
	c := r.fields()
	switch r.Kind {
	case DiskRead, DiskWrite:
		t.Disk, _, t.Size, _ = c.u32(), c.u32(), c.u32(), c.u32()
		if t.Offset, t.File = c.u64(), c.pointer(); r.Version >= 2 {
			t.Request = c.pointer()
		}
		c.u64()
	case DiskFlush:
		t.Disk, _, _, t.Request = c.u32(), c.u32(), c.u64(), c.pointer()
	default:
		t.Request = c.pointer()
	}
	if t.TID = r.TID; r.Version >= 3 {
		t.TID = c.u32()
	}
	return t, c.end("a disk")
}

// File reads the name of a file, and the key by which a Transfer refers to it.
func (r *Record) File() (key uint64, name string, err error) {
	c := r.fields()
	key, name = c.pointer(), c.wide()
	return key, name, c.end("a file name")
}

// FileOperation is what FileIo_Create, FileIo_ReadWrite and FileIo_SimpleOp share.
type FileOperation struct {
	TID         uint32
	Object, Key uint64 // of the open file, and of its name
	Offset      uint64
	Size        uint32
	Path        string // only at FileOpen, which has no Key
}

// FileOperation reads a FileOpen, FileClose, FileRead or FileWrite. Version 3 moved the thread
// behind the pointers.
func (r *Record) FileOperation() (f FileOperation, err error) {
	c, transfers := r.fields(), r.Kind == FileRead || r.Kind == FileWrite
	if transfers {
		f.Offset = c.u64()
	}
	if c.pointer(); r.Version < 3 {
		f.TID = uint32(c.pointer())
	}
	if f.Object = c.pointer(); r.Kind != FileOpen {
		f.Key = c.pointer()
	}
	if r.Version >= 3 {
		f.TID = c.u32()
	}
	if transfers {
		f.Size = c.u32()
	} else if r.Kind == FileOpen {
		c.take(12) // options, attributes and sharing
		f.Path = c.wide()
	}
	return f, c.end("a file")
}

// StackOwner is the event that a stack belongs to.
type StackOwner struct {
	Ticks    int64
	PID, TID uint32
}

// StackOwner reads a Stack, whose words are its frames, leaf first, or a StackKeyKernel or
// StackKeyUser, whose one word is a key.
func (r *Record) StackOwner() (owner StackOwner, words []byte, err error) {
	c := r.fields()
	owner = StackOwner{int64(c.u64()), c.u32(), c.u32()}
	if words = c.rest; r.Kind != Stack {
		words = c.take(int(r.Pointer))
	}
	return owner, words, c.end("a stack")
}

// StackKey reads a StackKeyEvicted or StackKeyAtEnd: the frames that a key has stood for until now.
func (r *Record) StackKey() (key uint64, words []byte, err error) {
	c := r.fields()
	key = c.pointer()
	return key, c.rest, c.end("a stack key")
}

// AppendWords unpacks words of the size of the record's pointers.
func (r *Record) AppendWords(to []uint64, words []byte) []uint64 {
	for c := (cursor{record: r, rest: words}); len(c.rest) >= int(r.Pointer); {
		to = append(to, c.pointer())
	}
	return to
}

package kernel

import (
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ring reads one BPF ring buffer. The kernel maps its data twice in a row, so no record wraps.
type ring struct {
	fd                 int
	consumer, producer *atomic.Uint64
	data               []byte

	position, published uint64
	// A Read takes all that is before due, and may take what is before visible.
	due, visible uint64
	head         []byte // the record at position, once next has found it
}

// publishEvery is how many bytes are read between updates of the consumer's position. Every
// producer reads that cache line, so that an update for each record would slow what is traced.
const publishEvery = 32 << 10

func (r *ring) create(owner *resources, name string, size int) (err error) {
	page := os.Getpagesize()
	size = max(size, page)
	if r.fd, err = owner.keep(createMap(&mapAttr{name: nameOf(name), kind: unix.BPF_MAP_TYPE_RINGBUF, entries: uint32(size)})); err != nil {
		return err
	}
	consumer, err := owner.mmap(r.fd, 0, page, unix.PROT_READ|unix.PROT_WRITE)
	if err != nil {
		return err
	}
	producer, err := owner.mmap(r.fd, page, page+2*size, unix.PROT_READ)
	if err != nil {
		return err
	}
	r.consumer = (*atomic.Uint64)(unsafe.Pointer(&consumer[0]))
	r.producer = (*atomic.Uint64)(unsafe.Pointer(&producer[0]))
	r.data = producer[page:]
	return nil
}

func (r *ring) size() uint64 { return uint64(len(r.data) / 2) }

// next sets head, and reports whether there is one. Programs only copy records in, and discard none.
func (r *ring) next() bool {
	if r.position >= r.visible {
		return false
	}
	at := r.position & (r.size() - 1)
	length := committed((*atomic.Uint32)(unsafe.Pointer(&r.data[at])))
	r.head = r.data[at+unix.BPF_RINGBUF_HDR_SZ:][:length:length]
	return true
}

// pass moves on from head.
func (r *ring) pass() {
	r.position += uint64(unix.BPF_RINGBUF_HDR_SZ+len(r.head)+7) &^ 7
	if r.position-r.published >= min(publishEvery, r.size()/8) {
		r.publish()
	}
}

func (r *ring) publish() {
	if r.position != r.published {
		r.consumer.Store(r.position)
		r.published = r.position
	}
}

// committed returns a record's header once its program has finished writing it. Stopping short
// would hide finished records that lie behind it.
func committed(header *atomic.Uint32) uint32 {
	for spins := 0; ; spins++ {
		if value := header.Load(); value&unix.BPF_RINGBUF_BUSY_BIT == 0 {
			return value
		}
		if spins > 10_000 { // the writer was preempted, perhaps by this thread
			time.Sleep(50 * time.Microsecond)
		}
	}
}

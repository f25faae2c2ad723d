package kernel

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/dowse/dowse/internal/engine"
)

// rings is an engine.Ring: it reads its shards as one stream, and waits for them.
type rings struct {
	shards []ring
	ready  []*ring // during a Read, those that have a head
	polled []unix.PollFd

	wakerLock sync.Mutex // keeps Wake from writing to a descriptor that Close has let go
	wakerOpen bool
	waker     int // an eventfd
}

// createRings returns the descriptor that programs know the map by.
func (r *rings) createRings(owner *resources, spec engine.Map) (int, error) {
	r.shards = make([]ring, max(spec.Shards, 1))
	err := concurrently(r.shards, workersAtOnce(), func(i int, _ ring) error { return r.shards[i].create(owner, spec.Name, spec.Entries) })
	if err != nil || len(r.shards) == 1 {
		return r.shards[0].fd, err
	}
	outer, err := owner.keep(createMap(&mapAttr{
		name: nameOf(spec.Name), kind: unix.BPF_MAP_TYPE_ARRAY_OF_MAPS, keySize: 4, valueSize: 4,
		entries: uint32(len(r.shards)), innerMap: uint32(r.shards[0].fd),
	}))
	if err != nil {
		return outer, err
	}
	return outer, concurrently(r.shards, waitersAtOnce, func(i int, shard ring) error { return storeDescriptor(outer, i, shard.fd) })
}

func (r *rings) Read(each func(record []byte) bool) (passed int) {
	if len(r.shards) != 1 {
		return r.merge(each)
	}
	only := &r.shards[0]
	only.visible = only.producer.Load()
	for more := true; more && only.next(); passed++ {
		more = each(only.head)
		only.pass()
	}
	only.publish()
	return passed
}

// merge keeps the order that one ring would: a record comes after any that was sent before it was
// stamped. Those that were sent before a due record was stamped are all visible to a second look
// at the producers, and no record is passed with a later stamp than one that is due.
func (r *rings) merge(each func(record []byte) bool) (passed int) {
	for i := range r.shards {
		r.shards[i].due = r.shards[i].producer.Load()
	}
	r.ready = r.ready[:0]
	behind := 0 // how many shards have a record that is due
	for i := range r.shards {
		shard := &r.shards[i]
		if shard.visible = shard.producer.Load(); shard.next() {
			r.ready = append(r.ready, shard)
		}
		if shard.position < shard.due {
			behind++
		}
	}
	for more := true; more && behind > 0; passed++ {
		i := r.earliest()
		shard := r.ready[i]
		more = each(shard.head[engine.StampSize:])
		if shard.pass(); shard.position == shard.due {
			behind--
		}
		if !shard.next() {
			r.ready = slices.Delete(r.ready, i, i+1)
		}
	}
	for i := range r.shards {
		r.shards[i].publish()
	}
	return passed
}

func (r *rings) earliest() (index int) {
	least := ^uint64(0)
	for i, shard := range r.ready {
		if stamp := binary.NativeEndian.Uint64(shard.head); stamp < least {
			index, least = i, stamp
		}
	}
	return index
}

func (r *rings) openWaker() (err error) {
	if r.waker, err = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK); err != nil {
		return fmt.Errorf("create an eventfd: %w", err)
	}
	r.wakerOpen = true
	return nil
}

func (r *rings) closeRings() error {
	r.wakerLock.Lock()
	defer r.wakerLock.Unlock()
	r.shards = nil
	if !r.wakerOpen {
		return nil
	}
	r.wakerOpen = false
	return unix.Close(r.waker)
}

func (r *rings) Wait(timeout time.Duration) {
	r.polled = append(r.polled[:0], unix.PollFd{Fd: int32(r.waker), Events: unix.POLLIN})
	for i := range r.shards {
		r.polled = append(r.polled, unix.PollFd{Fd: int32(r.shards[i].fd), Events: unix.POLLIN})
	}
	left := unix.NsecToTimespec(int64(max(timeout, 0)))
	for { // ppoll leaves in its argument the time that remains
		if _, err := unix.Ppoll(r.polled, &left, nil); !errors.Is(err, unix.EINTR) {
			break
		}
	}
	if r.polled[0].Revents != 0 {
		var count [8]byte
		_, _ = unix.Read(r.waker, count[:]) // only to reset it
	}
}

func (r *rings) Wake() {
	r.wakerLock.Lock()
	defer r.wakerLock.Unlock()
	if r.wakerOpen {
		one := [8]byte{1}
		_, _ = unix.Write(r.waker, one[:]) // fails only if the count is full, which also wakes
	}
}

package kernel

import (
	"time"

	"golang.org/x/sys/unix"
)

const meanwhileEvery = 2 * time.Millisecond

// barrier waits for running programs. An update of a map of maps returns only after an RCU grace
// period, so that its caller knows that no program still sees the old entry.
type barrier struct {
	ready        bool
	outer, inner int
}

func (b *barrier) wait(owner *resources, meanwhile func()) (err error) {
	if !b.ready {
		attr := mapAttr{kind: unix.BPF_MAP_TYPE_ARRAY, keySize: 4, valueSize: 4, entries: 1, name: nameOf("barrier")}
		if b.inner, err = owner.keep(createMap(&attr)); err != nil {
			return err
		}
		attr.kind, attr.innerMap = unix.BPF_MAP_TYPE_ARRAY_OF_MAPS, uint32(b.inner)
		if b.outer, err = owner.keep(createMap(&attr)); err != nil {
			return err
		}
		b.ready = true
	}
	if meanwhile == nil {
		return storeDescriptor(b.outer, 0, b.inner)
	}
	done := make(chan error)
	go func() { done <- storeDescriptor(b.outer, 0, b.inner) }()
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(meanwhileEvery):
			meanwhile()
		}
	}
}

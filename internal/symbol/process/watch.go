package process

import (
	"errors"
	"fmt"
	"os"

	"github.com/dowse/dowse/internal/symbol/sideband"
)

// Following threads one by one takes a descriptor for each thread and CPU. Past this many,
// following the whole machine is cheaper.
const maxThreadEvents = 8192

func (t *Tracker) startFeed() error {
	if t.closed {
		return os.ErrClosed
	}
	if t.feed != nil {
		return nil
	}
	feed, err := sideband.Open()
	if err != nil {
		return err
	}
	t.feed = feed
	t.drainer.Go(func() {
		for feed.Wait() {
			t.mu.Lock()
			t.catchUp()
			t.unlock()
		}
	})
	return nil
}

// Watch follows a process and its future children.
func (t *Tracker) Watch(pid int) error {
	t.mu.Lock()
	defer t.unlock()
	t.catchUp()
	if im := t.current(pid); im != nil && im.followed() && im.complete {
		return nil
	}
	if err := t.followThreads(pid); err != nil {
		return fmt.Errorf("cannot follow the mappings of process %d: %w", pid, err)
	}
	s, err := takeSnapshot(pid)
	if err != nil {
		return fmt.Errorf("cannot read the mappings of process %d: %w", pid, err)
	}
	t.catchUp()
	t.adopt(pid, s, s.taken, true)
	return nil
}

// followThreads goes on until a listing shows no thread that could have escaped.
func (t *Tracker) followThreads(pid int) error {
	const maxRounds = 8 // by then, new threads are the children of followed ones
	if err := t.startFeed(); err != nil {
		return err
	}
	seen := map[int]bool{}
	for round, grew := 0, true; grew && round < maxRounds && !t.all; round++ {
		threads, err := listThreads(pid)
		if err != nil {
			return err
		}
		if len(threads)*t.feed.CPUs() > maxThreadEvents && t.followAll() == nil {
			break
		}
		grew = false
		for _, tid := range threads {
			if seen[tid] {
				continue
			}
			seen[tid], grew = true, true
			if err := t.feed.Follow(tid); err != nil && !errors.Is(err, os.ErrProcessDone) {
				return err
			}
		}
	}
	return nil
}

// WatchAll follows every process.
func (t *Tracker) WatchAll() error {
	t.mu.Lock()
	defer t.unlock()
	if err := t.followAll(); err != nil {
		return fmt.Errorf("cannot follow the mappings of every process: %w", err)
	}
	return nil
}

func (t *Tracker) followAll() error {
	err := t.startFeed()
	if err == nil && !t.all {
		err = t.feed.FollowAll()
		t.all = err == nil
	}
	return err
}

// WatchCgroup follows the processes that are in a cgroup or below it, for as long as they are. The
// folder must be in the hierarchy of the controller perf_event.
func (t *Tracker) WatchCgroup(folder *os.File) error {
	t.mu.Lock()
	defer t.unlock()
	err := t.startFeed()
	if err == nil && !t.all {
		err = t.feed.FollowCgroup(folder)
	}
	if err != nil {
		return fmt.Errorf("cannot follow the mappings of cgroup %s: %w", folder.Name(), err)
	}
	return nil
}

package container

import (
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dowse/dowse/internal/testenv"
)

func TestWaitEndsWhenTheCgroupEmpties(t *testing.T) {
	cgroup, err := testenv.NewCgroup()
	if err != nil {
		testenv.Missing(t, "a cgroup: %v", err)
	}
	defer func() {
		if err := cgroup.Remove(); err != nil {
			t.Error(err)
		}
	}()
	const forever = time.Hour
	WhileOccupied(cgroup.Folder, forever) // it is empty

	member := exec.Command("sleep", "3600")
	if err := member.Start(); err != nil {
		t.Fatal(err)
	}
	if err := cgroup.Add(member.Process.Pid); err != nil {
		t.Error(err)
	}
	var ended atomic.Bool
	time.AfterFunc(100*time.Millisecond, func() {
		ended.Store(true)
		_ = member.Process.Kill()
	})
	wakings := 0
	for ; !ended.Load(); wakings++ {
		WhileOccupied(cgroup.Folder, forever)
	}
	_ = member.Wait() // it was killed
	if wakings > 10 { // allowing for signals
		t.Errorf("the wait ended %d times while the cgroup had a process", wakings)
	}
}

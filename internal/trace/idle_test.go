package trace_test

import (
	"testing"

	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/testenv"
	"github.com/dowse/dowse/internal/trace"
)

func TestOnlyTimersWithNoUseForIdleCPUsSkipThem(t *testing.T) {
	testenv.NeedBPF(t)
	for text, skips := range map[string]bool{
		"profile-97 /pid == $pid/ { @ = count(); } syscall::read:entry { }": true,
		"profile-97 /pid == $pid/ { } tick-1s { }":                          true,
		"profile-97 /pid == $pid/ { } profile-97 { }":                       false,
		"profile-97 /pid == 0/ { }":                                         false,
		"profile-97 /pid == $pid || arg0/ { }":                              false,
	} {
		script, err := trace.Check(configFor("kernel", text, func(string) {}))
		if err != nil {
			t.Fatal(err)
		}
		object, err := script.Compile()
		if script.Close(); err != nil {
			t.Fatal(err)
		}
		for _, program := range object.Programs {
			if timer, is := program.Event.(engine.Timer); is && timer.SkipsIdle != (skips && timer.EveryCPU) {
				t.Errorf("%s: the timer is %+v", text, timer)
			}
		}
	}
}

package target

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/dowse/dowse/internal/testenv"
)

// The tests in this file need a dowse of their own, to kill or to give another state.
// This binary plays it when roleVariable is set.
const roleVariable = "DOWSE_TEST_TRACER"

const nobody = 65534

func TestMain(m *testing.M) {
	role := os.Getenv(roleVariable)
	if role == "" {
		os.Exit(m.Run())
	}
	if err := playTracer(role, os.Args[1:]); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func playTracer(role string, argv []string) (err error) {
	switch role {
	case "meddle":
		signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT)
		signal.Ignore(unix.SIGPIPE)
		GiveWay()
		err = errors.Join(unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Max: inherited.lockedMemory.Max}),
			unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 900, Max: inherited.openFiles.Max}))
	case "nobody": // also makes the process undumpable, as file capabilities do
		err = syscall.Setuid(nobody)
	case "no-ptrace":
		err = forbidPtrace()
	case "churn":
		fmt.Println("ready")
		for err == nil {
			var p *Process
			if p, err = StartArgs(argv); err == nil {
				err = p.Release()
			}
		}
	}
	if err != nil {
		return err
	}
	p, err := StartArgs(argv)
	if err != nil {
		return err
	}
	if role != "hold" {
		if err := p.Release(); err != nil {
			return err
		}
	}
	if role == "hold" || role == "release" {
		fmt.Println("ready")
	}
	p.Wait()
	return nil
}

func forbidPtrace() error {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_PTRACE, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}

func asRole(role string, argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), roleVariable+"="+role)
	return cmd
}

func outputOf(cmd *exec.Cmd) string {
	output, _ := cmd.CombinedOutput() // the callers compare it, errors and all
	return string(output)
}

// killTracer kills a tracer with -9 some time after it is ready, then lets its commands end
// by closing their input, and returns how they did.
func killTracer(t *testing.T, role string, delay time.Duration, argv ...string) (exits []Exit) {
	must(t, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	defer func() { must(t, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)) }()
	tracer := asRole(role, append([]string{os.Args[0]}, argv...)...)
	tracer.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err := tracer.StdinPipe() // closed by Wait
	must(t, err)
	output, err := tracer.StdoutPipe()
	must(t, err)
	must(t, tracer.Start())
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "ready\n" {
		t.Fatalf("the tracer said %q", line)
	}
	time.Sleep(delay)
	must(t, tracer.Process.Kill())
	wantError(t, tracer.Wait(), "killed")
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-tracer.Process.Pid, &status, unix.WUNTRACED, nil)
		if errors.Is(err, unix.ECHILD) {
			return exits
		}
		must(t, err)
		if status.Stopped() {
			abandon(pid)
			t.Fatal("a command was left stopped")
		}
		exits = append(exits, exitOf(status))
	}
}

var (
	ranToItsEnd   = Exit{Known: true}
	killedCleanly = Exit{Known: true, Signal: unix.SIGKILL}
	leftAtTheGate = Exit{Known: true, Status: int(unix.ECANCELED)}
)

func TestKillingDowseEndsOnlyAHeldCommand(t *testing.T) {
	for role, want := range map[string]Exit{"hold": killedCleanly, "release": ranToItsEnd} {
		if exits := killTracer(t, role, 0, "cat"); len(exits) != 1 || exits[0] != want {
			t.Errorf("%s: got %v, want one that %v", role, exits, want)
		}
	}
}

func TestKillingDowseAtAnyMomentLeavesNoStopOrTrap(t *testing.T) {
	seen := map[Exit]int{}
	for round := range 100 {
		for _, exit := range killTracer(t, "churn", time.Duration(round)*37*time.Microsecond, "true") {
			seen[exit]++
			if exit != ranToItsEnd && exit != killedCleanly && exit != leftAtTheGate {
				t.Fatalf("a command %v", exit)
			}
		}
	}
	if seen[killedCleanly]+seen[leftAtTheGate] == 0 {
		t.Errorf("no kill landed during a start: %v", seen)
	}
}

func TestCommandInheritsTheUsersState(t *testing.T) {
	const user = `ulimit -S -n 200; trap '' HUP TTOU; exec 7</dev/null; exec env --block-signal=USR1 "$@"`
	if exec.Command("env", "--block-signal=USR1", "true").Run() != nil {
		testenv.Missing(t, "needs GNU env 8.31 or later")
	}
	for _, report := range [][]string{
		{"grep", "-E", "^(Sig(Blk|Ign)|TracerPid|NoNewPrivs)", "/proc/self/status"},
		{"cat", "/proc/self/limits", "/proc/self/oom_score_adj"},
		{"ls", "/proc/self/fd"},
	} {
		direct := outputOf(asRole("", append([]string{"sh", "-c", user, "sh"}, report...)...))
		held := outputOf(asRole("meddle", append([]string{"sh", "-c", user, "sh", os.Args[0]}, report...)...))
		if held != direct || direct == "" {
			t.Errorf("%s says\n%s\nbut when run directly\n%s", report[0], held, direct)
		}
	}
}

func TestForbiddenPtraceIsExplained(t *testing.T) {
	got := outputOf(asRole("no-ptrace", os.Args[0], "echo", "it ran"))
	if !strings.Contains(got, "needs ptrace") || strings.Contains(got, "it ran") {
		t.Errorf("got %q", got)
	}
}

func TestSetUIDProgramKeepsItsUserOrIsRefused(t *testing.T) {
	testenv.NeedRoot(t)
	id := testenv.NeedTool(t, "id")
	content, err := os.ReadFile(id)
	must(t, err)
	dir := t.TempDir()
	must(t, os.Chmod(filepath.Dir(dir), 0o755))
	setUID := filepath.Join(dir, "id")
	must(t, os.WriteFile(setUID, content, 0o755))
	must(t, os.Chown(setUID, 4242, 4242))
	must(t, os.Chmod(setUID, 0o755|os.ModeSetuid))

	for _, c := range []struct{ role, program, want string }{
		{"root", setUID, outputOf(exec.Command(setUID, "-u"))},
		{"nobody", setUID, "would run without them"},
		{"nobody", id, fmt.Sprintln(nobody)},
	} {
		if got := outputOf(asRole(c.role, os.Args[0], c.program, "-u")); !strings.Contains(got, c.want) {
			t.Errorf("%s as %s: got %q, want %q", c.program, c.role, got, c.want)
		}
	}
}

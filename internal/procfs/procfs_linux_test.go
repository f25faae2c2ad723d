package procfs

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dowse/dowse/internal/testenv"
)

const orphan = `#include <pthread.h>
#include <unistd.h>
static pthread_t first, second;
static void *outlive(void *unused) { pthread_join(first, NULL); write(1, "\n", 1); pause(); return NULL; }
int main(void) { first = pthread_self(); pthread_create(&second, NULL, outlive, NULL); pthread_exit(NULL); }`

func TestFirstThreadThatHasExited(t *testing.T) {
	program := filepath.Join(t.TempDir(), "orphan")
	compiler := exec.Command(testenv.NeedTool(t, "gcc"), "-pthread", "-o", program, "-x", "c", "-")
	compiler.Stdin = strings.NewReader(orphan)
	if output, err := compiler.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	process := exec.CommandContext(t.Context(), program)
	ready, _ := process.StdoutPipe()
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = process.Wait() })
	_, _ = bufio.NewReader(ready).ReadString('\n')

	if got, err := os.Readlink(LivePath(process.Process.Pid, "exe")); got != program {
		t.Errorf("its program is %q: %v", got, err)
	}
	if got := LiveThread(os.Getpid()); got != os.Getpid() {
		t.Errorf("thread %d stands for a process whose first is alive", got)
	}
}

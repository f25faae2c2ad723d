package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dowse/dowse/internal/testenv"
)

// keystrokes pairs what is typed, with \t for the Tab key, and the line that results.
var keystrokes = [][2]string{
	{"dowse fla\t", "dowse flame "},
	{"dowse run opensn\t--fai\t", "dowse run opensnoop --failed "},
	{"dowse flame --colors wak\t", "dowse flame --colors wakeup "},
	{"dowse packets -i lo --lossl\t", "dowse packets -i lo --lossless "},
	{"dowse -n sysc\t\tgetppi\tr\t", "dowse -n syscall::getppid:return "},
	{"dowse -qn 'sysc\t\tgetppi\t", "dowse -qn 'syscall::getppid:"},
	{"dowse -n 'BEG\t", "dowse -n 'BEGIN"},
	{`dowse -c 'ls /' -n "BEGIN { n = 1; } syscall::getppi` + "\t", `dowse -c 'ls /' -n "BEGIN { n = 1; } syscall::getppid:`},
	{"dowse --name=syscall::getppi\t", "dowse --name=syscall::getppid:"},
	{"dowse -lP sysc\t", "dowse -lP syscall "},
	{"dowse -lm syscall:vml\t", "dowse -lm syscall:vmlinux "},
	{"dowse -lf syscall::getppi\t", "dowse -lf syscall::getppid "},
	{"dowse -x ofor\tspe\t", "dowse -x oformat=speedscope "},
	{"dowse -x replay=sav\t", "dowse -x replay=saved.dowse "},
	{"dowse -s sav\t", "dowse -s saved.dowse "},
	{"dowse -I inc\t", "dowse -I include/"},
	{"dowse -p sav\t", "dowse -p sav"},
	{`dowse -c "$(touch ran)" -x lossl` + "\t", `dowse -c "$(touch ran)" -x lossless `},
}

// TestCompletion types at each shell, on a terminal.
func TestCompletion(t *testing.T) {
	path := installBinary(t) + string(os.PathListSeparator) + os.Getenv("PATH")
	for name, start := range map[string]struct{ shell, flags, setup string }{
		"bash":          {"bash", "--norc", "source <(dowse completion bash); PS1='> '"},
		"zsh":           {"zsh", "-f", "autoload compinit; compinit -uD; source <(dowse completion zsh); PS1='> '; bindkey -e"},
		"zsh-installed": {"zsh", "-f", "dowse completion zsh >~/_dowse; fpath+=~; autoload compinit; compinit -uD; PS1='> '; bindkey -e"},
		"fish":          {"fish", "--no-config", "dowse completion fish | source; set fish_autosuggestion_enabled 0; function fish_prompt; printf '> '; end"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testenv.NeedTool(t, start.shell)
			if start.shell == "zsh" { // compinit reads every installed completion
				testenv.NeedSpeed(t)
			}
			dir := t.TempDir()
			must(t, os.WriteFile(filepath.Join(dir, "saved.dowse"), nil, 0o644))
			must(t, os.Mkdir(filepath.Join(dir, "include"), 0o755))
			term := openTerminal(t, dir, "PATH="+path, "HOME="+t.TempDir(), start.shell, start.flags)
			term.tmux("send-keys", start.setup, "Enter", "@ready@")
			term.awaitLine("@ready@")
			term.tmux("send-keys", "C-u")
			for i, pair := range keystrokes {
				end := fmt.Sprintf("@%d@", i)
				term.tmux("send-keys", "-l", pair[0]+end)
				if got := term.awaitLine(end); got != "> "+pair[1] {
					t.Errorf("typing %q gives\n%q, not\n%q", pair[0], got, "> "+pair[1])
				}
				term.tmux("send-keys", "C-u")
			}
			if _, err := os.Stat(filepath.Join(dir, "ran")); err == nil {
				t.Error("completing a line ran a part of it")
			}
		})
	}
}

// terminal is a private tmux with one window.
type terminal struct {
	t      *testing.T
	socket string
}

// openTerminal runs env(1) with some arguments.
func openTerminal(t *testing.T, dir string, args ...string) terminal {
	testenv.NeedTool(t, "tmux")
	term := terminal{t, filepath.Join(t.TempDir(), "tmux")}
	term.tmux(append([]string{"-f", os.DevNull, "new-session", "-d", "-x", "200", "-c", dir, "env"}, args...)...)
	t.Cleanup(func() { term.tmux("kill-server") })
	return term
}

func (term terminal) tmux(args ...string) string {
	output, err := exec.Command("tmux", append([]string{"-S", term.socket}, args...)...).CombinedOutput()
	if err != nil {
		term.t.Fatalf("tmux %q: %v\n%s", args, err, output)
	}
	return string(output)
}

// awaitLine waits for a line at the prompt that has end in it, and returns what comes before that.
func (term terminal) awaitLine(end string) string {
	var screen string
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		screen = term.tmux("capture-pane", "-p")
		for line := range strings.Lines(screen) {
			if before, _, found := strings.Cut(line, end); found && strings.HasPrefix(line, "> ") {
				return before
			}
		}
	}
	term.t.Fatalf("%s never appeared in:\n%s", end, screen)
	return ""
}

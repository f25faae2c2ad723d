package tracefs

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// watcher is a shell that undoes changes to tracefs once its input ends, as that does however dowse dies.
type watcher struct {
	shell *exec.Cmd
	leash io.WriteCloser
}

// startWatcher runs a script in the top folder of tracefs. The first argument names it in ps.
func startWatcher(folder *os.File, script string, args ...string) (*watcher, error) {
	const preamble = "trap '' HUP INT QUIT TERM; cd /proc/self/fd/3 || exit\n"
	shell := exec.Command("/bin/sh", append([]string{"-c", preamble + script}, args...)...)
	shell.ExtraFiles, shell.SysProcAttr = []*os.File{folder}, &syscall.SysProcAttr{Setsid: true}
	leash, err := shell.StdinPipe()
	if err == nil {
		err = shell.Start()
	}
	if err != nil {
		return nil, err
	}
	return &watcher{shell, leash}, nil
}

// finish has it do its work now.
func (w *watcher) finish() error { return cmp.Or(w.leash.Close(), w.shell.Wait()) }

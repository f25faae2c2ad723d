package stress

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// overflowsPipe is more steps than the one page of a test's pipe has room for.
const overflowsPipe = 5000

func (t *trial) smallPipe() (reader, writer *os.File) {
	reader, writer, err := os.Pipe()
	t.keep(reader, err)
	_, err = unix.FcntlInt(writer.Fd(), unix.F_SETPIPE_SZ, os.Getpagesize())
	t.must(err)
	return reader, t.keep(writer, nil)
}

// traceIntoPipe is trace with output that is read no further than its first line.
func (t *trial) traceIntoPipe(args ...[]string) (d *tracer, pipe *os.File) {
	d = t.newTracer(args...)
	pipe, writer := t.smallPipe()
	d.command.Stdout = writer
	d.start()
	writer.Close()
	_, err := io.CopyN(d.appender(), pipe, int64(len("live\n")))
	t.must(err)
	d.held.note(d.pid())
	return d, pipe
}

func (d *tracer) appender() *os.File {
	return d.t.keep(os.OpenFile(d.outputPath, os.O_WRONLY|os.O_APPEND, 0))
}

// drain reads the rest of such output.
func (d *tracer) drain(pipe *os.File) {
	d.t.Helper()
	d.t.must(pipe.SetReadDeadline(time.Now().Add(patience)))
	_, err := io.Copy(d.appender(), pipe)
	d.t.must(err)
}

func (d *tracer) awaitBlockedWrite() {
	d.t.Helper()
	d.t.await(func() error {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/syscall", d.pid())) // the pattern is sound
		return unless(slices.ContainsFunc(threads, func(path string) bool {
			call, _ := os.ReadFile(path) // a thread may end
			return strings.HasPrefix(string(call), fmt.Sprintf("%d 0x1 ", unix.SYS_WRITE))
		}), "dowse is not waiting to write")
	})
}

// The target works on while nobody reads, and loss is reported even then.
func TestBlockedOutput(t *testing.T) {
	tryEach(t, setups(attached, bySyscall, supervised), func(t *trial, s setup) {
		w, target := t.newWitness(s.how, "signal", 1)
		d, pipe := t.traceIntoPipe(target, s.tally(), []string{"-b", "128k", "-x", "statusrate=20ms"})
		w.take(overflowsPipe)
		d.awaitBlockedWrite()
		w.take(20_000)
		if s.engine == "kernel" { // the portable engine keeps a backlog
			t.await(func() error { return unless(lossReport.MatchString(d.messages()), "no loss has been reported") })
		}
		fired := w.leave()
		d.drain(pipe)
		d.balances(fired, 1)
	})
}

// As with 2>&1 into a pager, dowse cannot even warn. A supervised target must not wait for that.
func TestBlockedMessages(t *testing.T) {
	tryEach(t, setups(attached, supervised), func(t *trial, s setup) {
		w, target := t.newWitness(s.how, "load", 1)
		// The plugin's probes have other arguments than this clause was compiled for, which takes a warning.
		d := t.newTracer(target, s.tally(), []string{"-n", "pid$target:a.out:step:entry, pid$target:plugin.so::entry { last = args[0]; }"})
		reader, writer := t.smallPipe()
		_, err := writer.Write(make([]byte, os.Getpagesize()))
		t.must(err)
		d.command.Stderr = writer
		d.start().comesAlive()
		writer.Close()
		w.take(20)
		fired := w.leave()
		if messages, err := io.ReadAll(reader); err != nil || len(messages) == os.Getpagesize() {
			t.Fatalf("dowse had nothing to say (%v)", err)
		}
		d.balances(fired, 0)
	})
}

func TestClosedOutput(t *testing.T) {
	tryEach(t, setups(holdings, byUSDT), func(t *trial, s setup) {
		w, target := t.newWitness(s.how, "plain", 1)
		d, pipe := t.traceIntoPipe(target, s.tally())
		w.roam(50 * time.Microsecond)
		w.advance(1 + t.random.Int64N(2000))
		pipe.Close()
		d.ends(0, `\A\z`)
	})
}

// smallDisk returns a folder on a file system of a few pages, which is mounted nowhere.
func (t *trial) smallDisk() string {
	context, err := unix.Fsopen("tmpfs", unix.FSOPEN_CLOEXEC)
	t.must(err)
	defer unix.Close(context)
	t.must(unix.FsconfigSetString(context, "size", "16k"))
	t.must(unix.FsconfigCreate(context))
	mount, err := unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, 0)
	t.keep(os.NewFile(uintptr(mount), "disk"), err)
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), mount)
}

func TestFullDisk(t *testing.T) {
	tryEach(t, setups(holdings, byUSDT), func(t *trial, s setup) {
		w, target := t.newWitness(s.how, "plain", 1)
		w.roam(10 * time.Microsecond)
		d := t.newTracer(target, s.tally(), []string{"-o", t.smallDisk() + "/out"}).start()
		d.ends(1, `\Adowse: the output is incomplete: .*no space left on device\n\z`)
	})
	t.Run("record", func(test *testing.T) {
		t := newTrial(test)
		w, target := t.newWitness(byPID, "plain", 1)
		w.roam(10 * time.Microsecond)
		trace := t.smallDisk() + "/trace"
		t.newTracer([]string{"record", "-e", "syscall", "-o", trace}, target).start().ends(1, "no space left on device")
		t.newTracer([]string{"-x", "lossless", "-x", "replay=" + trace, "-n", "syscall:::entry { @ = count(); }"}).start().ends(1, "cut short|incomplete")
	})
	t.Run("profile", func(test *testing.T) {
		t := newTrial(test)
		w, target := t.newWitness(byPID, "plain", 1)
		w.roam(0)
		disk := t.smallDisk()
		t.must(os.WriteFile(disk+"/flame.svg", make([]byte, 16<<10), 0o644))
		d := t.newTracer([]string{"profile", "-F", "997", "-o", disk + "/flame.svg"}, target).start()
		t.await(func() error { return unless(d.messages() != "", "dowse has not begun") })
		w.advance(500_000) // enough for some samples
		d.signal(syscall.SIGINT)
		d.ends(1, "no space left on device")
		files, _ := os.ReadDir(disk)
		if old, _ := os.ReadFile(disk + "/flame.svg"); len(files) != 1 || !slices.Equal(old, make([]byte, 16<<10)) {
			t.Fatalf("the old file was not left alone: the disk has %v", files)
		}
	})
}

// Each write makes a record, and so another write. A socket that keeps them apart gives the truth.
func TestOwnWrites(t *testing.T) {
	tryEach(t, setups(attached, bySyscall), func(t *trial, s setup) {
		w, target := t.newWitness(s.how, "plain", 1)
		d := t.newTracer(target, s.tally(), []string{"-n", `syscall::write:entry /pid == $pid && arg0 == 1/ { printf("wrote %d\n", arg2); }`})
		ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
		t.must(err)
		reader, writer := t.keep(os.NewFile(uintptr(ends[0]), "reader"), nil), os.NewFile(uintptr(ends[1]), "writer")
		t.must(unix.SetsockoptTimeval(ends[0], unix.SOL_SOCKET, unix.SO_RCVTIMEO, &unix.Timeval{Sec: int64(patience.Seconds())}))
		d.command.Stdout = writer
		d.start()
		writer.Close()

		enough, buffer, tally := scaled(30, 300), make([]byte, 1<<20), d.appender()
		var written, recorded []string
		for {
			n, err := reader.Read(buffer)
			if err == io.EOF {
				break
			}
			t.must(err)
			for line := range strings.Lines(string(buffer[:n])) {
				if size, isWrite := strings.CutPrefix(line, "wrote "); isWrite {
					recorded = append(recorded, strings.TrimSpace(size))
				} else {
					fmt.Fprint(tally, line)
				}
			}
			if written = append(written, strconv.Itoa(n)); len(written) < enough {
				w.take(1 + t.random.Int64N(20))
			} else if len(written) == enough {
				d.signal(syscall.SIGINT)
			}
		}
		if len(recorded) < enough || len(recorded) > len(written) || !slices.Equal(recorded, written[:len(recorded)]) {
			t.Fatalf("dowse's writes had the sizes %v, but it recorded %v", written, recorded)
		}
		d.balances(w.done.Load(), 0)
	})
}

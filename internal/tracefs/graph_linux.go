package tracefs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/dowse/dowse/internal/procfs"
)

// setting is a file of tracefs and what to write to it.
type setting struct{ file, value string }

// restorer is a watcher that writes each pair of its arguments. The tracer cannot be changed until
// dowse's other files have closed too.
const restorer = `read -r _
while [ $# -gt 0 ]; do
	for try in 1 2 3 4 5 6 7 8 9; do echo "$2" >"$1" && break; sleep 0.$try; done
	shift 2
done`

// Graph runs the kernel's function-graph tracer until ctx is done. Its settings are the whole
// machine's, so it is taken only if it is idle, and a watcher puts them back.
func Graph(ctx context.Context, config GraphConfig) (err error) {
	top, err := root()
	if err != nil {
		return err
	}
	folder, err := top.Open(".")
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := checkIdle(folder); err != nil {
		return err
	}
	settings, undoing := graphSettings(config)
	args := []string{"restore-tracefs"}
	for _, s := range undoing {
		args = append(args, s.file, s.value)
	}
	watcher, err := startWatcher(folder, restorer, args...)
	if err != nil {
		return fmt.Errorf("cannot start the shell that restores the tracer's settings: %w", err)
	}
	defer func() { err = cmp.Or(err, watcher.finish()) }()
	for _, s := range settings {
		if err := top.WriteFile(s.file, []byte(s.value+"\n"), 0); err != nil {
			return fmt.Errorf("cannot set up the function-graph tracer: %w", err)
		}
	}
	return followGraph(ctx, top, folder, config)
}

// checkIdle also takes a lock, which the watcher inherits.
func checkIdle(folder *os.File) error {
	if tracers, _ := read("available_tracers"); !strings.Contains(tracers, "function_graph") {
		return errors.New("this kernel has no function-graph tracer: it was built without CONFIG_FUNCTION_GRAPH_TRACER; the nearest is dowse profile")
	}
	if unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		return errors.New("another dowse is using the kernel's function-graph tracer; wait for it to end")
	}
	for _, file := range []string{"current_tracer", "set_event", "set_ftrace_filter", "set_ftrace_notrace", "set_ftrace_pid", "set_graph_function", "set_graph_notrace"} {
		if value := firstLine(file); value != "" && value != "nop" && value != "no pid" && value[0] != '#' {
			return fmt.Errorf("the kernel's function-graph tracer is in use: /sys/kernel/tracing/%s has %s; wait for its user, or clear it", file, value)
		}
	}
	return nil
}

func firstLine(file string) string {
	text, _ := read(file)
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// graphSettings returns what to write, and what undoes that, each in order.
func graphSettings(config GraphConfig) (settings, undoing []setting) {
	change := func(file, value, before string) {
		settings, undoing = append(settings, setting{file, value}), slices.Insert(undoing, 0, setting{file, before})
	}
	var threads []string
	for _, pid := range config.PIDs {
		tids, _ := procfs.Threads(pid) // one that has ended has none
		for _, tid := range tids {
			threads = append(threads, strconv.Itoa(tid))
		}
	}
	change("tracing_on", "0", firstLine("tracing_on"))
	clocks, sizes := strings.FieldsFunc("."+firstLine("trace_clock"), func(r rune) bool { return r == '[' || r == ']' }), strings.Fields(firstLine("buffer_size_kb"))
	change("trace_clock", "mono", clocks[1])
	change("buffer_size_kb", "8192", strings.TrimSuffix(sizes[len(sizes)-1], ")")) // or "7 (expanded: 1408)"
	change("max_graph_depth", strconv.Itoa(config.Depth), firstLine("max_graph_depth"))
	change("set_graph_function", strings.Join(config.Functions, " "), "")
	change("set_ftrace_pid", strings.Join(threads, " "), "")
	for option, value := range map[string]string{
		"function-fork": "1", "context-info": "1", "latency-format": "0", "funcgraph-abstime": "1", "funcgraph-cpu": "1", "funcgraph-proc": "1",
		"funcgraph-duration": "1", "funcgraph-tail": "1", "funcgraph-irqs": "0", "funcgraph-overhead": "0", "funcgraph-args": "0", "sleep-time": "1",
	} {
		if before := firstLine("options/" + option); before != "" {
			change("options/"+option, value, before)
		}
	}
	change("current_tracer", "function_graph", "nop")
	change("tracing_on", "1", "0")
	return settings, undoing
}

func followGraph(ctx context.Context, top *os.Root, folder *os.File, config GraphConfig) error {
	pipe, err := unix.Openat(int(folder.Fd()), "trace_pipe", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("cannot read the function-graph tracer: %w", err)
	}
	defer unix.Close(pipe)
	if err := config.Started(); err != nil {
		return err
	}
	buffer, rest, stopped := make([]byte, 64<<10), "", false
	for {
		if !stopped && ctx.Err() != nil {
			if stopped, err = true, top.WriteFile("tracing_on", []byte("0"), 0); err != nil {
				return err
			}
		}
		n, err := unix.Read(pipe, buffer)
		switch {
		case n > 0:
			lines := strings.Split(rest+string(buffer[:n]), "\n")
			for _, line := range lines[:len(lines)-1] {
				config.Line(line)
			}
			rest = lines[len(lines)-1]
		case errors.Is(err, unix.EINTR):
		case err != nil && !errors.Is(err, unix.EAGAIN):
			return fmt.Errorf("cannot read the function-graph tracer: %w", err)
		case stopped:
			return nil
		default:
			time.Sleep(10 * time.Millisecond)
		}
	}
}

package symbol

import (
	"os"
	"sync"
	"weak"

	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/symbol/debuginfod"
	"github.com/dowse/dowse/internal/symbol/object"
	"github.com/dowse/dowse/internal/symbol/process"
)

// Options configures a Resolver.
type Options struct {
	// Lines adds files, lines and inlined calls to frames.
	Lines bool
	// KernelImage is a vmlinux with DWARF. Without it, Lines looks in the usual places.
	KernelImage string
	// DebugRoots are the folders that hold debug files; the default is /usr/lib/debug.
	DebugRoots []string
	// Warn receives each distinct message once, one call at a time, on any goroutine.
	// It must not call the Resolver.
	Warn func(string)
	// Changed is told when an address space begins, gains code or ends. It runs on any
	// goroutine, and should hand slow work to another.
	Changed func(Space)
}

// Resolver names addresses. It is safe for concurrent use.
type Resolver struct {
	options    Options
	tracker    *process.Tracker
	debuginfod debuginfod.Client
	kernel     kernel
	modules    sync.Map // to *module, from the file that it is read from
	rules      ruleCache

	warnMu sync.Mutex
	warned map[string]bool
}

// NewResolver does no I/O.
func NewResolver(options Options) *Resolver {
	if options.DebugRoots == nil {
		options.DebugRoots = []string{"/usr/lib/debug"}
	}
	r := &Resolver{options: options, warned: map[string]bool{}}
	r.rules.byFile = map[fileKey]weak.Pointer[rules]{}
	r.tracker = process.NewTracker(process.Events{
		Lost: func() {
			r.warn("processes mapped code faster than it could be recorded: some frames of short-lived processes may be unnamed or misnamed")
		},
		Changed: func(pid int, start uint64) {
			if options.Changed != nil {
				options.Changed(Space{pid, start})
			}
		},
	})
	return r
}

func (r *Resolver) warn(message string) {
	const maxRemembered = 1 << 14 // messages name processes and files, of which a long run meets no end
	r.warnMu.Lock()
	defer r.warnMu.Unlock()
	if r.options.Warn != nil && !r.warned[message] {
		if len(r.warned) == maxRemembered {
			clear(r.warned)
		}
		r.warned[message] = true
		r.options.Warn(printable.Text(message))
	}
}

func (r *Resolver) origin(path string) object.Origin {
	return object.Origin{Path: path, DebugRoots: r.options.DebugRoots, Debuginfod: &r.debuginfod, Warn: r.warn}
}

// Watch takes a snapshot of a process, then follows its mappings, execs and exit, and those of
// the children that it goes on to have.
func (r *Resolver) Watch(pid int) error { return r.tracker.Watch(pid) }

// WatchAll follows every process. One that is already running is read when it is first noticed.
func (r *Resolver) WatchAll() error { return r.tracker.WatchAll() }

// WatchCgroup is WatchAll for the processes in one cgroup and below it.
func (r *Resolver) WatchCgroup(folder *os.File) error { return r.tracker.WatchCgroup(folder) }

// Notice says that a probe has just seen an address space. If it is unknown it is read now,
// while its process may still live.
// It returns a time that is the same for every Space of that image, or zero if it knows none.
func (r *Resolver) Notice(s Space) (start uint64) { return r.tracker.View(s.PID, s.At, false).Start }

// Flush returns once Options.Changed has heard of all that has happened.
func (r *Resolver) Flush() { r.tracker.Flush() }

// Forget drops the processes that ended before a time, and closes the files that only they had
// mapped. Their addresses can no longer be named.
func (r *Resolver) Forget(before uint64) {
	for _, file := range r.tracker.Forget(before) {
		if m, known := r.modules.LoadAndDelete(file); known && m.(*module).object != nil {
			m.(*module).object.Close()
		}
	}
	r.rules.forget()
}

// Closed reports whether there is nothing more to watch for.
func (r *Resolver) Closed() bool { return r.tracker.Closed() }

// Close stops watching and closes all files. No other call may be under way.
func (r *Resolver) Close() error {
	r.tracker.Close()
	for _, m := range r.modules.Range {
		if o := m.(*module).object; o != nil {
			o.Close()
		}
	}
	r.kernel.close()
	return nil
}

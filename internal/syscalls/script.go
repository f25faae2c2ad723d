package syscalls

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/provider/syscall"
)

// MostStringLimit is the greatest Options.StringLimit.
const MostStringLimit = longestPath

// Options is what to trace and how to show it.
type Options struct {
	// Traced is a D predicate that picks the processes.
	Traced string
	// Calls are the names of the calls to trace, sorted; nil means all.
	Calls       []string
	StringLimit int

	Summary                bool // only count
	Paths, Stacks          bool
	Durations              bool
	Clock                  int // how often -t was given
	OnlyFailed, OnlyPassed bool
	JSON                   bool
	// Numbered starts every line with its thread's ID. Otherwise [pid N] marks all but the first.
	Numbered bool
}

// The values of Options.Clock.
const (
	noClock = iota
	_       // the time of day
	withMicroseconds
	since1970
)

// The formats tell the records apart, and make the script readable when it is run by itself.
const (
	entryFormat    = "%d/%d at %d: call %d, %#x, %#x, %#x, %#x, %#x, %#x to %s\n"
	returnFormat   = "%d/%d at %d: call %d, %d from %s\n"
	numberFormat   = "%d: call %d has the number %d\n"
	textFormat     = "%d: call %d, argument %d, part %d: %S\n"
	memoryFormat   = "%d: call %d, argument %d, part %d:"
	signalFormat   = "%d/%d at %d: signal %d, code %d, from %d of user %d or at %#x\n"
	exitFormat     = "%d/%d at %d: ended with wait status %#x\n"
	takeoverFormat = "%d/%d at %d: superseded by thread %d\n"
)

const preamble = `#pragma D option quiet
#pragma D option strsize=%d
#pragma D option scratchsize=%d
#pragma D option bufsize=32m

inline int traced = %s;
inline uint64_t now = %s;
inline pid_t process = %s;
inline uint64_t lesser[uint64_t a, uint64_t b] = a < b ? a : b;

self uint64_t serial, arg0, arg1, arg2, arg3, arg4, arg5;
self uint64_t array, count, array_index, read, room, is_64_bit;
this uint64_t address, size;
this char *bytes;
`

const pathsPreamble = `
inline int is_open[int fd] = fd == AT_FDCWD || fd_file[fd] != NULL;
inline string numbered[string kind, int fd] = strjoin(strjoin(kind, lltostr(fd_file[fd]->f_inode->i_ino)), "]");
inline string path_of[int fd] =
	fd == AT_FDCWD ? cwd :
	fds[fd].fi_fs == "pipefs" ? numbered["pipe:[", fd] :
	fds[fd].fi_fs == "sockfs" ? numbered["socket:[", fd] :
	fds[fd].fi_fs == "anon_inodefs" ? strjoin("anon_inode:", fds[fd].fi_name) : fds[fd].fi_pathname;
`

const otherEvents = `
/* A thread that another ends with its process gets a SIGKILL too, so that one says nothing. */
proc:::signal-handle
/traced && arg0 != SIGKILL/
{
	printf(%q, process, tid, now, arg0, args[1]->si_code, args[1]->si_pid, args[1]->si_uid, (uint64_t)args[1]->si_addr);
}

proc:::lwp-exit
/traced && tid != pid/
{
	printf(%[2]q, process, tid, now, curthread->exit_code);
}

/* The first thread stands for the process, even if it left before the others. */
proc:::exit
/traced/
{
	printf(%[2]q, process, pid, now, exit_wait_status);
}

/* Any other thread that calls exec takes the place of the first, and its ID. */
syscall::execve:entry, syscall::execveat:entry
/traced && tid != pid/
{
	self->former_tid = tid;
}

proc:::exec-success
/self->former_tid/
{
	printf(%[3]q, process, tid, now, self->former_tid);
	self->former_tid = 0;
}
`

// Script returns the D program.
func (o *Options) Script() string {
	if o.Summary {
		return o.summaryScript()
	}
	now, process, stack := "0", "0", ""
	if o.Durations || o.Clock != noClock || o.JSON {
		now = "timestamp"
	}
	if o.JSON {
		process = "pid"
	}
	if o.Stacks {
		stack = "\n\tustack();"
	}
	var text strings.Builder
	fmt.Fprintf(&text, preamble, MostStringLimit+8, 2*commandLineSize+mostVectors*o.StringLimit, o.Traced, now, process)
	if o.Paths {
		text.WriteString(pathsPreamble)
	}
	entries, returns, reading, structures := o.plan()
	section := func(comment string, names []string, probe, rest string) {
		fmt.Fprintf(&text, "\n/* %s */\n%s\n%s", comment, probes(names, probe), rest)
	}
	section("Every call, with its registers. It is numbered, so that a drop cannot join two calls into one.", o.Calls, "entry", fmt.Sprintf(
		"/traced/\n{\n\tprintf(%q, process, tid, now, ++self->serial, arg0, arg1, arg2, arg3, arg4, arg5, probefunc);%s\n}\n", entryFormat, stack))
	if slices.Contains(o.names(), syscall.Unknown) {
		section("A call with no name goes by its number.", []string{syscall.Unknown}, "entry",
			fmt.Sprintf("/traced/\n{\n\tprintf(%q, tid, self->serial, arg6);\n}\n", numberFormat))
	}
	if len(reading) > 0 {
		section("Each clause below copies one piece of memory. If its page is not in memory yet, it faults,\n"+
			" * and the piece is read again at the return, since self->read lacks its bit.", reading, "entry",
			"/traced/\n{\n\tself->arg0 = arg0; self->arg1 = arg1; self->arg2 = arg2;\n\tself->arg3 = arg3; self->arg4 = arg4; self->arg5 = arg5;\n}\n")
	}
	if len(structures) > 0 {
		section("A 32-bit program lays out its structures in other ways, so they are not read.", structures, "entry",
			"/traced/\n{\n\tself->is_64_bit = curthread->mm->start_stack >> 32;\n}\n")
	}
	entries.write(&text, "entry")
	returns.write(&text, "return")
	section("Every result.", o.Calls, "return", fmt.Sprintf("/traced/\n{\n\tprintf(%q, process, tid, now, self->serial, arg0, probefunc);\n}\n", returnFormat))
	if len(reading) > 0 {
		section("Forget the call.", reading, "return",
			"/traced/\n{\n\tself->arg0 = self->arg1 = self->arg2 = self->arg3 = self->arg4 = self->arg5 = 0;\n\tself->array = self->count = self->read = self->room = 0;\n}\n")
	}
	fmt.Fprintf(&text, otherEvents, signalFormat, exitFormat, takeoverFormat)
	return text.String()
}

func (o *Options) names() []string {
	if o.Calls == nil {
		return slices.Sorted(maps.Keys(signatures()))
	}
	return o.Calls
}

// plan returns the clauses that capture, the calls that need their registers kept, and those that
// point to structures.
func (o *Options) plan() (entries, returns clauses, reading, structures []string) {
	for _, name := range o.names() {
		s, captured, structured := signatures()[name], false, false
		add := func(k *kind, p place) {
			if k.captures == nil {
				return
			}
			for _, c := range k.captures(p) {
				entry, exit := c.clauses(p)
				entries.add(entry, name)
				returns.add(exit, name)
				captured = captured || c.guard == ""
				structured = structured || strings.Contains(c.when, native)
			}
		}
		for i, a := range s.args {
			add(a.kind, place{o, i, a.out})
		}
		if s.result == "fd" {
			add(kinds()["fd"], place{o, resultIndex, true})
		}
		if captured {
			reading = append(reading, name)
		}
		if structured {
			structures = append(structures, name)
		}
	}
	return entries, returns, reading, structures
}

// clauses gathers the calls that share each clause.
type clauses struct {
	order []string
	calls map[string][]string
}

func (c *clauses) add(text, call string) {
	if text == "" {
		return
	}
	if c.calls == nil {
		c.calls = map[string][]string{}
	}
	if c.calls[text] == nil {
		c.order = append(c.order, text)
	}
	c.calls[text] = append(c.calls[text], call)
}

// write leaves the elements of arrays to the end, after each clause that may say where one is.
func (c *clauses) write(script *strings.Builder, probe string) {
	readsArray := func(text string) int { return min(strings.Count(text, "serial, self->array_index"), 1) }
	slices.SortStableFunc(c.order, func(a, b string) int { return readsArray(a) - readsArray(b) })
	for _, text := range c.order {
		fmt.Fprintf(script, "\n%s\n%s", probes(c.calls[text], probe), text)
	}
}

// probes describes the entries or returns of some calls, or of all if there are none.
func probes(calls []string, name string) string {
	if calls == nil {
		return "syscall:::" + name
	}
	var lines []string
	for some := range slices.Chunk(calls, 4) {
		lines = append(lines, "syscall::"+strings.Join(some, ":"+name+", syscall::")+":"+name)
	}
	return strings.Join(lines, ",\n")
}

package source

import (
	"slices"
	"time"

	"github.com/dowse/dowse/internal/event"
	"github.com/dowse/dowse/internal/spell"
	"github.com/dowse/dowse/internal/windows/etw"
	"github.com/dowse/dowse/internal/windows/names"
	"github.com/dowse/dowse/internal/windows/symstore"
)

// Logger is a real-time session of the kernel's.
type Logger interface {
	System() System
	// Start asks for some kinds of record, and for stacks after some of those. Processes, threads
	// and images always come.
	Start(kinds, stacked []etw.Kind) error
	// Next returns a record that is valid until the next call, nil if there has been none for a while,
	// or io.EOF after Stop.
	Next() (*etw.Record, error)
	// Lost is how many events have gone missing since it was last asked.
	Lost() uint64
	Stop()
	Close() error
}

// System is what is known before a session starts.
type System struct {
	CPUs             int
	Ticks, Frequency int64 // its clock, at Now
	Now              time.Time
	Period           time.Duration // between samples
	KernelFiles      []string      // those that serve system calls
}

// liveNameSize is the room for execname, since the longest is not known beforehand.
const liveNameSize = 128

type live struct {
	*decoder
	logger      Logger
	definitions []definition
	nameless    string // says which of the kernel's files have no PDBs, if any
}

// Live makes a source of a session that has not started.
func Live(logger Logger, targets []int, warn func(string)) event.Source {
	finder := &names.Finder{Path: symstore.FromEnvironment(), Warn: warn}
	l := &live{decoder: newDecoder(names.New(finder), warn), logger: logger}
	var calls, nameless []string
	for _, path := range logger.System().KernelFiles {
		served := finder.SystemCalls(path)
		if calls = append(calls, served...); len(served) == 0 {
			nameless = append(nameless, names.Base(path))
		}
	}
	system := logger.System() // again, since fetching the PDBs may have taken long
	l.startTicks, l.frequency, l.period, l.switches = system.Ticks, system.Frequency, system.Period, true
	l.header.NameSize = liveNameSize
	l.stackPatience, l.transferPatience = system.Frequency, 30*system.Frequency
	l.header.CPUs, l.header.Targets, l.header.Start = system.CPUs, targets, max(scale(uint64(system.Ticks), uint64(system.Frequency)), 1)
	l.header.WallOffset = system.Now.UnixNano() - int64(l.header.Start)
	l.header.Absent = map[string]string{}
	for _, provider := range []string{"cpc", "fbt", "ip", "lockstat", "pid", "rawtp", "sdt", "tcp", "udp", "vminfo"} {
		l.header.Absent[provider] = "dowse has that provider only on Linux"
	}
	if len(nameless) > 0 {
		l.nameless = "the system calls in " + spell.List(nameless) + " are all called unknown; for their names, " + symbolAdvice
		l.header.Absent["syscall"] = l.nameless
	}
	l.calls = newCallTable(calls)
	l.definitions = definitions(system.Period, l.calls.names)
	l.declare(l.definitions, func(p point, def definition) bool {
		return p == sample || def.Period == 0 || def.Period > l.period && def.Name != l.definitions[sample].Name
	}, func(etw.Kind) bool { return true })
	return l
}

func (l *live) Start(wanted event.Wanted) error {
	l.want(wanted)
	var kinds, stacked []etw.Kind
	for p, place := range l.points {
		if place.wanted {
			kinds = append(kinds, l.definitions[p].from...)
		}
		if place.stacked {
			stacked = append(stacked, l.definitions[p].from...)
		}
	}
	if l.wantsCalls && l.nameless != "" {
		l.warn(l.nameless)
	}
	l.read = l.next
	slices.Sort(kinds)
	slices.Sort(stacked)
	return l.logger.Start(slices.Compact(kinds), slices.Compact(stacked))
}

func (l *live) next() (*etw.Record, error) {
	r, err := l.logger.Next()
	if l.lost += l.logger.Lost(); r != nil {
		err = l.machine.Observe(r)
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (l *live) Stop()        { l.logger.Stop() }
func (l *live) Close() error { return l.logger.Close() }

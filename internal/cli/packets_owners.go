package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dowse/dowse/internal/container"
	"github.com/dowse/dowse/internal/packets"
	"github.com/dowse/dowse/internal/packets/live"
	"github.com/dowse/dowse/internal/packets/owner"
	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/procfs"
	"github.com/dowse/dowse/internal/target"
	"github.com/dowse/dowse/internal/trace"
)

// surveyGap is how often open sockets are looked at, where no script can watch them.
const surveyGap = 2 * time.Second

// packetSubjects is whose packets are wanted, and where they are to be found.
type packetSubjects struct {
	targets   []*target.Process
	roots     []int // the subjects are these processes and their descendants; none for any
	scope     *container.Scope
	namespace *live.Namespace
	place     string // names the namespace, unless it is dowse's
	onlyOwned bool   // other processes' packets pass there too
	scattered bool   // they began in several namespaces
}

func (line *packetsLine) findSubjects(inv *invocation) (s *packetSubjects, err error) {
	s = &packetSubjects{onlyOwned: line.isConfined()}
	if s.scope, err = scopeOf(line.dOptions); err != nil {
		return nil, err
	}
	if err := requireInside(line.dOptions, line.pids); err != nil {
		return nil, err
	}
	if s.targets, err = openTargets(line.pids, line.command, commandOutput(line.output == standardStream || line.show.JSON)...); err != nil {
		return nil, err
	}
	if line.followsTargets() {
		for _, process := range s.targets {
			s.roots = append(s.roots, process.PID())
		}
	}
	resident := 0
	if s.onlyOwned {
		resident = s.findResident(inv)
	}
	if s.namespace, err = live.OpenNamespace(resident); err != nil {
		endCommands(inv, s.targets...)
		return nil, err
	}
	return s, nil
}

// findResident returns a process in the network namespace of all the subjects, or 0 if that is dowse's or
// there is no one such. Only there are their loopback packets seen, and their addresses not yet translated.
func (s *packetSubjects) findResident(inv *invocation) (pid int) {
	residents, shared := map[uint64]int{}, map[uint64]bool{}
	isSubject := s.subjectTest()
	for _, process := range container.Processes() {
		if id, err := live.NamespaceID(process.PID); err == nil && isSubject(process) {
			residents[id] = cmp.Or(residents[id], process.PID)
		} else if err == nil {
			shared[id] = true
		}
	}
	if s.scattered = len(residents) > 1; s.scattered {
		inv.warnf("the processes are in %d network namespaces; only packets that pass through dowse's are seen", len(residents))
		return 0
	}
	own, _ := live.NamespaceID(0) // opening it tells what is wrong
	for id, resident := range residents {
		if id != own {
			pid, s.onlyOwned, s.place = resident, shared[id], fmt.Sprintf(" in the network namespace of process %d", resident)
		}
	}
	return pid
}

func (s *packetSubjects) subjectTest() func(container.Process) bool {
	family := procfs.Family(s.roots...)
	return func(p container.Process) bool {
		return s.scope.Contains(p) && (len(s.roots) == 0 || slices.Contains(family, p.PID))
	}
}

func (s *packetSubjects) close(inv *invocation) {
	endCommands(inv, s.targets...)
	s.namespace.Close()
}

// followsTargets is false for a command that goes with --container or --cgroup, which only sets how long the run lasts.
func (line *packetsLine) followsTargets() bool {
	return len(line.pids) > 0 || len(line.command) > 0 && confinement(line.dOptions) == ""
}

func (line *packetsLine) script() string {
	if line.followsTargets() {
		return owner.Script("confined() && followed()")
	}
	return owner.Script("confined()")
}

func (c *packetCapture) warnOfNamespace(process *packets.Owner) {
	c.inv.warnf("%s/%d uses another network namespace, whose packets are seen only if they pass through the one captured; "+
		"to see them all, start dowse once it is there, with --pid or --container", printable.Text(process.Command), process.PID)
}

func (c *packetCapture) survey() {
	isSubject := c.subjectTest()
	c.tracker.Survey(slices.DeleteFunc(container.Processes(), func(p container.Process) bool { return !isSubject(p) }))
}

// followOwners calls start once owners are being learnt, and returns when ctx is done or the targets have exited.
func (c *packetCapture) followOwners(ctx context.Context, start func() error) error {
	if c.noOwners {
		err := start()
		<-ctx.Done()
		return err
	}
	options, err := optionsOf(append(c.dOptions, "quiet"))
	if err != nil {
		return err
	}
	if c.tracker = owner.NewTracker(c.namespace); c.isConfined() && !c.scattered {
		c.tracker.Elsewhere = c.warnOfNamespace
	}
	var started bool
	var startErr error
	err = traceToSink(ctx, trace.Config{
		Sources: ownScript("packets", c.script()), Options: options, Targets: c.targets,
		Sink: &owner.Sink{Tracker: c.tracker}, Warn: func(message string) { c.inv.warnf("finding owners: %s", message) },
	}, func() {
		c.survey()
		started, startErr = true, start()
	}, func() {
		if c.tracker.Finish(); started {
			c.source.Stop()
		}
	})
	switch c.tracker.Finish(); {
	case started:
		return cmp.Or(startErr, err)
	case c.isConfined():
		return fmt.Errorf("cannot tell whose packets are whose: %w", err)
	}
	c.inv.warnf("owners come only from a look at the open sockets every %v, so brief ones have none: %v", surveyGap, err)
	c.survey()
	for err = start(); ; c.survey() {
		select {
		case <-ctx.Done():
			return err
		case <-time.After(surveyGap):
		}
	}
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dowse/dowse/internal/packets"
	"github.com/dowse/dowse/internal/packets/file"
	"github.com/dowse/dowse/internal/packets/filter"
	"github.com/dowse/dowse/internal/packets/live"
	"github.com/dowse/dowse/internal/packets/owner"
	"github.com/dowse/dowse/internal/spell"
)

const dropAdvice = "raise -B, narrow the filter, lower -s, or write with -w and print later"

// packetCapture is one live run of dowse packets.
type packetCapture struct {
	*packetsLine
	*packetSubjects
	inv     *invocation
	config  live.Config
	tracker *owner.Tracker // nil under --no-owners

	source  *live.Capture
	out     *packetOutput
	leftOut int
}

func (line *packetsLine) capture(inv *invocation) error {
	if line.showScript {
		return inv.print(line.script())
	}
	subjects, err := line.findSubjects(inv)
	if err != nil {
		return err
	}
	defer subjects.close(inv)
	interfaces, err := subjects.namespace.Interfaces()
	if err != nil {
		return err
	}
	if line.listDevices {
		return listInterfaces(inv.stdout, interfaces)
	}
	on, err := chooseInterface(line.device, interfaces, subjects.place)
	if err != nil {
		return err
	}
	if line.listing > 0 {
		return line.printProgram(inv, on.Target(line.snap))
	}
	snap := line.snap
	if !line.noOwners {
		snap = max(snap, owner.Snap)
	}
	program, err := filter.Compile(line.filter, on.Target(snap))
	if err != nil {
		return err
	}
	if !on.Up {
		return fmt.Errorf("%s is down; bring it up with: ip link set %[1]s up", on.Name)
	}
	c := &packetCapture{packetsLine: line, packetSubjects: subjects, inv: inv, config: live.Config{
		Interface: on, Program: program, Snap: snap, BufferSize: line.bufferKiB << 10, Promiscuous: !line.noPromiscuous,
	}}
	return c.run()
}

func listInterfaces(out io.Writer, interfaces []live.Interface) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for number, i := range interfaces {
		fmt.Fprintf(table, "%d.%s\t%s\t%v", number+1, i.Name, map[bool]string{true: "up", false: "down"}[i.Up], i.Link)
		if len(i.Addresses) > 0 {
			fmt.Fprintf(table, "\t%s", strings.Trim(fmt.Sprint(i.Addresses), "[]"))
		}
		fmt.Fprintln(table)
	}
	return table.Flush()
}

func chooseInterface(name string, interfaces []live.Interface, place string) (live.Interface, error) {
	var names []string
	for _, i := range interfaces {
		names = append(names, i.Name)
	}
	if i := slices.Index(names, name); i >= 0 {
		return interfaces[i], nil
	}
	if number, err := strconv.Atoi(name); err == nil && number >= 1 && number <= len(interfaces) {
		return interfaces[number-1], nil
	}
	return live.Interface{}, fmt.Errorf("there is no interface %q%s; there are %s", name, place, spell.List(names))
}

func (c *packetCapture) run() (err error) {
	// Before any probe is loaded, so that one who may not capture hears of nothing else.
	if c.source, err = c.namespace.Open(c.config); err != nil {
		return err
	}
	defer c.source.Close()
	interrupted, stop := untilInterrupted()
	defer stop()
	ctx, end := context.WithCancel(interrupted)
	defer end()

	copied := make(chan error, 1)
	err = c.followOwners(ctx, func() error {
		if err := c.start(); err != nil {
			if end(); len(c.command) > 0 {
				_ = c.targets[0].Kill() // before it is released; if that fails, it is ended later
			}
			return err
		}
		if c.duration > 0 {
			time.AfterFunc(c.duration, end)
		}
		go func() {
			copied <- c.copyPackets()
			end()
		}()
		return nil
	})
	if c.out == nil {
		return err
	}
	c.source.Stop()
	return c.finish(cmp.Or(<-copied, err))
}

func (c *packetCapture) start() (err error) {
	on := c.config.Interface
	if err := c.source.Start(); err != nil {
		return err
	}
	if c.out, err = c.openOutput(c.inv, file.Source{Interface: on.Name, Link: on.Link, Snap: c.snap}); err != nil {
		return err
	}
	c.inv.warnf("listening on %s%s", on.Name, c.place)
	return nil
}

func (c *packetCapture) copyPackets() error {
	var reported uint64
	for checkedAt := time.Now(); !c.out.isFull(); {
		p, err := c.source.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, live.ErrDown):
			return fmt.Errorf("%s went down; -i any goes on when an interface does", c.device)
		case p != nil:
			err = c.take(p)
		case err == nil:
			if err = c.out.flush(); time.Since(checkedAt) < time.Second {
				break
			}
			if dropped := c.source.Counts().Dropped; dropped > reported {
				c.inv.warnf("the kernel has dropped %s so far", packetCount(dropped))
				reported = dropped
			}
			checkedAt = time.Now()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *packetCapture) take(p *packets.Packet) error {
	if c.tracker != nil {
		c.tracker.Name(p)
	}
	if c.onlyOwned && p.From == nil && p.To == nil {
		c.leftOut++
		return nil
	}
	p.Data = p.Data[:min(len(p.Data), c.snap)]
	return c.out.write(p)
}

// finish reports in tcpdump's words, which scripts look for.
func (c *packetCapture) finish(err error) error {
	counts := c.source.Counts()
	err = cmp.Or(err, c.out.close(counts))
	report := c.inv.stderr
	fmt.Fprintf(report, "%s captured\n%s received by filter\n", packetCount(c.out.written), packetCount(counts.Received))
	if c.onlyOwned {
		fmt.Fprintf(report, "%s of other processes, or of none, left out\n", packetCount(c.leftOut))
	}
	if fmt.Fprintf(report, "%s dropped by kernel\n", packetCount(counts.Dropped)); counts.Dropped > 0 {
		c.inv.warnf("to drop fewer, %s", dropAdvice)
	}
	if err = cmp.Or(err, c.checkLoss(counts)); err != nil || len(c.command) == 0 {
		return err
	}
	return passOnExit(c.targets[0])
}

package consume

import (
	"cmp"
	"fmt"

	"github.com/dowse/dowse/internal/consume/datum"
	"github.com/dowse/dowse/internal/consume/sink"
	"github.com/dowse/dowse/internal/d/layout"
	"github.com/dowse/dowse/internal/printable"
)

// faults remembers the fault records that have been reported.
type faults struct {
	seen      uint64
	explained map[uint64]bool // by site
}

func (c *Consumer) reportFault(r record) {
	index := datum.Word(r, layout.FaultSiteIndex)
	site := c.program.FaultSites[index]
	place := "predicate"
	if site.Action > 0 {
		place = fmt.Sprintf("action #%d", site.Action)
	}
	c.faults.seen++
	if c.sink != nil && c.sink.Fault(sink.Fault{
		FaultSite: site, CPU: r.cpu(), Probe: c.program.Probe(r.probe()), Message: describeFault(site.Fault, datum.Word(r, layout.FaultValue)),
	}) {
		c.losses.expectedFaults++
		return
	}
	c.out.Flush()
	c.losses.warn(fmt.Sprintf("error on enabled probe ID %d (ID %d: %s): %s in %s",
		site.Clause, r.probe(), c.program.Probe(r.probe()), describeFault(site.Fault, datum.Word(r, layout.FaultValue)), place))

	if !c.faults.explained[index] {
		c.faults.explained[index] = true
		c.losses.warn(site.Position + ": " + cmp.Or(site.Hint, "the error is here"))
	}
}

func describeFault(fault layout.Fault, value uint64) string {
	switch fault {
	case layout.BadAddress:
		if int64(value) == -1 { // stands for an address that is not known
			return "invalid address"
		}
		return fmt.Sprintf("invalid address (%#x)", value)
	case layout.IllegalOperation:
		return "illegal operation"
	case layout.DivideByZero:
		return "divide-by-zero"
	case layout.NoScratch:
		return "out of scratch space"
	case layout.BadStack:
		return fmt.Sprintf("bad stack (%#x)", value)
	case layout.BadSize:
		return fmt.Sprintf("invalid size (%#x)", value)
	case layout.BadIndex:
		return fmt.Sprintf("index out of bounds (%d)", int64(value))
	}
	return "unknown fault"
}

// reportFailure reports an action that failed here, not in the kernel.
func (c *Consumer) reportFailure(r record, err error) {
	c.losses.failed.Store(true)
	c.out.Flush()
	// The message may hold a path or an option's name from the traced system.
	cause := printable.Text(err.Error())
	c.losses.warn(fmt.Sprintf("error on probe ID %d (%s): %s", r.probe(), c.program.Probe(r.probe()), cause))
}

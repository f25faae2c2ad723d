// Package consume turns what a running script sends into its output. It runs the actions of each
// record in order, keeps the totals of aggregations and accounts for everything that was lost.
//
// A record passes through three stages. dispatch (records.go) takes it from the ring or the
// backlog, drains the aggregations if it needs them, and holds it if it is speculative. deliver
// (policy.go) applies the buffer policy. execute (actions.go) runs its actions.
package consume

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/dowse/dowse/internal/consume/aggregate"
	"github.com/dowse/dowse/internal/consume/datum"
	"github.com/dowse/dowse/internal/consume/output"
	"github.com/dowse/dowse/internal/consume/render"
	"github.com/dowse/dowse/internal/consume/sink"
	"github.com/dowse/dowse/internal/d/layout"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/option"
	"github.com/dowse/dowse/internal/symbol"
)

// Symbols names addresses.
type Symbols = datum.Symbols

// Config is what a Consumer works with.
type Config struct {
	Program *layout.Program
	Engine  engine.Engine
	Options *option.Options // setopt() changes them
	Symbols Symbols
	Output  *os.File
	// Sink, if set, takes the results in place of the text.
	Sink sink.Sink
	// Warn shows one message. Calls never overlap, but some come from another goroutine.
	Warn func(message string)
	// Target is the process of -c or -p, in which %A looks up plain addresses; otherwise zero.
	Target int
	// Profiler, if set, takes some aggregations in place of the output.
	Profiler *Profiler
	// Clock, if set, stands for this machine's clocks.
	Clock Clock
}

// Clock is the time of events that happened elsewhere.
type Clock interface {
	Now() uint64       // as timestamp
	WallOffset() int64 // walltimestamp less timestamp
}

// Consumer handles the records of one run. Its methods must be called one at a time.
type Consumer struct {
	program *layout.Program
	engine  engine.Engine
	options *option.Options
	symbols Symbols
	state   state

	clauses []clause // by record ID, from layout.FirstClauseRecord
	reader  *datum.Reader
	store   *aggregate.Store
	printer render.Printer
	out     *output.Output
	columns columns
	args    []datum.Datum
	sink    sink.Sink
	traced  sink.Record

	profiler  *Profiler
	harvester sink.Harvester
	forgotAt  time.Duration

	clock     Clock
	stoppedAt int64 // by the clock of timestamp

	backlog      backlog
	speculations speculations
	policy       policy
	losses       *losses
	faults       faults

	// running says that a probe may be firing: it is set by Activate, and cleared once they have
	// been stopped and waited for.
	running   bool
	drainedAt time.Time
	spilled   bool // since the last drain
}

// New returns a consumer for a program that is loaded and has not yet run.
func New(config Config) (*Consumer, error) {
	program, options := config.Program, config.Options
	names := &datum.Names{Symbols: config.Symbols, NoResolve: options.NoResolve}
	c := &Consumer{
		program: program,
		engine:  config.Engine,
		options: options,
		symbols: config.Symbols,
		clock:   cmp.Or[Clock](config.Clock, ownClock{}),
		state:   config.Engine.Memory(layout.StateMap),
		reader:  datum.NewReader(program, names),
		out:     output.New(config.Output),
		columns: newColumns(program, options),
		policy:  newPolicy(options),

		speculations: speculations{},
		faults:       faults{explained: map[uint64]bool{}},
	}
	if len(c.state) < layout.StateLoss+program.CPUs*layout.LossSize {
		return nil, errors.New("the program has no room for its loss counters; this is a bug in dowse, please report it with the script")
	}
	c.losses = newLosses(c.state, program.CPUs, options, config.Warn)
	c.printer = render.Printer{Options: options, Names: names, Terminal: c.out.IsTerminal(), Target: func() symbol.Space {
		// Whole seconds let the names be remembered, and still follow an exec.
		return symbol.Space{PID: config.Target, At: uint64(time.Duration(c.clock.Now()).Truncate(time.Second) + time.Second)}
	}}
	if c.profiler = config.Profiler; c.profiler != nil {
		c.profiler.names = names
	}
	var err error
	if c.store, err = aggregate.NewStore(program, c.reader, options.AggPerCPU); err != nil {
		return nil, err
	}
	if c.clauses, err = prepareClauses(program, c.store); err != nil {
		return nil, err
	}
	if c.sink = config.Sink; c.sink != nil {
		c.sink.Start(c.out, &c.printer)
	}
	if c.harvester, _ = c.sink.(sink.Harvester); c.harvester != nil {
		c.harvester.Connect(c.engine.Wake)
	}
	c.state.setWallClock(c.clock)
	return c, nil
}

// Poll handles the records that are in the ring now, and writes their text.
func (c *Consumer) Poll() error {
	err := c.readAll()
	c.out.Flush()
	return errors.Join(err, c.out.Err())
}

// Exited reports whether the script has called exit(), and with what.
func (c *Consumer) Exited() (status int, called bool) {
	if c.state.word(layout.StateExited).Load() == 0 {
		return 0, false
	}
	return int(int32(c.state.word(layout.StateExitStatus).Load())), true
}

// Activate lets probes fire, unless BEGIN has already ended the run.
func (c *Consumer) Activate() {
	if !c.ended() {
		c.running, c.drainedAt = true, time.Now()
		c.state.word(layout.StateActive).Store(1)
	}
}

func (c *Consumer) ended() bool {
	_, exited := c.Exited()
	return exited || c.policy.full
}

// Stop stops the probes and handles all that they sent. What END sends is outside the buffer policy.
func (c *Consumer) Stop() error {
	c.state.word(layout.StateActive).Store(0)
	c.stoppedAt = int64(c.clock.Now())
	err := c.quiesce(nil)
	c.losses.report() // now, in case the output blocks
	readErr := c.readAll()
	releaseErr := c.release()
	c.out.Flush()
	return errors.Join(err, readErr, releaseErr, c.out.Err())
}

// quiesce waits out the probes that are firing.
func (c *Consumer) quiesce(meanwhile func()) error {
	if !c.running {
		return nil
	}
	active := c.state.word(layout.StateActive).Load() != 0
	if err := c.engine.Quiesce(meanwhile); err != nil {
		return err
	}
	c.running = active
	return nil
}

// Finish ends the run: it reports what loss remains and prints the aggregations that no printa()
// printed. The loss is reported even if it fails.
func (c *Consumer) Finish() error {
	err := errors.Join(c.readAll(), c.release(), c.drain(), c.countMisses())
	c.losses.finish(c.faults.seen)
	c.harvest()

	if c.profiler == nil {
		c.blankLine()
	}
	c.profiler.keepOpenWaits(c.store.Totals, c.stoppedAt)
	all := slices.Clone(c.store.Totals)
	if c.options.AggSortRev {
		slices.Reverse(all)
	}
	for _, totals := range all {
		if c.profiler.keep(totals); !totals.Printed {
			c.showTable(nil, []*aggregate.Totals{totals})
		}
	}
	c.finishSink()
	c.out.Restore()
	return errors.Join(err, c.out.Err())
}

// Lost reports whether anything at all was lost or faulted.
func (c *Consumer) Lost() bool { return c.losses.any() }

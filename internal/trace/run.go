package trace

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"time"

	"github.com/dowse/dowse/internal/consume"
	"github.com/dowse/dowse/internal/consume/jsonl"
	"github.com/dowse/dowse/internal/d/compile"
	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/provider/dtrace"
	"github.com/dowse/dowse/internal/target"
)

// Run is a script that is loaded, and of which nothing has fired. It must be closed.
type Run struct {
	*Script
	engine engine.Engine
	budget budget
	late   *late // nil unless the script has probes in processes

	ownsScript bool
	profiler   *consume.Profiler
	lasted     time.Duration // how long probes could fire
}

// ErrLost is how a run under -x lossless ends if anything was lost.
var ErrLost = errors.New("the results are incomplete, as reported above, and -x lossless is set")

// Runnable says why a script that compiles may not be loaded.
func (s *Script) Runnable() error {
	if use := s.Destructive; use != nil && !s.config.Options.Destructive {
		return diag.Errorf(use.Pos, "D_DESTRUCTIVE", "%s() changes the system, so it is allowed only with -w", use.Name)
	}
	if len(s.Clauses) == 0 && !s.config.Options.ZDefs {
		return errors.New("the script has no clause, so there is nothing to trace; to run it all the same, add -Z")
	}
	return nil
}

// Load compiles the script and hands it to its engine.
func (s *Script) Load() (*Run, error) {
	if err := s.Runnable(); err != nil {
		return nil, err
	}
	object, err := s.Compile()
	if err != nil {
		return nil, err
	}
	host, err := s.mode.host()
	if err != nil {
		return nil, err
	}
	if err := s.mode.ready(); err != nil {
		return nil, err
	}
	if s.Destructive == nil { // or else the commands of system() would inherit it
		target.GiveWay()
	}
	loaded, err := host.Load(s.metered(object, host))
	if err != nil {
		return nil, s.explain(err)
	}
	if s.compiled.Walks > 0 {
		s.symbols.Start(loaded.Memory, s.compiled.Walks)
	}
	return &Run{Script: s, engine: loaded, budget: budget{cpus: host.Parallelism()}}, nil
}

// Close detaches the probes and frees their memory.
func (r *Run) Close() error {
	r.late.stop()
	r.symbols.Stop()
	if r.ownsScript {
		defer r.Script.Close()
	}
	return r.engine.Close()
}

// Trace runs the script until it calls exit(), its targets have exited or ctx is done, and returns
// exit()'s status. live is called once probes can fire, before any output and before a held
// target runs.
func (r *Run) Trace(ctx context.Context, output *os.File, live func()) (status int, err error) {
	// BEGIN and END share a thread, and so their self-> variables.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer r.messages.flush()

	config := consume.Config{
		Program: r.compiled.Layout, Engine: r.engine, Options: r.config.Options, Symbols: r.symbols, Output: output, Warn: r.messages.show,
		Profiler: r.profiler,
	}
	if config.Sink = r.config.Sink; config.Sink == nil && r.config.Options.OutputFormat == "json" {
		config.Sink = &jsonl.Sink{}
	}
	if pids := r.mode.targetPIDs(); len(pids) > 0 {
		config.Target = pids[0]
	}
	r.mode.connect(&config)
	consumer, err := consume.New(config)
	if err != nil {
		return 0, err
	}
	if err := r.begin(consumer); err != nil {
		return 0, r.explain(err)
	}
	r.messages.flush()
	live()
	if err = r.follow(ctx, consumer); err == nil {
		err = r.fire(dtrace.End)
	}
	cut, failure := r.mode.outcome()
	if err := cmp.Or(err, consumer.Finish(), failure); err != nil {
		return 0, r.explain(err)
	}
	missed := r.late.finish()
	r.symbols.Report()
	if short := r.ranShort(); r.config.Options.Lossless && (consumer.Lost() || missed || cut || short) {
		return 0, ErrLost
	}
	status, _ = consumer.Exited()
	return status, r.budget.exceeded
}

// begin leaves BEGIN's records in the ring, so that what it prints shows that the probes are live.
func (r *Run) begin(consumer *consume.Consumer) error {
	r.watchProcesses()
	if err := cmp.Or(r.engine.Run(compile.Setup), r.fire(dtrace.Begin)); err != nil {
		return err
	}
	if _, exited := consumer.Exited(); exited {
		return nil
	}
	if err := r.engine.Attach(); err != nil {
		return err
	}
	r.markFollowed()
	if err := r.placeBreakpoints(); err != nil {
		return err
	}
	r.watchForCode()
	if err := CheckDescriptors(); err != nil {
		return err
	}
	consumer.Activate()
	return nil
}

func (r *Run) fire(event engine.Manual) error {
	cpu := r.config.Options.CPU
	if cpu < 0 {
		return r.engine.Run(event)
	}
	back, err := moveToCPU(cpu)
	if err != nil {
		return err
	}
	return errors.Join(r.engine.Run(event), back())
}

// follow handles records until the run is over and the probes have stopped.
func (r *Run) follow(ctx context.Context, consumer *consume.Consumer) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	watched := r.watchBudget(ctx, stop)
	began, err := time.Now(), consumer.Poll()
	if _, exited := consumer.Exited(); err == nil && !exited {
		if err = Release(ctx, r.config.Targets, stop); err == nil {
			err = consumer.Follow(r.mode.until(ctx))
		}
	}
	stop()
	r.lasted = r.mode.elapsed(began)
	err = cmp.Or(err, consumer.Stop())
	watched()
	r.reportExits()
	r.messages.flush()
	return err
}

// Package trace is the life of one run: it compiles a script for this machine, attaches it, lets
// the target go, consumes and reports. It knows nothing of flags.
package trace

import (
	"cmp"
	"errors"
	"sync"

	"github.com/dowse/dowse/internal/arch"
	"github.com/dowse/dowse/internal/consume/sink"
	"github.com/dowse/dowse/internal/container"
	"github.com/dowse/dowse/internal/d/check"
	"github.com/dowse/dowse/internal/d/compile"
	"github.com/dowse/dowse/internal/d/lib"
	"github.com/dowse/dowse/internal/d/syntax"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/engine/kernel"
	"github.com/dowse/dowse/internal/engine/portable"
	"github.com/dowse/dowse/internal/option"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/provider/user"
	"github.com/dowse/dowse/internal/symbol"
	"github.com/dowse/dowse/internal/target"
	"github.com/dowse/dowse/internal/ustack"
)

// Source is one part of a script.
type Source struct {
	Name string // for messages, and as $0
	Text string
	// Last is the part that the last field of a probe description names.
	Last provider.Part
}

// Config is a script and its surroundings.
type Config struct {
	Sources []Source
	Args    []string // $1 and up
	Options *option.Options
	// Targets are the processes that the run is about; the first is $target. The run ends when
	// all have exited. They remain the caller's to kill.
	Targets []*target.Process
	// Unmatched, if set, hears of each description that matches no probe, which is then no error.
	Unmatched func(error)
	// CheckOnly says that the script will not run, so that it can be for the kernel engine without the privilege.
	CheckOnly bool
	// SkipIdle leaves out the samples of CPUs that had nothing to do.
	SkipIdle bool
	// Sink, if set, takes the results as data in place of the text.
	Sink sink.Sink
	// Warn shows one message. It may be called from any goroutine.
	Warn func(string)
}

func (c *Config) pids() (pids []int) {
	for _, process := range c.Targets {
		pids = append(pids, process.PID())
	}
	return pids
}

// Script is a script whose names, types and probes are settled. It must be closed.
type Script struct {
	*check.Program

	config    Config
	symbols   *ustack.Stacks
	kernel    func() (*kernel.Host, error)
	processes *user.Processes
	changes   changes
	catalog   provider.Catalog
	compiled  *compile.Result
	scope     *container.Scope
	mode      mode
	messages  courier
	surveying bool
}

// Check parses and checks a script, which needs no privilege. An error that the script is to blame
// for is a *diag.Error.
func Check(config Config) (*Script, error) {
	options := config.Options
	if options.TypesFile != "" {
		kernel.UseTypes(options.TypesFile)
		if _, err := kernel.Scan(""); err != nil {
			return nil, err
		}
	}
	s := &Script{config: config, changes: changes{pending: map[symbol.Space]bool{}, wake: make(chan struct{}, 1)}}
	if err := s.open(); err != nil {
		return nil, err
	}
	err := s.check()
	if err = cmp.Or(CheckDescriptors(), err); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.showNotes()
	s.warnOfBystanders()
	return s, nil
}

func (s *Script) open() (err error) {
	s.kernel, s.messages.show, s.config.Warn = sync.OnceValues(kernel.NewHost), s.config.Warn, s.messages.warn
	s.mode, err = s.chooseMode()
	return err
}

func (s *Script) check() error {
	options := s.config.Options
	world := check.Config{Options: options, Arch: arch.Native(), Unmatched: s.config.Unmatched}
	s.mode.furnish(&world)
	s.catalog = s.providers(world.Arch)
	var checker *check.Checker
	world.Probes, world.Library = s.catalog, func() ([]*syntax.File, error) {
		return lib.Load(lib.Config{
			Arch: world.Arch, Folders: options.LibraryFolders, NoBuiltin: options.NoLibs, IsType: checker.IsType, Providers: s.catalog.Names(),
			Generated: s.mode.library(),
		})
	}
	checker = check.New(world)
	sources, err := s.parse(checker)
	if err != nil {
		return err
	}
	if s.scope, err = ScopeOf(options); err != nil {
		return err
	}
	s.symbols = ustack.New(symbol.Options{Lines: options.Lines, KernelImage: options.KernelImage, Warn: s.config.Warn, Changed: s.changes.add})
	for _, source := range sources {
		s.mode.anticipate(source.File)
	}
	if s.Program, err = checker.Check(sources); err != nil || s.config.Unmatched != nil {
		return err
	}
	return s.mode.prepare()
}

func (s *Script) parse(checker *check.Checker) ([]check.Source, error) {
	var sources []check.Source
	config := s.config
	macros := &macros{Config: config, targets: s.mode.targetPIDs()}
	for _, source := range config.Sources {
		text, err := Preprocess(source, config.Options)
		if err != nil {
			return nil, err
		}
		macros.scriptName = source.Name
		file, err := syntax.Parse(text, syntax.Config{
			Name: source.Name, Macro: macros.expand, IsType: checker.IsType,
			Pragma: func(p *syntax.Pragma) error { return check.ApplyPragma(p, config.Options) },
		})
		if err != nil {
			return nil, err
		}
		sources = append(sources, check.Source{File: file, Last: source.Last})
	}
	return sources, macros.checkUsed()
}

// Compile generates the script's code, once. Without the privilege to ask the kernel what it
// offers, it generates that of the portable engine, which finds the same mistakes.
func (s *Script) Compile() (engine.Object, error) {
	if s.compiled != nil {
		return s.compiled.Object, nil
	}
	host, err := s.mode.host()
	if err != nil {
		host = &portable.Host{}
	}
	if err := s.plan(); err != nil {
		return engine.Object{}, err
	}
	target := compile.Target{
		Host: host, Arch: arch.Native(), Options: s.config.Options, KernelAddress: s.symbols.KernelAddress, Topology: topology, UnwindSize: s.unwindSize,
		Enumerator: kernelEnumerator, Hierarchies: sync.OnceValue(container.Hierarchies), Scope: s.scope,
	}
	s.mode.aim(&target)
	if s.compiled, err = compile.Compile(s.Program, target); err != nil {
		return engine.Object{}, err
	}
	return s.compiled.Object, nil
}

// Close releases the source of events, and the files that were kept open to name addresses.
func (s *Script) Close() error {
	defer s.messages.flush()
	err := s.mode.close()
	if s.symbols != nil {
		err = errors.Join(err, s.symbols.Close())
	}
	return err
}

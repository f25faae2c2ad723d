// Package option is the settings of a run: what -x, #pragma D option and setopt() change.
package option

import (
	"fmt"
	"slices"
	"time"

	"github.com/dowse/dowse/internal/spell"
)

// LanguageVersion is the newest version of D that a script may ask for.
const LanguageVersion = "2.0"

// Options holds one field for each option; the table in table.go describes them.
type Options struct {
	// Compiling.
	ArgRef, DefaultArgs, Empty, ZDefs  bool
	ErrTags, Destructive, Verbose      bool
	Preprocess, ListHeaders, NoLibs    bool
	ILP32                              bool
	PreprocessorPath, Standard         string
	PreprocessorArgs, LibraryFolders   []string
	MinimumAttributes, Version, Engine string

	// Sizes, in bytes, and counts. A zero BufSize, AggSize or UnwindSize is chosen to suit the script.
	BufSize, AggSize, DynVarSize, SpecSize int
	UnwindSize                             int
	StrSize, ScratchSize, PrintSize        int
	StackFrames, UStackFrames, MaxFrames   int
	Speculations                           int
	Rings                                  int // zero for as many as suit the machine
	CPU                                    int // negative for all

	// Confining.
	Containers, Cgroups []string
	Budget              float64 // the share of all CPUs that the probes may take; zero for no limit

	// Consuming.
	BufPolicy                   string // switch, fill or ring
	SwitchRate, AggRate         time.Duration
	StatusRate                  time.Duration
	Quiet, FlowIndent, RawBytes bool
	DropTags, Lossless          bool
	NoResolve, Lines            bool
	KernelImage                 string
	TypesFile                   string
	Follow                      bool
	OutputFormat                string
	Replay                      string // a saved trace, to run over in place of this machine
	StackIndent                 int

	AggSortKey, AggSortRev    bool
	AggSortPos, AggSortKeyPos int
	AggHist, AggPack, AggZoom bool
	AggPerCPU                 bool
	Encoding                  string // ascii or utf8

	fixed []string // set on the command line
}

// Defaults returns the options of a run that sets none.
func Defaults() *Options {
	return &Options{
		PreprocessorPath: "cpp",
		DynVarSize:       8 << 20,
		SpecSize:         4 << 20,
		StrSize:          256,
		ScratchSize:      4096,
		PrintSize:        16 << 10,
		StackFrames:      64,
		UStackFrames:     100,
		MaxFrames:        1024,
		Speculations:     16,
		CPU:              -1,
		BufPolicy:        "switch",
		SwitchRate:       time.Millisecond,
		AggRate:          time.Second,
		StatusRate:       time.Second,
		StackIndent:      14,
		OutputFormat:     "text",
		Encoding:         "ascii",
	}
}

// Option describes one setting.
type Option struct {
	Name    string
	Value   string // what it takes, such as "size"; empty for a switch
	Help    string
	Dynamic bool // setopt() may change it during a run

	notInScripts bool // it names a program to run, or is needed before the script is read
	set          func(o *Options, value string) error
}

// Set changes an option before a run. value is empty where none was given.
func (o *Options) Set(name, value string) error {
	option, err := find(name)
	if err != nil {
		return err
	}
	return option.apply(o, value)
}

// SetFromScript is Set for #pragma D option. The command line wins over it.
func (o *Options) SetFromScript(name, value string) error {
	option, err := find(name)
	switch {
	case err != nil:
		return err
	case option.notInScripts:
		return fmt.Errorf("option %s can be set only on the command line", name)
	case slices.Contains(o.fixed, name):
		return option.apply(Defaults(), value)
	}
	return option.apply(o, value)
}

// SetFromCommandLine is Set for -x, and for the flags that stand for an option.
func (o *Options) SetFromCommandLine(name, value string) error {
	o.fixed = append(o.fixed, name)
	return o.Set(name, value)
}

// SetWhileRunning is Set for setopt().
func (o *Options) SetWhileRunning(name, value string) error {
	option, err := find(name)
	if err != nil {
		return err
	}
	if !option.Dynamic {
		return fmt.Errorf("option %s cannot change during a run; set it with -x or #pragma D option", name)
	}
	return option.apply(o, value)
}

func (option Option) apply(o *Options, value string) error {
	if err := option.set(o, value); err != nil {
		return fmt.Errorf("option %s: %w", option.Name, err)
	}
	return nil
}

func find(name string) (Option, error) {
	all := All()
	if i := slices.IndexFunc(all, func(option Option) bool { return option.Name == name }); i >= 0 {
		return all[i], nil
	}
	names := func(yield func(string) bool) {
		for _, option := range all {
			if !yield(option.Name) {
				return
			}
		}
	}
	hint := spell.Suggest(name, names)
	if hint == "" {
		hint = "; -x help lists them"
	}
	return Option{}, fmt.Errorf("there is no option %q%s", name, hint)
}

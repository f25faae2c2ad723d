package option

import (
	"strings"
	"sync"
	"time"
)

// The limits of options that size kernel memory.
const (
	MaxStrSize     = 16 << 10
	MaxScratchSize = 128 << 10
	MaxStackFrames = 1024
	anySize        = 1 << 60
)

type field[T any] func(*Options) *T

func parsed[T any](name, value, help string, at field[T], parse func(string) (T, error)) Option {
	return Option{Name: name, Value: value, Help: help, set: func(o *Options, text string) error {
		result, err := parse(text)
		if err == nil && at != nil {
			*at(o) = result
		}
		return err
	}}
}

func toggle(name, help string, at field[bool]) Option {
	return parsed(name, "", help, at, parseSwitch)
}

func size(name, help string, low, high int, at field[int]) Option {
	return parsed(name, "size", help, at, func(s string) (int, error) { return parseSize(s, low, high) })
}

func count(name, help string, low, high int, at field[int]) Option {
	return parsed(name, "number", help, at, func(s string) (int, error) { return parseCount(s, low, high) })
}

func rate(name, help string, at field[time.Duration]) Option {
	return parsed(name, "rate", help, at, ParseRate)
}

func text(name, value, help string, at field[string]) Option {
	return parsed(name, value, help, at, parseText)
}

func choice(name, choices, help string, at field[string]) Option {
	return parsed(name, choices, help, at, func(s string) (string, error) {
		return parseChoice(s, strings.Split(choices, "|"))
	})
}

func list(name, value, help, prefix string, at field[[]string]) Option {
	return Option{Name: name, Value: value, Help: help, set: func(o *Options, text string) error {
		_, err := parseText(text)
		if err == nil {
			*at(o) = append(*at(o), prefix+text)
		}
		return err
	}}
}

func dynamic(option Option) Option {
	option.Dynamic = true
	return option
}

func commandLineOnly(option Option) Option {
	option.notInScripts = true
	return option
}

// NoEffect is the help of options that tune parts of other DTraces which dowse does not have.
const NoEffect = "accepted, with no effect"

// All returns every option, in the order in which help lists them.
var All = sync.OnceValue(func() []Option {
	preprocessorArgs := func(o *Options) *[]string { return &o.PreprocessorArgs }
	return []Option{
		size("bufsize", "size of each record buffer; by default it suits the script", 1, anySize, func(o *Options) *int { return &o.BufSize }),
		count("rings", "record buffers that the CPUs are divided among (one for every 16)", 1, 1024, func(o *Options) *int { return &o.Rings }),
		choice("bufpolicy", "switch|fill|ring", "print as records come; stop once bufsize is filled; or print only the last bufsize", func(o *Options) *string { return &o.BufPolicy }),
		size("aggsize", "kernel memory for each shape of aggregation key; what does not fit goes through the record buffer", 1, anySize, func(o *Options) *int { return &o.AggSize }),
		size("dynvarsize", "kernel memory for each shape of associative array (8m)", 1, anySize, func(o *Options) *int { return &o.DynVarSize }),
		size("unwindsize", "kernel memory for the tables that ustack() walks by (16m; 64m if any process may be walked)", 1<<20, 1<<30, func(o *Options) *int { return &o.UnwindSize }),
		size("strsize", "longest string, in bytes (256)", 2, MaxStrSize, func(o *Options) *int { return &o.StrSize }),
		size("scratchsize", "memory for alloca() and copyin() in one firing (4k)", 0, MaxScratchSize, func(o *Options) *int { return &o.ScratchSize }),
		dynamic(size("printsize", "most bytes that print() shows of one object (16k)", 1, MaxScratchSize, func(o *Options) *int { return &o.PrintSize })),
		size("specsize", "most bytes that one speculation holds (4m)", 1, anySize, func(o *Options) *int { return &o.SpecSize }),
		count("nspec", "speculations that can be open at once (16)", 0, 1024, func(o *Options) *int { return &o.Speculations }),
		count("stackframes", "frames that stack() records (64)", 1, MaxStackFrames, func(o *Options) *int { return &o.StackFrames }),
		count("ustackframes", "frames that ustack() records (100)", 1, MaxStackFrames, func(o *Options) *int { return &o.UStackFrames }),
		count("jstackframes", "the same as ustackframes", 1, MaxStackFrames, func(o *Options) *int { return &o.UStackFrames }),
		count("maxframes", "most frames of any stack (1024)", 1, MaxStackFrames, func(o *Options) *int { return &o.MaxFrames }),
		count("cpu", "fire probes on this CPU only", 0, 1<<16-1, func(o *Options) *int { return &o.CPU }),
		commandLineOnly(choice("engine", "kernel|portable", "run the script in the kernel, or in dowse's own VM; by default in the kernel if BPF can be used", func(o *Options) *string { return &o.Engine })),

		commandLineOnly(text("replay", "file", "run the script over a saved trace, in place of this machine", func(o *Options) *string { return &o.Replay })),
		list("container", "id", "fire probes only in this container; may be repeated", "", func(o *Options) *[]string { return &o.Containers }),
		list("cgroup", "path", "fire probes only in this cgroup and those below it; may be repeated", "", func(o *Options) *[]string { return &o.Cgroups }),
		parsed("budget", "percent", "stop if the probes take more than this share of all CPUs", func(o *Options) *float64 { return &o.Budget }, parseShare),
		commandLineOnly(text("btf", "file", "the kernel's types, for a kernel that was built without them", func(o *Options) *string { return &o.TypesFile })),
		toggle("follow", "extend a process's pid and USDT probes to its children, present and future", func(o *Options) *bool { return &o.Follow }),
		choice("oformat", "text|json|svg|html|pprof|folded|speedscope", "print JSON Lines, or make a profile of the aggregations that are keyed by stacks", func(o *Options) *string { return &o.OutputFormat }),
		toggle("lossless", "exit with status 1 if anything was lost or faulted", func(o *Options) *bool { return &o.Lossless }),
		toggle("destructive", "allow destructive actions, as -w does", func(o *Options) *bool { return &o.Destructive }),
		dynamic(toggle("quiet", "print only what the script asks for, as -q does", func(o *Options) *bool { return &o.Quiet })),
		dynamic(toggle("flowindent", "indent by call depth, as -F does", func(o *Options) *bool { return &o.FlowIndent })),
		dynamic(toggle("rawbytes", "show traced strings and memory in hexadecimal", func(o *Options) *bool { return &o.RawBytes })),
		dynamic(count("stackindent", "spaces before each frame of a stack (14)", 0, 1024, func(o *Options) *int { return &o.StackIndent })),
		toggle("noresolve", "leave user addresses unnamed", func(o *Options) *bool { return &o.NoResolve }),
		toggle("lines", "add file:line and inlined calls to frames, from DWARF", func(o *Options) *bool { return &o.Lines }),
		text("vmlinux", "file", "the kernel image with DWARF that -x lines reads", func(o *Options) *string { return &o.KernelImage }),
		dynamic(rate("switchrate", "how often records are read while they keep coming (1ms)", func(o *Options) *time.Duration { return &o.SwitchRate })),
		dynamic(rate("aggrate", "how often aggregations are collected from the kernel (1s)", func(o *Options) *time.Duration { return &o.AggRate })),
		dynamic(rate("statusrate", "how often loss is reported (1s)", func(o *Options) *time.Duration { return &o.StatusRate })),
		toggle("droptags", "show DTRACEDROP_* tags in loss reports", func(o *Options) *bool { return &o.DropTags }),
		toggle("errtags", "show D_* tags in compiler errors", func(o *Options) *bool { return &o.ErrTags }),

		dynamic(toggle("aggsortkey", "sort aggregations by key, not by value", func(o *Options) *bool { return &o.AggSortKey })),
		dynamic(toggle("aggsortrev", "sort aggregations in reverse", func(o *Options) *bool { return &o.AggSortRev })),
		dynamic(count("aggsortpos", "which aggregation of a printa() to sort by, from 0", 0, 1<<30, func(o *Options) *int { return &o.AggSortPos })),
		dynamic(count("aggsortkeypos", "which key to sort by, from 0", 0, 1<<30, func(o *Options) *int { return &o.AggSortKeyPos })),
		dynamic(toggle("agghist", "draw every aggregation as a histogram", func(o *Options) *bool { return &o.AggHist })),
		dynamic(toggle("aggpack", "draw each histogram on one line", func(o *Options) *bool { return &o.AggPack })),
		dynamic(toggle("aggzoom", "scale histogram bars to the largest bucket", func(o *Options) *bool { return &o.AggZoom })),
		toggle("aggpercpu", "print each CPU's share of an aggregation too", func(o *Options) *bool { return &o.AggPerCPU }),
		dynamic(choice("encoding", "ascii|utf8", "characters to draw histograms with", func(o *Options) *string { return &o.Encoding })),

		toggle("argref", "allow macro arguments that the script does not use", func(o *Options) *bool { return &o.ArgRef }),
		toggle("defaultargs", "read a missing $1 as 0 and a missing $$1 as \"\"", func(o *Options) *bool { return &o.DefaultArgs }),
		toggle("empty", "allow a script with nothing in it", func(o *Options) *bool { return &o.Empty }),
		toggle("zdefs", "allow descriptions that match no probe, as -Z does", func(o *Options) *bool { return &o.ZDefs }),
		toggle("verbose", "print the generated BPF, as -S does", func(o *Options) *bool { return &o.Verbose }),
		toggle("ilp32", "lay out the script's types as a 32-bit program has them, as -32 does", func(o *Options) *bool { return &o.ILP32 }),
		toggle("cpp", "run the C preprocessor first, as -C does", func(o *Options) *bool { return &o.Preprocess }),
		toggle("cpphdrs", "list the headers that the preprocessor reads, as -H does", func(o *Options) *bool { return &o.ListHeaders }),
		commandLineOnly(text("cpppath", "program", "the C preprocessor to run (cpp)", func(o *Options) *string { return &o.PreprocessorPath })),
		choice("stdc", "a|c|s|t", "with s, preprocess as K&R C did; the others are ISO C, as with -X", func(o *Options) *string { return &o.Standard }),
		commandLineOnly(list("cppargs", "argument", "pass an argument to the preprocessor", "", preprocessorArgs)),
		list("define", "name[=value]", "define a preprocessor macro, as -D does", "-D", preprocessorArgs),
		list("undef", "name", "undefine a preprocessor macro, as -U does", "-U", preprocessorArgs),
		list("incdir", "folder", "search a folder for headers, as -I does", "-I", preprocessorArgs),
		list("libdir", "folder", "read the D libraries in a folder, as -L does", "", func(o *Options) *[]string { return &o.LibraryFolders }),
		toggle("nolibs", "read no D libraries, not even the built-in one", func(o *Options) *bool { return &o.NoLibs }),
		text("amin", "attributes", "refuse names less stable than this, such as Stable/Stable/Common", func(o *Options) *string { return &o.MinimumAttributes }),
		text("version", "version", "the version of D that the script needs", func(o *Options) *string { return &o.Version }),

		rate("cleanrate", NoEffect, nil),
		choice("bufresize", "auto|manual", NoEffect, nil),
		choice("evaltime", "exec|preinit|postinit|main", NoEffect, nil),
		choice("linkmode", "kernel|primary|dynamic|static", NoEffect, nil),
		choice("linktype", "elf|dof", NoEffect, nil),
		size("jstackstrsize", NoEffect, 0, anySize, nil),
		size("bpflogsize", NoEffect, 0, anySize, nil),
		size("pcapsize", NoEffect, 0, anySize, nil),
		text("lockmem", "size", NoEffect, nil),
		count("iregs", NoEffect, 1, 1<<30, nil),
		count("tregs", NoEffect, 1, 1<<30, nil),
		toggle("temporal", NoEffect, nil),
		toggle("grabanon", NoEffect, nil),
		toggle("kdefs", NoEffect, nil),
		toggle("knodefs", NoEffect, nil),
		toggle("udefs", NoEffect, nil),
		toggle("unodefs", NoEffect, nil),
		toggle("pspec", NoEffect, nil),
		toggle("strip", NoEffect, nil),
	}
})

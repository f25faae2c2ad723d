package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/dowse/dowse/internal/d/syntax"
	"github.com/dowse/dowse/internal/option"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/target"
	"github.com/dowse/dowse/internal/trace"
)

// dtraceLine is a command line in dtrace(1)'s form.
type dtraceLine struct {
	requests []request
	targets  []func() (*target.Process, error)
	args     []string
	options  *option.Options
	output   string

	list, verbose, compileOnly bool
	help, optionHelp, version  bool
}

// request is a flag that gives D, and its value.
type request struct {
	flag  byte
	value string
}

func parseDTraceFlags(inv *invocation, args []string) (*dtraceLine, error) {
	line := &dtraceLine{options: option.Defaults()}
	flags := line.flagSet(inv)
	if err := flags.Parse(splitInterpreterFlags(args)); err != nil {
		if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok { // in DTrace a failure, not a misuse
			return nil, invalid.Unwrap()
		}
		return nil, flagMistake(flags, "", args, err)
	}
	line.args = flags.Args()
	return line, nil
}

// splitInterpreterFlags takes apart the flags of a #! line, which Linux passes as one argument.
func splitInterpreterFlags(args []string) []string {
	if len(args) > 1 && strings.ContainsAny(args[0], " \t\r") && regexp.MustCompile(`(^|\s)-[a-zA-Z]*s\s*$`).MatchString(args[0]) {
		return append(strings.Fields(args[0]), args[1:]...)
	}
	return args
}

// flagSet defines the flags, in the order in which help shows them.
func (line *dtraceLine) flagSet(inv *invocation) *pflag.FlagSet {
	flags := pflag.NewFlagSet(inv.name, pflag.ContinueOnError)
	flags.SortFlags = false
	flags.SetOutput(io.Discard)
	gives := func(letter, name, help string) {
		flags.FuncP(name, letter, help, func(value string) error {
			line.requests = append(line.requests, request{letter[0], value})
			return nil
		})
	}
	sets := func(letter, name, help string) {
		flags.FuncP(name, letter, help, func(value string) error { return line.options.SetFromCommandLine(name, value) })
	}
	switches := func(letter, name, help string) {
		flags.BoolFuncP(name, letter, help, func(value string) error { return line.options.SetFromCommandLine(name, value) })
	}
	refused := func(letter, name, reason string) {
		flags.BoolFuncP(name, letter, "", func(string) error { return usagef("-%s: %s", strings.Replace(letter, "3", "32", 1), reason) })
		flags.Lookup(name).Hidden = true
	}

	gives("n", "name", "run a one-liner: `D` that starts [[[provider:]module:]function:]name")
	gives("s", "script", "run the script in a `file`, or - for standard input")
	gives("P", "provider", "as -n, for `D` that starts with a provider")
	gives("m", "module", "as -n, for `D` that starts [provider:]module")
	gives("f", "function", "as -n, for `D` that starts [[provider:]module:]function")
	gives("i", "id", "as -n, for `D` that starts with a probe's number")
	flags.FuncP("command", "c", "start a `command` as $target, and trace until it exits", line.addCommand)
	flags.FuncP("pid", "p", "take a running `process` as $target, and trace until it exits", line.addProcess)
	confineFlags(flags, line.setOption)
	flags.BoolVarP(&line.list, "list", "l", false, "list the probes instead of enabling them")
	flags.StringVarP(&line.output, "output", "o", "", "append the output to a `file`")
	switches("q", "quiet", "print only what the script asks for")
	switches("F", "flowindent", "indent by call depth")
	flags.FuncP("option", "x", "set an option: `name[=value]`; -x help lists them", line.setOption)
	sets("b", "bufsize", "`size` of the record buffer")
	switches("w", "destructive", "allow actions that change the system")
	switches("Z", "zdefs", "allow descriptions that match no probe")
	flags.BoolVarP(&line.compileOnly, "compile-only", "e", false, "compile, and exit without enabling anything")
	flags.BoolVarP(&line.verbose, "stability", "v", false, "report stability; with -l, the types of arguments too")
	switches("S", "verbose", "print the generated BPF")
	switches("C", "cpp", "run the C preprocessor first")
	sets("D", "define", "define a preprocessor macro: `name[=value]`")
	sets("U", "undef", "undefine a preprocessor `macro`")
	sets("I", "incdir", "search a `folder` for headers")
	switches("H", "cpphdrs", "list the headers that are read")
	sets("X", "stdc", "dialect of the preprocessor: `a|c|s|t`")
	sets("L", "libdir", "read the D libraries in a `folder`")
	flags.BoolVarP(&line.version, "version", "V", false, "print the version")
	flags.BoolVarP(&line.help, "help", "h", false, "print this help; with -s, make a C header from provider declarations")
	flags.BoolFuncP("object", "G", "with -s, make the object that goes with that header", func(string) error { return usagef("give -G by itself, with -s") })
	refused("A", "anonymous", "tracing during boot needs a kernel module, and dowse has none")
	refused("a", "claim", "tracing during boot needs a kernel module, and dowse has none")
	for _, model := range []string{"32", "64"} { // each reads as a flag and its value
		flags.FuncP("model"+model, model[:1], "", func(rest string) error {
			if rest != model[1:] {
				return usagef("there is no flag -%c%s; did you mean -%s?", model[0], rest, model)
			}
			return line.options.SetFromCommandLine("ilp32", strconv.FormatBool(model == "32"))
		})
		flags.Lookup("model" + model).Hidden = true
	}
	return flags
}

func (line *dtraceLine) setOption(setting string) error {
	if setting == "help" {
		line.optionHelp = true
		return nil
	}
	name, value, _ := strings.Cut(setting, "=")
	return line.options.SetFromCommandLine(name, value)
}

func (line *dtraceLine) addCommand(command string) error {
	line.targets = append(line.targets, func() (*target.Process, error) { return target.Start(command, line.commandOutput()...) })
	return nil
}

func (line *dtraceLine) addProcess(text string) error {
	pid, err := strconv.ParseInt(text, 10, 32)
	if err != nil || pid <= 0 {
		return usagef("-p needs the number of a process, not %q", text)
	}
	line.targets = append(line.targets, func() (*target.Process, error) { return target.Attach(int(pid)) })
	return nil
}

func (line *dtraceLine) sources(inv *invocation) ([]trace.Source, error) {
	if len(line.requests) == 0 && line.list {
		line.requests = []request{{'n', ":::"}}
	}
	var sources []trace.Source
	for _, r := range line.requests {
		if err := r.confusedFlag(); err != nil {
			return nil, err
		}
		source := trace.Source{Name: "-" + string(r.flag), Last: provider.NamePart}
		if part := strings.IndexByte("Pmf", r.flag); part >= 0 {
			source.Last = provider.Part(part)
		}
		var text io.Reader = strings.NewReader(r.value)
		if r.flag == 's' && r.value == "-" {
			source.Name, text = "<stdin>", inv.stdin
		} else if r.flag == 's' {
			file, err := os.Open(r.value)
			if err != nil {
				return nil, fmt.Errorf("cannot read the script: %w", err)
			}
			defer file.Close()
			source.Name, text = r.value, file
		}
		var err error
		if source.Text, err = syntax.ReadSource(text); err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", source.Name, err)
		}
		sources = append(sources, source)
	}
	return sources, nil
}

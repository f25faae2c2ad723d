package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/dowse/dowse/internal/packets"
	"github.com/dowse/dowse/internal/packets/filter"
	"github.com/dowse/dowse/internal/packets/live"
	"github.com/dowse/dowse/internal/packets/show"
)

const mostPacketBuffer = 2 << 20 // KiB

// packetsLine is the command line of dowse packets. Its letters are tcpdump's.
type packetsLine struct {
	filter, filterFile string
	input, output      string
	show               show.Options
	print              bool
	count, snap        int
	listing            int
	lossless           bool

	// Of a live capture.
	device               string
	listDevices          bool
	bufferKiB            int
	noPromiscuous        bool
	noOwners, showScript bool
	duration             time.Duration
	command              []string
	pids                 []int
	dOptions             []string
}

func packetsCommand(inv *invocation) *cobra.Command {
	var line packetsLine
	cmd := &cobra.Command{
		Use:   "packets [flags] [FILTER] [-- COMMAND [ARGUMENT...]]",
		Short: "Capture packets as tcpdump does, with the process or container at each end",
		Long: "Packets prints or saves the packets that match a filter in tcpdump's language, and names the processes\n" +
			"whose sockets they leave and reach. With a command, --pid, --container or --cgroup, it shows only theirs.",
		Example: "  dowse packets 'tcp port 5432'\n" +
			"  dowse packets -i eth0 -w syn.pcapng 'tcp[tcpflags] & tcp-syn != 0'\n" +
			"  dowse packets -r syn.pcapng 'host 10.0.0.7'\n" +
			"  dowse packets -A -- curl -s localhost",
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args, line.command = args[:dash], args[dash:]
			}
			line.filter = strings.Join(args, " ")
			if err := cmp.Or(line.check(cmd.Flags()), line.readFilter()); err != nil {
				return err
			}
			if line.input != "" {
				return line.replay(inv)
			}
			return line.capture(inv)
		},
	}
	line.addFlags(cmd.Flags())
	return cmd
}

func (line *packetsLine) addFlags(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.StringVarP(&line.device, "interface", "i", live.Any, "capture on the interface with this `name` or number")
	flags.BoolVarP(&line.listDevices, "list-interfaces", "D", false, "list the interfaces")
	flags.StringVarP(&line.input, "read", "r", "", "read a pcap or pcapng `file`; - is standard input")
	flags.StringVarP(&line.output, "write", "w", "", "write a pcapng `file` instead of printing; - is standard output")
	flags.BoolVar(&line.print, "print", false, "print as well, with -w")
	flags.IntVarP(&line.count, "count", "c", 0, "stop after this `number` of packets")
	addDurationFlag(flags, "", &line.duration)
	flags.StringVarP(&line.filterFile, "filter-file", "F", "", "read the filter from a `file`")
	flags.CountVarP(&line.listing, "dump-filter", "d", "print the filter's BPF instead of running it; -dd as C, -ddd as numbers")
	flags.IntSliceVar(&line.pids, "pid", nil, "show only the packets of running `processes` and their children, until they exit")
	addConfineFlags(flags, &line.dOptions)

	o := &line.show
	flags.BoolVarP(&o.Text, "ascii", "A", false, "show each packet as text")
	flags.CountVarP(&o.Hex, "hex", "x", "show each packet in hex; -xx with its link header")
	flags.CountVarP(&o.HexAndText, "hex-ascii", "X", "show each packet in hex and as text; -XX with its link header")
	flags.BoolVarP(&o.LinkHeader, "link-header", "e", false, "show the link header")
	flags.CountVarP(&o.Verbose, "verbose", "v", "show the IP header and checksums")
	flags.BoolVarP(&o.Quiet, "quiet", "q", false, "show less of TCP and UDP")
	flags.BoolVarP(&o.AbsoluteSequence, "absolute-tcp-sequence-numbers", "S", false, "do not count TCP's bytes from the first seen")
	flags.CountVarP(&o.Clock, "timestamps", "t", "show no time; -tt since 1970, -ttt since the last packet, -tttt with the date, -ttttt since the first")
	flags.BoolVarP(&o.Numbered, "number", "#", false, "number the packets")
	flags.BoolVar(&o.JSON, "json", false, "print JSON Lines")

	flags.IntVarP(&line.snap, "snapshot-length", "s", packets.MostSnap, "keep this many `bytes` of each packet; 0 is all")
	flags.IntVarP(&line.bufferKiB, "buffer-size", "B", 32<<10, "give the kernel this many `KiB` for packets that wait")
	flags.BoolVar(&line.lossless, "lossless", false, "fail if a packet was dropped")
	flags.BoolVarP(&line.noPromiscuous, "no-promiscuous-mode", "p", false, "do not ask the interface for other machines' packets")
	flags.BoolVar(&line.noOwners, "no-owners", false, "do not look for processes, and so load no probe")
	flags.Func("option", "set an option of D, for the script that finds processes: `name[=value]`", collectSettings(&line.dOptions, false))
	flags.BoolVar(&line.showScript, "show-script", false, "print that script instead of running it")
	flags.CountP("numeric", "n", "show addresses and ports as numbers, as is always done")
	flags.BoolP("line-buffered", "l", false, "print promptly, as is always done")
	flags.BoolP("packet-buffered", "U", false, "write promptly, as is always done")
	refuseRepeats(flags, "interface", "read", "write", "filter-file")
	addUnsupportedPacketFlags(flags)
}

func (line *packetsLine) isConfined() bool {
	return len(line.command) > 0 || len(line.pids) > 0 || confinement(line.dOptions) != ""
}

func (line *packetsLine) check(flags *pflag.FlagSet) error {
	for _, name := range []string{"interface", "list-interfaces", "duration", "pid", "container", "cgroup"} {
		if line.input != "" && flags.Changed(name) {
			return usagef("--%s is for a live capture, and -r reads a saved one; give one of them", name)
		}
	}
	switch line.snap = cmp.Or(line.snap, packets.MostSnap); {
	case line.input != "" && len(line.command) > 0:
		return usagef("a command is for a live capture, and -r reads a saved one; give one of them")
	case flags.Changed("read") && line.input == "" || flags.Changed("write") && line.output == "":
		return usagef("the name of the file is empty")
	case flags.Changed("count") && line.count <= 0:
		return usagef("-c must be above zero")
	case line.snap < 0 || line.snap > packets.MostSnap:
		return usagef("-s must be from 0 to %d", packets.MostSnap)
	case line.bufferKiB <= 0 || line.bufferKiB > mostPacketBuffer:
		return usagef("-B is in KiB, from 1 to %d", mostPacketBuffer)
	case line.show.Clock > 5:
		return usagef("-t may be given five times at most")
	case line.noPromiscuous && regexp.MustCompile(`^[\d,]+( +[a-z(]|$)`).MatchString(line.filter):
		return usagef("here -p is tcpdump's, and turns promiscuous mode off; for a process, use --pid %s", strings.Fields(line.filter)[0])
	case line.filter != "" && line.filterFile != "":
		return usagef("give the filter either with -F or as arguments, not both")
	case len(line.pids) > 0 && len(line.command) > 0:
		return usagef("give either --pid or a command, not both; to limit the time, use --duration")
	case line.noOwners && line.isConfined():
		return usagef("telling whose packets are whose needs their owners; leave out --no-owners")
	case line.output == standardStream && line.prints():
		return usagef("standard output cannot take both the capture and its text; give -w a file")
	}
	if refuseOverwrite(line.output, []string{line.input, line.filterFile}) != nil {
		return usagef("-w %s would overwrite the input; choose another name", line.output)
	}
	return nil
}

func (line *packetsLine) prints() bool { return line.output == "" || line.print || line.show.JSON }

func (line *packetsLine) readFilter() error {
	if line.filterFile == "" {
		return nil
	}
	file, err := os.Open(line.filterFile)
	if err != nil {
		return fmt.Errorf("cannot read the filter: %w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), filter.MostText+1))
	if line.filter = string(text); err != nil {
		return fmt.Errorf("cannot read the filter: %w", err)
	}
	if strings.TrimSpace(line.filter) == "" {
		return fmt.Errorf("%s is empty; to take every packet, leave out -F", line.filterFile)
	}
	return nil
}

func (line *packetsLine) printProgram(inv *invocation, target filter.Target) error {
	program, err := filter.Compile(line.filter, target)
	if err != nil {
		return err
	}
	listing, err := program.Listing(line.listing)
	if err != nil {
		return err
	}
	return inv.print(listing)
}

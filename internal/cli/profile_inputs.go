package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/dowse/dowse/internal/profile"
	"github.com/dowse/dowse/internal/profile/fetch"
	"github.com/dowse/dowse/internal/profile/read"
)

// inputs reads the profiles that a command line names: files, URLs and standard input.
type inputs struct {
	read.Options
	keepGoing bool

	inv       *invocation
	downloads map[string]*fetch.Download
}

func (in *inputs) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&in.Event, "event", "", "the perf event, bpftrace map or pprof sample type to read, by `name`")
	flags.BoolVar(&in.keepGoing, "keep-going", false, "leave out an input that cannot be read, with a warning")
}

func (in *inputs) addNamingFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&in.PID, "pid", false, "perf, traces: add the process ID to the process name")
	flags.BoolVar(&in.TID, "tid", false, "perf, traces: add the process and thread IDs to the process name")
	flags.BoolVar(&in.Addresses, "addrs", false, "perf: keep the address of a frame without a symbol")
	flags.BoolVar(&in.Offsets, "offsets", false, "DTrace, bpftrace: keep the offsets of callers")
}

// begin is given every name before any is read, so that the URLs are fetched side by side.
func (in *inputs) begin(ctx context.Context, inv *invocation, names []string) error {
	if at := slices.Index(names, standardStream); at >= 0 && slices.Contains(names[at+1:], standardStream) {
		return usagef("standard input (-) is named twice, but can be read only once; give the other profile as a file")
	}
	in.inv = inv
	in.downloads = fetch.Start(ctx, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !fetch.IsURL(name) }))
	return nil
}

// readArgs adds up the profiles that args name, or reads standard input if they name none.
func (in *inputs) readArgs(ctx context.Context, inv *invocation, args []string) (*profile.Profile, error) {
	if len(args) == 0 {
		if isTerminal(inv.stdin) {
			return nil, usagef("name a file of stacks, or pipe one in")
		}
		args = []string{standardStream}
	}
	if err := in.begin(ctx, inv, args); err != nil {
		return nil, err
	}
	return in.merged(args)
}

func (in *inputs) merged(names []string) (sum *profile.Profile, err error) {
	err = in.each(names, func(p *profile.Profile) error {
		if sum == nil {
			sum = p
			return nil
		}
		return sum.Merge(p)
	})
	return sum, err
}

// each reads the profiles in turn. Among several, one that has no samples is an idle machine's.
func (in *inputs) each(names []string, use func(*profile.Profile) error) error {
	used := 0
	for _, name := range names {
		p, err := in.read(name)
		if err == nil {
			if err = use(p); err != nil {
				err = fmt.Errorf("%s: %w", in.shown(name), err)
			}
		}
		switch {
		case err == nil:
			used++
		case len(names) == 1:
			return err
		case in.keepGoing || errors.Is(err, read.ErrNoSamples):
			in.inv.warnf("left out: %v", err)
		case errors.Is(err, os.ErrNotExist) && strings.HasSuffix(name, ".svg"):
			return fmt.Errorf("%w; to write it, put -o before it", err)
		default:
			return fmt.Errorf("%w\n--keep-going would leave it out", err)
		}
	}
	if used == 0 {
		return fmt.Errorf("none of the %d inputs gave any stacks", len(names))
	}
	return nil
}

func (in *inputs) read(name string) (*profile.Profile, error) {
	input, err := in.open(name)
	if err != nil {
		return nil, cannotRead(in.shown(name), err)
	}
	defer input.Close()
	if isSavedTrace(input) {
		return in.replayProfile(name)
	}
	result, err := read.Profile(input, in.Options)
	if err != nil {
		return nil, cannotRead(in.shown(name), err)
	}
	for _, warning := range result.Warnings {
		in.inv.warnf("%s: %s", in.shown(name), warning)
	}
	return result.Profile, nil
}

func (in *inputs) open(name string) (io.ReadCloser, error) {
	if download := in.downloads[name]; download != nil {
		body, err := download.Wait()
		return io.NopCloser(bytes.NewReader(body)), err
	}
	if name == standardStream {
		return io.NopCloser(in.inv.stdin), nil
	}
	return os.Open(name)
}

// shown is an input's name in messages.
func (in *inputs) shown(name string) string {
	if download := in.downloads[name]; download != nil {
		return download.Name
	}
	if name == standardStream {
		return "standard input"
	}
	return name
}

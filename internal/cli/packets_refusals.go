package cli

import (
	"errors"

	"github.com/spf13/pflag"
)

// addUnsupportedPacketFlags answers the flags of tcpdump's that dowse lacks with what to do instead.
func addUnsupportedPacketFlags(flags *pflag.FlagSet) {
	const unrotated = "files are not rotated; limit a capture with -c or --duration"
	for _, flag := range []struct{ name, letter, instead string }{
		{"rotate-seconds", "G", unrotated}, {"file-size", "C", unrotated}, {"file-count", "W", unrotated}, {"postrotate-command", "z", unrotated},
		{"direction", "Q", "put inbound or outbound in the filter"},
	} {
		flags.FuncP(flag.name, flag.letter, "", func(string) error { return errors.New("it is not supported: " + flag.instead) })
		flags.Lookup(flag.name).Hidden = true
	}
}

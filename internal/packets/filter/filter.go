// Package filter compiles tcpdump's filter language to classic BPF.
//
// The parser lowers each primitive, for one kind of link, to comparisons of loaded values. These become
// a graph of branches, from which those whose outcome is already known are removed, and then code.
package filter

import (
	"fmt"
	"net/netip"
	"strings"

	"golang.org/x/net/bpf"

	"github.com/dowse/dowse/internal/packets"
	"github.com/dowse/dowse/internal/printable"
)

const (
	// MostText is the longest filter, in bytes.
	MostText = 64 << 10
	// mostInstructions is the kernel's BPF_MAXINSNS.
	mostInstructions = 4096
	mostBranches     = 4 * mostInstructions
	mostNesting      = 200
)

var errTooLong = fmt.Errorf("the filter needs more than the %d instructions that Linux allows; join addresses with net, and ports with portrange", mostInstructions)

// Target is where a program will run.
type Target struct {
	Link packets.Link
	// Kernel is set for a socket, which keeps the outer VLAN tag and a cooked header apart from the packet.
	Kernel bool
	// Network is the interface's, for ip broadcast.
	Network netip.Prefix
	Snap    int
}

// Program returns how many bytes of a packet to keep, which is none if it does not match.
type Program []bpf.Instruction

// Compile translates a filter. An empty one matches every packet.
func Compile(text string, target Target) (Program, error) {
	if len(text) > MostText {
		return nil, fmt.Errorf("the filter is longer than %d bytes; join addresses with net, and ports with portrange", MostText)
	}
	frame := newFrame(target)
	wanted, err := parse(text, frame)
	if err != nil {
		return nil, err
	}
	branches, err := newGraph(all(not{frame.isEcho()}, wanted))
	if err != nil {
		return nil, err
	}
	return branches.assemble(uint32(target.Snap))
}

// Error is a mistake at one word of a filter.
type Error struct {
	Text       string
	Start, End int // of the word, in bytes
	Message    string
}

// Error shows the part of the line around the word, and marks the word.
func (e *Error) Error() string {
	before := e.Text[strings.LastIndexByte(e.Text[:e.Start], '\n')+1 : e.Start]
	after, _, _ := strings.Cut(e.Text[e.End:], "\n")
	place := "filter"
	if strings.Contains(strings.TrimSpace(e.Text), "\n") {
		place = fmt.Sprintf("filter, line %d", 1+strings.Count(e.Text[:e.Start], "\n"))
	}
	return place + ": " + e.Message + printable.Excerpt(before, e.Text[e.Start:e.End], after)
}

// Package syscall provides the entry and return of every system call.
//
// All its probes share two tracepoints, sys_enter and sys_exit, and are told apart by the call's
// number and by whether the caller used the 32-bit interface, where the numbers differ.
package syscall

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/dowse/dowse/internal/arch"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/engine/kernel"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/provider/syscall/table"
)

const firstID = provider.FirstSyscallID

// Unknown is the function of the probes of every number that the tables lack.
const Unknown = "unknown"

// Both tracepoints pass the caller's registers, then the call's number or its result.
const (
	registers provider.Context = 0
	number    provider.Context = 1
	result    provider.Context = 1
)

// convention is how one architecture makes system calls. Registers are indexes into pt_regs.
type convention struct {
	native, compat         table.ABI
	nativeArgs, compatArgs [6]int
	savedNumber, isCompat  provider.Place
}

func register(index, size int) provider.Place {
	return provider.Field{Of: registers, Offset: 8 * index, Size: size}
}

const (
	originalAX                                        = 15
	originalX0, syscallNumber, processorState, mode32 = 34, 35, 33, 0x10
)

func conventionOf(a *arch.Arch) convention {
	if a == arch.ARM64 {
		args := [6]int{originalX0, 1, 2, 3, 4, 5}
		return convention{
			native: table.ARM64, compat: table.ARM, nativeArgs: args, compatArgs: args,
			savedNumber: register(syscallNumber, 4),
			isCompat:    provider.Masked{X: register(processorState, 8), Mask: mode32},
		}
	}
	// The code segment would not do: a 64-bit program can make a 32-bit call, with int 0x80.
	const bp, bx, r10, r9, r8, cx, dx, si, di, tsCompat = 4, 5, 7, 8, 9, 11, 12, 13, 14, 2
	return convention{
		native: table.AMD64, compat: table.I386,
		nativeArgs: [6]int{di, si, dx, r10, r8, r9}, compatArgs: [6]int{bx, cx, dx, si, di, bp},
		savedNumber: register(originalAX, 4),
		isCompat:    provider.Masked{X: provider.TaskField{Outer: "thread_info", Inner: "status"}, Mask: tsCompat},
	}
}

// Complete adds to a caller's registers what only the kernel keeps there.
func Complete(a *arch.Arch, registers []byte, number uint64, compat bool) {
	put := func(index int, value uint64) { binary.LittleEndian.PutUint64(registers[8*index:], value) }
	if a != arch.ARM64 {
		put(originalAX, number)
		return
	}
	put(originalX0, binary.LittleEndian.Uint64(registers))
	put(syscallNumber, number)
	if put(processorState, 0); compat {
		put(processorState, mode32)
	}
}

type calls struct {
	convention
	probes []*provider.Probe
}

// New returns the provider.
func New(a *arch.Arch) provider.Provider { return &calls{convention: conventionOf(a)} }

func (*calls) Name() string { return "syscall" }

func (c *calls) Match(d provider.Description) ([]*provider.Probe, error) {
	if !d.Allows(provider.NamePart, "entry") && !d.Allows(provider.NamePart, "return") {
		return nil, nil
	}
	if c.probes == nil {
		c.list()
	}
	function := d.Parts[provider.FunctionPart]
	if name, ok := kernelNames()[function]; ok {
		d.Parts[provider.FunctionPart] = name
	}
	if found := d.Select(c.probes); len(found) > 0 {
		return found, nil
	}
	if nearest := c.nearest(function); nearest != "" {
		return nil, fmt.Errorf("Linux has no system call %s here; try %s", function, nearest) //nolint:staticcheck // a name
	}
	return nil, nil
}

func (c *calls) list() {
	// No interrupt makes a system call, and a kernel that can preempt these programs keeps them from nesting.
	site := func(tracepoint string, number provider.Place) *provider.Site {
		return &provider.Site{Event: engine.Tracepoint{Name: tracepoint, Typed: kernel.DescribesItself()}, Unnested: true, Number: number, Variant: c.isCompat}
	}
	enter, exit := site("sys_enter", number), site("sys_exit", c.savedNumber)
	for i := range c.nativeArgs {
		enter.Args = append(enter.Args, provider.Choice{
			If:   c.isCompat,
			Then: provider.Masked{X: register(c.compatArgs[i], 8), Mask: math.MaxUint32},
			Else: register(c.nativeArgs[i], 8),
		})
	}
	exit.Args, exit.Errno = append([]provider.Place{result, result}, enter.Args...), provider.ErrorNumber{X: result}
	enter.Args = append(enter.Args, number)

	entries := map[string]int{}
	for _, abi := range []table.ABI{c.native, c.compat} {
		for _, call := range table.Calls(abi) {
			at, seen := entries[call.Name]
			if !seen {
				at = len(c.probes)
				entries[call.Name] = at
				c.add(call.Name, "entry", enter, func() provider.Signature { return provider.Typed(call.Types()...)() })
				c.add(call.Name, "return", exit, provider.Typed("int64_t", "int64_t"))
			}
			keys := append(c.probes[at].Keys, provider.Key{Number: call.Number, Variant: abi == c.compat})
			c.probes[at].Keys, c.probes[at+1].Keys = keys, keys
		}
	}

	at, keys := len(c.probes), c.unknownKeys()
	c.add(Unknown, "entry", enter, provider.Typed(slices.Repeat([]string{"int64_t"}, len(enter.Args))...))
	c.add(Unknown, "return", exit, provider.Typed("int64_t", "int64_t"))
	c.probes[at].Keys, c.probes[at+1].Keys = keys, keys
}

// unknownKeys leaves out negative numbers: with -1 the kernel marks a thread that is in no call, as
// one is after sigreturn.
func (c *calls) unknownKeys() (keys []provider.Key) {
	known, beyond := map[provider.Key]bool{}, 0
	for _, probe := range c.probes {
		for _, key := range probe.Keys {
			known[key], beyond = true, max(beyond, key.Number+1)
		}
	}
	for _, variant := range []bool{false, true} {
		for n := range beyond {
			if key := (provider.Key{Number: n, Variant: variant}); !known[key] {
				keys = append(keys, key)
			}
		}
		keys = append(keys, provider.Key{Number: beyond, Variant: variant, Last: math.MaxInt32})
	}
	return keys
}

func (c *calls) add(function, name string, site *provider.Site, declare func() provider.Signature) {
	c.probes = append(c.probes, &provider.Probe{
		ID: uint32(firstID + len(c.probes)), Provider: "syscall", Module: "vmlinux", Function: function, Name: name,
		Site: site, Declare: declare,
	})
}

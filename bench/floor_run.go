package main

import (
	"errors"
	"os/exec"
	"runtime"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/link"
)

// run runs a workload under the programs, and returns its output and the sum of the counts.
func (h handWritten) run(b *bench, command []string) (out output, counted float64, err error) {
	const getppid = 110
	if runtime.GOARCH != "amd64" {
		return out, 0, errors.New("the programs are written for x86-64")
	}
	// The shell holds the command's PID until the programs are attached.
	var stderr strings.Builder
	cmd := exec.Command("sh", append([]string{"-c", `read -r _; exec "$@"`, "sh"}, command...)...)
	cmd.Dir, cmd.Stderr = b.workloads, &stderr
	hold, err := cmd.StdinPipe()
	if err != nil {
		return out, 0, err
	}
	if err := cmd.Start(); err != nil {
		return out, 0, err
	}
	counts, detach, err := h.attach(getppid, int32(cmd.Process.Pid))
	defer detach()
	if err = errors.Join(err, hold.Close(), cmd.Wait()); err != nil {
		return out, 0, err
	}
	var (
		key    []byte
		perCPU []uint64
	)
	entries := counts.Iterate()
	for entries.Next(&key, &perCPU) {
		for _, n := range perCPU {
			counted += float64(n)
		}
	}
	return output{stderr: stderr.String()}, counted, entries.Err()
}

func (h handWritten) attach(call, pid int32) (counts *ebpf.Map, detach func(), err error) {
	spec := &ebpf.CollectionSpec{Programs: map[string]*ebpf.ProgramSpec{}, Maps: map[string]*ebpf.MapSpec{countsMap: &h.counts}}
	const noPreallocation = 1
	spec.Maps[startsMap] = &ebpf.MapSpec{
		Type: ebpf.TaskStorage, KeySize: 4, ValueSize: 8, Flags: noPreallocation,
		Key: &btf.Int{Name: "int", Size: 4, Encoding: btf.Signed}, Value: &btf.Int{Name: "u64", Size: 8},
	}
	for tracepoint, write := range map[string]func(int32, int32) asm.Instructions{"sys_enter": h.enter, "sys_exit": h.exit} {
		if write != nil {
			spec.Programs[tracepoint] = &ebpf.ProgramSpec{
				Type: ebpf.Tracing, AttachType: ebpf.AttachTraceRawTp, AttachTo: tracepoint, License: "Dual MIT/GPL", Instructions: write(call, pid),
			}
		}
	}
	loaded, err := ebpf.NewCollection(spec)
	if err != nil {
		return nil, func() {}, err
	}
	var links []link.Link
	detach = func() {
		for _, l := range links {
			l.Close()
		}
		loaded.Close()
	}
	for _, program := range loaded.Programs {
		l, err := link.AttachTracing(link.TracingOptions{Program: program})
		if err != nil {
			return nil, detach, err
		}
		links = append(links, l)
	}
	return loaded.Maps[countsMap], detach, nil
}

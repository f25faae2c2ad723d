package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const burstPackets = 1_000_000

// packetsRow has each tool, with its defaults, save a burst on the loopback interface of a new network.
var packetsRow = row{
	name:   "packets",
	traces: true,
	rounds: 5,
	figures: []figure{
		{title: "packets missing from the file, of a burst of 1,000,000 with 500 bytes each", unit: "packets", targets: []target{{
			text: "no more than tcpdump",
			peer: "tcpdump",
			met:  func(dowse, peer summary) bool { return dowse.median <= peer.median },
		}}},
		{title: "time added to the sending of each", unit: "ns", added: true},
	},
	entries: []entry{
		{untraced, func(b *bench) ([]float64, error) {
			out, err := b.run(untraced, inNewNetwork(b.burst()...)...)
			if err != nil {
				return nil, err
			}
			perPacket, err := find(`ns_per_packet=(\d+)`, out.stdout)
			return []float64{0, perPacket}, err
		}},
		// Both ends of every packet are named. Only the sender is traced, so it is started by dowse.
		{"dowse", func(b *bench) ([]float64, error) {
			return b.saveBurst("dowse", func(dowse, file string) (output, error) {
				return b.run(untraced, inNewNetwork(append([]string{dowse, "packets", "-i", "lo", "-w", file, "udp", "--"}, b.burst()...)...)...)
			})
		}},
		{"tcpdump", func(b *bench) ([]float64, error) { return b.saveBurst("tcpdump", b.tcpdumpBurst) }},
	},
}

func (b *bench) burst() []string {
	return []string{"./udp_burst", strconv.Itoa(b.scaled(burstPackets)), "500"}
}

func inNewNetwork(command ...string) []string {
	return append([]string{"unshare", "-n", "sh", "-c", `ip link set lo up && exec "$@"`, "sh"}, command...)
}

func (b *bench) saveBurst(tool string, capture func(path, file string) (output, error)) ([]float64, error) {
	path, err := b.path(tool)
	if err != nil {
		return nil, err
	}
	file := filepath.Join(b.scratch, "burst")
	defer os.Remove(file)
	out, err := capture(path, file)
	if err != nil {
		return nil, err
	}
	count, countErr := b.run("tcpdump", "-Z", "root", "--count", "-r", file)
	saved, savedErr := find(`^(\d+) packets?`, count.stdout)
	dropped, droppedErr := find(`^(\d+) packets? dropped by kernel`, out.stderr)
	perPacket, err := find(`ns_per_packet=(\d+)`, out.stdout)
	missing := float64(b.scaled(burstPackets)) - saved
	if err = errors.Join(countErr, savedErr, droppedErr, err); err == nil && tool == "dowse" && missing != dropped {
		err = fmt.Errorf("wrong answer: %.0f packets are missing, and %.0f reported dropped", missing, dropped)
	}
	return []float64{missing, perPacket}, err
}

func (b *bench) tcpdumpBurst(tcpdump, file string) (output, error) {
	line := inNewNetwork(tcpdump, "-Z", "root", "-i", "lo", "-w", file, "udp")
	capture := exec.Command(line[0], line[1:]...)
	pipe, err := capture.StderrPipe()
	if err = errors.Join(err, capture.Start()); err != nil {
		return output{}, err
	}
	messages := bufio.NewReader(pipe)
	if first, _ := messages.ReadString('\n'); !strings.Contains(first, "listening") {
		return output{}, errors.Join(errors.New(first), capture.Process.Kill(), capture.Wait())
	}
	out, err := b.run(untraced, append([]string{"nsenter", "-n", "-t", strconv.Itoa(capture.Process.Pid)}, b.burst()...)...)
	time.Sleep(2500 * time.Millisecond) // it would discard the last block, which the kernel keeps for a second or two
	err = errors.Join(err, capture.Process.Signal(os.Interrupt))
	rest, readErr := io.ReadAll(messages)
	out.stderr = string(rest)
	return out, errors.Join(err, readErr, capture.Wait())
}

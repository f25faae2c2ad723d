package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	stackBytes     = 100 << 20
	distinctStacks = 20_000
)

var (
	flameDTraceRow = flameRow("dtrace", "stackcollapse.pl", dtraceSample)
	flamePerfRow   = flameRow("perf", "stackcollapse-perf.pl", perfSample)
)

// sampleWriter writes one sample of a stack that is given leaf first, and returns its length.
type sampleWriter func(out *bufio.Writer, number int, stack []int) int

func flameRow(format, collapser string, sample sampleWriter) row {
	var (
		input   string
		samples int
	)
	draw := func(tool string, args func(input string) ([]string, error)) entry {
		return entry{tool, func(b *bench) ([]float64, error) {
			command, err := args(input)
			if err != nil {
				return nil, err
			}
			return b.drawFlame(tool, command, samples)
		}}
	}
	return row{
		name:   "flame-" + format,
		rounds: 5,
		figures: []figure{
			{title: "wall time from 100 MB of stacks to an SVG", unit: "ms", targets: []target{{
				text: "20 times faster than the FlameGraph scripts",
				peer: "perl",
				met:  func(dowse, peer summary) bool { return dowse.median*20 <= peer.median },
			}}},
			{title: "peak resident memory", unit: "MB"},
		},
		entries: []entry{
			draw("dowse", func(input string) ([]string, error) { return []string{"flame", input}, nil }),
			draw("perl", func(input string) ([]string, error) {
				folder := os.Getenv("FLAMEGRAPH_DIR")
				if !filepath.IsAbs(folder) {
					return nil, errors.New("set FLAMEGRAPH_DIR to the absolute path of the FlameGraph scripts")
				}
				const pipeline = `exec "sh", "-c", q{perl "$0" "$2" | perl "$1"}, @ARGV`
				return []string{"-e", pipeline, filepath.Join(folder, collapser), filepath.Join(folder, "flamegraph.pl"), input}, nil
			}),
		},
		within: func(b *bench, measure func()) (err error) {
			input = filepath.Join(b.scratch, format+".stacks")
			if samples, err = writeStacks(input, b.scaled(stackBytes), sample); err == nil {
				measure()
			}
			return err
		},
	}
}

// drawFlame runs a command that prints an SVG, whose root must hold every sample.
func (b *bench) drawFlame(tool string, args []string, samples int) ([]float64, error) {
	path, err := b.path(tool)
	if err != nil {
		return nil, err
	}
	out, err := b.run("time", slices.Concat([]string{"-f", "peak_kb=%M", path}, args)...)
	if err != nil {
		return nil, err
	}
	_, root, _ := strings.Cut(out.stdout, "<title>all (")
	if drawn, _, _ := strings.Cut(root, " "); strings.ReplaceAll(drawn, ",", "") != strconv.Itoa(samples) {
		return nil, fmt.Errorf("wrong answer: %q samples drawn, of %d", drawn, samples)
	}
	kilobytes, err := find(`peak_kb=(\d+)`, out.stderr)
	return []float64{out.wall.Seconds() * 1000, kilobytes / 1024}, err
}

// writeStacks writes the same samples every time, and returns how many. Stacks branch off one
// another as real ones do, and a few of them take most samples.
func writeStacks(path string, size int, sample sampleWriter) (samples int, err error) {
	const functions = 5000
	random := rand.New(rand.NewPCG(1, 2))
	stacks := [][]int{{0}}
	for len(stacks) < distinctStacks {
		callers := stacks[random.IntN(len(stacks))]
		stack := slices.Clone(callers[random.IntN(min(len(callers), 3)):])
		for range 1 + random.IntN(5) {
			stack = slices.Insert(stack, 0, random.IntN(functions))
		}
		stacks = append(stacks, stack)
	}
	random.Shuffle(len(stacks), func(i, j int) { stacks[i], stacks[j] = stacks[j], stacks[i] })
	popularity := rand.NewZipf(random, 1.1, 20, distinctStacks-1)

	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	out := bufio.NewWriter(file)
	for written := 0; written < size; samples++ {
		written += sample(out, samples, stacks[popularity.Uint64()])
	}
	return samples, errors.Join(out.Flush(), file.Sync(), file.Close()) // or the disk would be busy while a tool is timed
}

func dtraceSample(out *bufio.Writer, number int, stack []int) int {
	text := []byte("\n")
	if number == 0 {
		text = []byte("CPU     ID                    FUNCTION:NAME\n  0      2                             :END\n\n\n")
	}
	for depth, function := range stack {
		text = fmt.Appendf(text, "              module%d`subsystem_function_%d+%#x\n", function%7, function, offset(number, depth, function))
	}
	n, _ := out.Write(append(text, "                1\n"...))
	return n
}

func perfSample(out *bufio.Writer, number int, stack []int) int {
	text := fmt.Appendf(nil, "server %d [%03d] %.6f: cpu-clock: \n", 4000+number%8, number%4, 100+float64(number)/997)
	for depth, function := range stack {
		at := offset(number, depth, function)
		text = fmt.Appendf(text, "\t%16x subsystem_function_%d+%#x (/usr/lib/module%d.so)\n", 0x7f0000000000+function<<12+at, function, at, function%7)
	}
	n, _ := out.Write(append(text, '\n'))
	return n
}

// offset is a fixed call site in a caller, and one of a few instructions in a leaf.
func offset(number, depth, function int) int {
	if depth == 0 {
		return 4 + number%8*4
	}
	return 64 + function%200
}

// Bench measures dowse and its peers on the same work, in turns, and checks every run's answer.
// Run it with make bench; make bench-peers installs the peers.
//
// It exits with status 1 if dowse failed or gave a wrong answer. A missed target, or a peer that
// is missing or wrong, is only reported.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// rows lists each piece of work that is measured, one to a line.
var rows = []row{
	startupRow,
	typesRow,
	kernelStackRow,
	countedRow,
	keyedRow,
	latencyRow,
	rejectedRow,
	unnamedRow,
	printfRow,
	printfRateRow,
	keysRow,
	pgbenchProfileRow,
	pgbenchSyscountRow,
	attachRow,
	hitRow,
	allCallsRow,
	listRow,
	samplingRow,
	namingRow,
	largeBinaryRow,
	clausesRow,
	stringsRow,
	straceRow,
	packetsRow,
	containerRow,
	topRow,
	replayRow,
	flameDTraceRow,
	flamePerfRow,
	flameETLRow,
	longETLRow,
	serveRow,
	serveChurnRow,
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() (err error) {
	b := &bench{paths: map[string]string{"dowse": "./dowse"}}
	names := flag.String("rows", strings.Join(rowNames(slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.long })), ","), "the rows to measure")
	without := flag.String("without", "", "tools to leave out, such as perf,strace")
	rounds := flag.Int("rounds", 0, "runs of each tool (default: the row's own number)")
	flag.Float64Var(&b.scale, "scale", 1, "multiplies the amount of work; the targets are for 1")
	flag.StringVar(&b.workloads, "workloads", "build/workloads", "the `folder` of built workloads")
	flag.Func("tool", "`NAME=PATH` of a tool (default: ./dowse, and the others on PATH); may be repeated", func(setting string) error {
		name, path, ok := strings.Cut(setting, "=")
		if !ok {
			return errors.New("write NAME=PATH")
		}
		b.paths[name] = path
		return nil
	})
	flag.Parse()
	if flag.NArg() > 0 || b.scale <= 0 || *rounds < 0 {
		flag.Usage()
		os.Exit(2)
	}
	chosen, err := choose(strings.Split(*names, ","))
	if err != nil {
		return err
	}
	if slices.ContainsFunc(chosen, func(r row) bool { return r.traces }) {
		if err := prepareTracing(); err != nil {
			return err
		}
	}
	if b.workloads, err = filepath.Abs(b.workloads); err != nil {
		return err
	}
	if b.scratch, err = os.MkdirTemp("", "dowse-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)

	b.describe(os.Stdout, chosen)
	for _, r := range chosen {
		results := b.measure(r.without(strings.Split(*without, ",")), *rounds)
		report(os.Stdout, r, results)
		if results.failed() {
			err = errors.New("dowse or a workload failed, or gave a wrong answer")
		}
	}
	return err
}

func rowNames(rows []row) (names []string) {
	for _, r := range rows {
		names = append(names, r.name)
	}
	return names
}

func choose(names []string) (chosen []row, err error) {
	for _, name := range names {
		i := slices.Index(rowNames(rows), name)
		if i < 0 {
			return nil, fmt.Errorf("no row is named %q; there are %s", name, strings.Join(rowNames(rows), ", "))
		}
		chosen = append(chosen, rows[i])
	}
	return chosen, nil
}

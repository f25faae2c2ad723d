package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

const manyKeys = 1_000_000

var keysRow = row{
	name: "keys", traces: true, rounds: 5,
	figures: []figure{
		{title: "collecting, sorting and printing a million keys, start to exit", unit: "ms", targets: timesBpftrace(5)},
		{title: "the same, less the workload's own time", unit: "ms", added: true},
		{title: "the time for a million keys, as a multiple of that for a tenth as many", unit: "times", targets: under(13, "times")},
	},
	entries: []entry{
		keyCounter(untraced, "", nil),
		keyCounter("dowse", `^ +\d+ +1$`, func(int) string { return "syscall::lseek:entry /pid == $target/ { @[arg1] = count(); }" }),
		// Without room for every key, bpftrace loses the rest.
		keyCounter("bpftrace", `^@\[\d+\]: 1$`, func(keys int) string {
			return fmt.Sprintf("config = { max_map_keys = %d } tracepoint:syscalls:sys_enter_lseek /pid == cpid/ { @[args.offset] = count(); }", keys)
		}),
	},
}

func keyCounter(tool, line string, script func(keys int) string) entry {
	milliseconds := func(b *bench, keys int) (float64, error) {
		if tool == untraced {
			out, err := b.run(untraced, "./many_keys", fmt.Sprint(keys))
			return out.wall.Seconds() * 1000, err
		}
		path := filepath.Join(b.scratch, "keys")
		defer os.Remove(path)
		out, err := b.runScript(tool, script(keys), "-o", path, "-c", fmt.Sprint("./many_keys ", keys))
		if err != nil {
			return 0, err
		}
		text, err := os.ReadFile(path)
		if printed := len(regexp.MustCompile("(?m)"+line).FindAllIndex(text, -1)); err == nil && printed != keys {
			err = fmt.Errorf("wrong answer: %d keys, not %d: %.200s", printed, keys, out.stderr)
		}
		return out.wall.Seconds() * 1000, err
	}
	return entry{tool, func(b *bench) ([]float64, error) {
		tenth, err := milliseconds(b, b.scaled(manyKeys/10))
		if err != nil {
			return nil, err
		}
		whole, err := milliseconds(b, b.scaled(manyKeys))
		return []float64{whole, whole, whole / tenth}, err
	}}
}

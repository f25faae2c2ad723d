package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/dowse/dowse/internal/testenv"
)

var (
	pgbenchProfileRow  = pgbenchRow("profile", 2, ";PostgresMain;", "profile", "--format", "folded", "-o", "-")
	pgbenchSyscountRow = pgbenchRow("syscount", 5, `sendto +\d{3}`, "run", "syscount")
)

// database is a PostgreSQL server in a cgroup, which its clients join.
type database struct {
	*testenv.Postgres
	cgroup *testenv.Cgroup
}

func withDatabase(cgroup *testenv.Cgroup, use func(*database) error, initOptions ...string) (err error) {
	postgres, err := testenv.StartPostgres()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, postgres.Stop()) }()
	d := &database{postgres, cgroup}
	if err := cgroup.Add(postgres.PID); err != nil {
		return err
	}
	if _, err := d.ask("pgbench", append(initOptions, "-i", "-q", "-s", "2")...); err != nil {
		return err
	}
	return use(d)
}

func (d *database) client(program string, args ...string) *exec.Cmd {
	cmd := d.cgroup.Command(filepath.Join(d.Bin, program), args...)
	cmd.Env = d.Env
	return cmd
}

func (d *database) ask(program string, args ...string) (string, error) {
	out, err := d.client(program, args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", program, err, out)
	}
	return string(out), nil
}

// throughput counts transactions for a second, by the IDs that they use up.
func (d *database) throughput() (float64, error) {
	const mark = "select txid_current(), extract(epoch from clock_timestamp())"
	out, err := d.ask("psql", "-Atq", "-F", " ", "-c", mark, "-c", "do $$ begin perform pg_sleep(1); end $$", "-c", mark)
	var first, began, last, ended float64
	_, scanErr := fmt.Sscan(out, &first, &began, &last, &ended)
	return (last - first) / (ended - began), cmp.Or(err, scanErr)
}

// pgbenchRow keeps one pgbench running flat out, and compares a second of it under dowse with the
// seconds before and after. The untraced entry does the same with no tracer, which shows the noise.
func pgbenchRow(name string, percent float64, shows string, args ...string) row {
	var busy *database
	return row{
		name: "pgbench-" + name, traces: true, rounds: 41,
		figures: []figure{{title: "throughput that pgbench loses under " + name, unit: "%", targets: under(percent, "%")}},
		entries: []entry{
			{untraced, func(*bench) ([]float64, error) {
				return busy.slowdown(func(measure func()) error { time.Sleep(settling); measure(); return nil })
			}},
			{"dowse", func(b *bench) ([]float64, error) {
				return busy.slowdown(func(measure func()) error { return b.whileTracing(busy.cgroup, args, shows, measure) })
			}},
		},
		within: func(_ *bench, measure func()) error {
			cgroup, err := testenv.NewCgroup()
			if err != nil {
				return err
			}
			err = withDatabase(cgroup, func(d *database) error {
				load := d.client("pgbench", "-c", "4", "-j", "2", "-T", "86400")
				if err := load.Start(); err != nil {
					return err
				}
				busy = d
				measure()
				err := load.Process.Kill()
				_ = load.Wait() // it was killed
				return err
			}, "--unlogged-tables") // or the disk's pace would drown what is measured
			return errors.Join(err, cgroup.Remove())
		},
	}
}

// settling is time enough for dowse to start, and to read what it needs of the server.
const settling = time.Second

func (d *database) slowdown(around func(measure func()) error) ([]float64, error) {
	var (
		during    float64
		duringErr error
	)
	before, beforeErr := d.throughput()
	err := around(func() {
		for range 2 { // during the first, dowse reads what it needs of psql, which is no part of the load
			during, duringErr = d.throughput()
		}
	})
	after, afterErr := d.throughput()
	return []float64{100 * (1 - 2*during/(before+after))}, cmp.Or(beforeErr, err, duringErr, afterErr)
}

func (b *bench) whileTracing(cgroup *testenv.Cgroup, args []string, shows string, measure func()) error {
	dowse, err := b.path("dowse")
	if err != nil {
		return err
	}
	var out strings.Builder
	cmd := exec.Command(dowse, append(args, "--cgroup", cgroup.Folder)...)
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Start(); err != nil {
		return err
	}
	time.Sleep(settling)
	measure()
	if err := errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait()); err != nil {
		return fmt.Errorf("%w: %.300s", err, out.String())
	}
	if !regexp.MustCompile(shows).MatchString(out.String()) {
		return fmt.Errorf("wrong answer: nothing matches %#q in %.300q", shows, out.String())
	}
	return nil
}

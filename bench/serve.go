package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dowse/dowse/internal/testenv"
)

// servedTools is what one would leave running on a database server.
var servedTools = []string{"runqlat", "iolatency", "faults", "errinfo", "syscount"}

const scrapeEvery = 15 * time.Second

var serveRow = row{
	name: "serve", traces: true, rounds: 1,
	figures: []figure{
		{title: "CPU time of dowse serve, with --profile and five tools, while pgbench runs flat out", unit: "‰ of a core", targets: under(10, "‰")},
		{title: "CPU time of its probes, which falls on the traced programs", unit: "‰ of a core"},
		{title: "events that they saw", unit: "thousand/s"},
		{title: "its resident memory, and its maps in the kernel", unit: "MB", targets: under(100, "MB")},
		{title: "series in a scrape", unit: "series"},
		{title: "size of a scrape", unit: "kB"},
		{title: "size of a scrape with gzip", unit: "kB"},
		{title: "size of a profile of 15 seconds", unit: "kB"},
	},
	entries: []entry{{"dowse", func(b *bench) ([]float64, error) { return b.withServer(b.servePostgres) }}},
}

var serveChurnRow = row{
	name: "serve-churn", traces: true, rounds: 1, long: true,
	figures: []figure{
		{title: "memory of dowse serve in the third of ten minutes, in which 50,000 processes start and exit", unit: "MB"},
		{title: "its memory in the tenth minute", unit: "MB", targets: under(100, "MB")},
		{title: "the growth", unit: "MB", targets: under(3, "MB")},
	},
	entries: []entry{{"dowse", func(b *bench) ([]float64, error) { return b.withServer(b.serveChurn) }}},
}

// server is a dowse serve that is confined to a cgroup of its own making.
type server struct {
	*testenv.Cgroup
	pid int
	url string
}

func (b *bench) withServer(measure func(*server) ([]float64, error)) (values []float64, err error) {
	dowse, err := b.path("dowse")
	if err != nil {
		return nil, err
	}
	cgroup, err := testenv.NewCgroup()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, cgroup.Remove()) }()
	cmd := exec.Command(dowse, "serve", "--profile", "--listen", "127.0.0.1:0", "--cgroup", cgroup.Folder)
	for _, tool := range servedTools {
		cmd.Args = append(cmd.Args, "--tool", tool)
	}
	log, err := cmd.StderrPipe()
	if err = cmp.Or(err, cmd.Start()); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, cmd.Process.Signal(os.Interrupt), cmd.Wait()) }()
	var said strings.Builder
	for lines := bufio.NewScanner(log); lines.Scan(); said.WriteString(lines.Text() + "\n") {
		if _, address, ready := strings.Cut(lines.Text(), "msg=ready address="); ready {
			go io.Copy(io.Discard, log) //nolint:errcheck // the metrics tell of any failure
			return measure(&server{cgroup, cmd.Process.Pid, "http://" + address})
		}
	}
	return nil, fmt.Errorf("dowse serve did not start: %s", said.String())
}

// get returns the body as it crossed the network.
func (s *server) get(route, encoding string) (string, error) {
	request, err := http.NewRequest(http.MethodGet, s.url+route, nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Accept-Encoding", encoding)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s: %s", route, response.Status, body)
	}
	return string(body), err
}

// scrapeUntil does as Prometheus and a profile store would, and returns the sizes that they got last.
func (s *server) scrapeUntil(done <-chan struct{}) (metrics, profile int, err error) {
	for ticks := time.Tick(scrapeEvery); ; {
		select {
		case <-done:
			return metrics, profile, nil
		case <-ticks:
		}
		scraped, err := s.get("/metrics", "gzip")
		samples, profileErr := s.get("/debug/pprof/profile?last="+scrapeEvery.String(), "identity")
		if err = cmp.Or(err, profileErr); err != nil {
			return 0, 0, err
		}
		metrics, profile = len(scraped), len(samples)
	}
}

func (s *server) proc(pattern string) string {
	var all []byte
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/%s", s.pid, pattern))
	for _, path := range paths {
		text, _ := os.ReadFile(path) // a descriptor may have been closed since
		all = append(all, text...)
	}
	return string(all)
}

func (s *server) cpuSeconds() float64 { return total(`^(\d+) `, s.proc("task/*/schedstat")) / 1e9 }

// megabytes counts each map once, whether or not dowse has it mapped too.
func (s *server) megabytes() float64 {
	smaps := s.proc("smaps")
	resident := total(`^Rss: +(\d+)`, smaps) - total(`anon_inode:bpf-map\n(?:.*\n){3}Rss: +(\d+)`, smaps)
	return resident/1024 + total(`^memlock:\s+(\d+)`, s.proc("fdinfo/*"))/(1<<20)
}

func checkServed(metrics string) error {
	if running := total(`^dowse_serve_script_running\S+ (\S+)`, metrics); int(running) != len(servedTools)+1 {
		return fmt.Errorf("only %g scripts were still running", running)
	}
	if lost := total(`^dowse_serve_lost_total\{kind="(?:principal|aggregation|dynamic)"\S+ (\S+)`, metrics); lost > 0 {
		return fmt.Errorf("%g events were lost", lost)
	}
	return nil
}

func (b *bench) servePostgres(s *server) (values []float64, err error) {
	err = withDatabase(s.Cgroup, func(d *database) (err error) {
		values, err = b.serveUnderLoad(s, func(args ...string) (string, error) { return d.ask("pgbench", args...) })
		return err
	})
	return values, err
}

func (b *bench) serveUnderLoad(s *server, pgbench func(args ...string) (string, error)) ([]float64, error) {
	_, err := pgbench("-c", "2", "-T", "12") // in which each program's symbols are read, once
	before, getErr := s.get("/metrics", "identity")
	if err = cmp.Or(err, getErr); err != nil {
		return nil, err
	}

	var (
		scraper          sync.WaitGroup
		zipped, profiled int
		scrapeErr        error
	)
	done, began, cpu := make(chan struct{}), time.Now(), s.cpuSeconds()
	scraper.Go(func() { zipped, profiled, scrapeErr = s.scrapeUntil(done) })
	report, err := pgbench("-c", "2", "-T", strconv.Itoa(1+b.scaled(60)))
	close(done)
	scraper.Wait()
	seconds, cpu, megabytes := time.Since(began).Seconds(), s.cpuSeconds()-cpu, s.megabytes()
	after, getErr := s.get("/metrics", "identity")
	if err = cmp.Or(err, scrapeErr, getErr, checkServed(after)); err != nil {
		return nil, err
	}
	rise := func(metric string) float64 {
		return total("^"+metric+`\S* (\S+)`, after) - total("^"+metric+`\S* (\S+)`, before)
	}
	// Each transaction is seven statements, and each of those a message there and one back.
	if sent, transactions := rise(`dowse_syscount_total\{name="sendto"`), total(`actually processed: (\d+)`, report); sent < 14*transactions || sent > 14*transactions+100 {
		return nil, fmt.Errorf("wrong answer: %g calls of sendto for %g transactions", sent, transactions)
	}
	return []float64{
		1000 * cpu / seconds, 1000 * rise("dowse_serve_probe_cpu_seconds_total") / seconds, rise("dowse_serve_probe_runs_total") / seconds / 1000, megabytes,
		float64(strings.Count(after, "\n") - strings.Count(after, "\n#") - 1), float64(len(after)) / 1000, float64(zipped) / 1000, float64(profiled) / 1000,
	}, nil
}

// serveChurn runs a copy of a program for every hundred processes, as a build machine would.
func (b *bench) serveChurn(s *server) ([]float64, error) {
	const batch = 100
	batches, length := b.scaled(50_000/batch), time.Duration(b.scaled(600))*time.Second
	done := make(chan struct{})
	defer close(done)
	go s.scrapeUntil(done) //nolint:errcheck // the last scrape is checked
	var memory []float64
	for i, began := 0, time.Now(); i < batches; i++ {
		program := filepath.Join(b.scratch, fmt.Sprintf("copy%d", i))
		script := `cp "$0" "$1" && for i in $(seq "$2"); do "$1" 100 || exit; done; rm "$1"`
		if out, err := s.Command("sh", "-c", script, filepath.Join(b.workloads, "syscall_loop"), program, strconv.Itoa(batch)).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%w: %.300s", err, out)
		}
		time.Sleep(time.Until(began.Add(length * time.Duration(i+1) / time.Duration(batches))))
		memory = append(memory, s.megabytes())
	}
	metrics, err := s.get("/metrics", "identity")
	if err = cmp.Or(err, checkServed(metrics)); err != nil {
		return nil, err
	}
	if calls := total(`^dowse_syscount_total\{name="getppid"\} (\S+)`, metrics); int(calls) != batches*(batch*100+1) { // a shell makes one too
		return nil, fmt.Errorf("wrong answer: %.0f calls of getppid from %d processes", calls, batches*batch)
	}
	tenth := func(n int) float64 {
		readings := slices.Sorted(slices.Values(memory[(n-1)*batches/10 : max(n*batches/10, (n-1)*batches/10+1)]))
		return readings[len(readings)/2]
	}
	return []float64{tenth(3), tenth(10), tenth(10) - tenth(3)}, nil
}

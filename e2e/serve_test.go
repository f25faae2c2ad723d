package e2e

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/pprof/profile"
	"golang.org/x/crypto/bcrypt"

	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/engine/kernel"
	"github.com/dowse/dowse/internal/testenv"
)

func TestServe(t *testing.T) {
	testenv.NeedBPF(t)
	dowse := []string{filepath.Join(installBinary(t), "dowse")}
	for name, test := range map[string]func(*testing.T, []string){
		"prometheus": scrapedByPrometheus, "functions": everyFunction, "keys": hostileKeys, "tools": toolsAsTheyAre,
		"reload": reloading, "budget": overBudget, "profile": continuousProfile, "tls": behindTLS, "capabilities": fewCapabilities,
		"edits": editedByHand, "rare scrapes": rareScrapes, "units": namedUnits, "profile requests": profileRequests, "balance": overflowedBalance,
		"large sums": largeSums,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, dowse)
		})
	}
}

const countCalls = `syscall::getppid:entry /execname == "syscall_loop"/ { @calls = count(); }`

// The sleeper asks for ten sleeps of 10 ms and ten of 30.
const timeSleeps = `
#pragma D metric @took name=sleep unit=ms help="How long a \"sleep\" took."
syscall::clock_nanosleep:entry { self->at = timestamp; @asked_ns = quantize(*(long *)copyin(arg2 + 8, 8)); }
syscall::clock_nanosleep:return /self->at/ { @took = lquantize((timestamp - self->at) / 1000000, 0, 200, 1); self->at = 0; }`

func lint(t *testing.T, metrics string) {
	t.Helper()
	promtool := exec.Command(testenv.NeedTool(t, "promtool"), "check", "metrics")
	promtool.Stdin = strings.NewReader(metrics)
	if complaints := output(t, promtool); complaints != "" {
		t.Error(complaints)
	}
}

func numberIn(t *testing.T, pattern, text string) float64 {
	t.Helper()
	expect(t, text, ".*"+pattern+".*")
	n, err := strconv.ParseFloat(regexp.MustCompile(pattern).FindStringSubmatch(text)[1], 64)
	must(t, err)
	return n
}

func scrapedByPrometheus(t *testing.T, dowse []string) {
	program := testenv.NeedTool(t, "prometheus")
	var (
		fleet   []*served
		targets []string
	)
	for range 3 {
		s := serve(t, dowse, map[string]string{"app.d": countCalls + timeSleeps})
		fleet, targets = append(fleet, s), append(targets, strconv.Quote(strings.TrimPrefix(s.url, "http://")))
	}
	prometheus := startPrometheus(t, program, freeAddress(t), t.TempDir(),
		"scrape_configs: [{job_name: dowse, scrape_interval: 1s, static_configs: [{targets: ["+strings.Join(targets, ", ")+"]}]}]")
	var slept float64
	for i, s := range fleet {
		s.work("syscall_loop", strconv.Itoa(1000*(i+1)), "2")
		said := s.work("sleeper")
		slept += (numberIn(t, `disk_ms=(\S+)`, said) + numberIn(t, `lock_ms=(\S+)`, said)) / 1000
		lint(t, s.get("/metrics"))
	}
	prometheus.comesTo(`sum(dowse_app_calls_total)`, 12000, 12000)
	prometheus.comesTo(`min(dowse_app_calls_total)`, 2000, 2000)
	prometheus.comesTo(`sum(sleep_seconds_count)`, 60, 60)
	prometheus.comesTo(`sum(dowse_app_asked_seconds_sum)`, 1.2-1e-9, 1.2+1e-9)
	prometheus.comesTo(`histogram_quantile(0.25, sum by (le) (dowse_app_asked_seconds_bucket))`, 1<<23/1e9, 1<<24/1e9)
	prometheus.comesTo(`histogram_quantile(0.75, sum by (le) (dowse_app_asked_seconds_bucket))`, 1<<24/1e9, 1<<25/1e9)
	// No sleep is short, and by the sleeper's own clock too few were late enough to move these far.
	late := slept - 1.2
	prometheus.comesTo(`sum(sleep_seconds_sum)`, 1.2, slept+0.001)
	prometheus.comesTo(`histogram_quantile(0.25, sum by (le) (sleep_seconds_bucket))`, 0.009, 0.011+late/15)
	prometheus.comesTo(`histogram_quantile(0.75, sum by (le) (sleep_seconds_bucket))`, 0.029, 0.031+late/15)
	prometheus.comesTo(`sum(dowse_serve_lost_total)`, 0, 0)
	for _, s := range fleet {
		s.stop()
	}
}

// many_keys seeks to each offset from 0 to 99,999.
func everyFunction(t *testing.T, dowse []string) {
	s := serve(t, dowse, map[string]string{"f.d": `
#pragma D metric @signed min=-8 max=7
#pragma D metric @level type=gauge unit=kib
syscall::lseek:entry /execname == "many_keys"/ {
	@ = count(); @sum = sum(arg1); @min = min(arg1 + 5); @max = max(arg1); @avg = avg(arg1); @stddev = stddev(arg1 % 2 * 10);
	@balance = sum(arg1 % 2 ? -2 : 1); @level = sum(1);
	this->hidden = -1; @falls = sum(this->hidden);
	@q = quantize(arg1); @keyed[execname] = quantize(arg1, 2); @signed = quantize(arg1 - 10);
	@lq = lquantize(arg1 - 10, -5, 20, 5); @llq = llquantize(arg1, 10, 1, 2, 10); @fine = lquantize(arg1, 0, 10000);
}
tick-10ms { printa(@); clear(@); trunc(@sum); trunc(@q); normalize(@max, 10); }`})
	s.work("many_keys")
	s.get("/metrics")
	s.work("many_keys")
	metrics := s.get("/metrics")
	lint(t, metrics)
	expect(t, metrics, `dowse_f_total 200000`, `dowse_f_sum_total 9.9999e\+09`, `dowse_f_min 5`, `dowse_f_max 99999`, `dowse_f_avg 49999.5`, `dowse_f_stddev 5`,
		`# TYPE dowse_f_balance gauge`, `dowse_f_balance -100000`, `dowse_f_falls -200000`, `!dowse_f_falls_total.*`, `dowse_f_level_bytes 2.048e\+08`,
		`dowse_f_q_bucket\{le="-1"\} 0`, `dowse_f_q_bucket\{le="0"\} 2`, `dowse_f_q_bucket\{le="1023"\} 2048`, `dowse_f_q_sum 9.9999e\+09`, `dowse_f_q_count 200000`,
		`dowse_f_keyed_bucket\{execname="many_keys",le="7"\} 32`, `dowse_f_keyed_sum\{execname="many_keys"\} 1.99998e\+10`,
		`dowse_f_signed_bucket\{le="-8"\} 6`, `dowse_f_signed_bucket\{le="-1"\} 20`, `dowse_f_signed_bucket\{le="7"\} 36`, `!dowse_f_signed_bucket\{le="15"\}.*`,
		`dowse_f_lq_bucket\{le="-6"\} 10`, `dowse_f_lq_bucket\{le="-1"\} 20`, `dowse_f_lq_bucket\{le="19"\} 60`, `dowse_f_lq_bucket\{le="\+Inf"\} 200000`,
		`dowse_f_llq_bucket\{le="9"\} 20`, `dowse_f_llq_bucket\{le="199"\} 400`, `dowse_f_llq_bucket\{le="999"\} 2000`,
		`dowse_f_fine_bucket\{le="39"\} 80`, `!dowse_f_fine_bucket\{le="40"\}.*`)
	expect(t, s.said(), `.*@falls has fallen.*`, `!.*@balance has fallen.*`)
}

func hostileKeys(t *testing.T, dowse []string) {
	s := serve(t, dowse, map[string]string{"k.d": `
#pragma D option strsize=4k
#pragma D option bufsize=16m
syscall::lseek:entry /execname == "many_keys"/ { @offsets[arg1] = count(); }
syscall::unlinkat:entry, syscall::newfstatat:entry /execname == "rm" && (this->path = copyinstr(arg1)) != ""/ { @removed[this->path] = count(); }
syscall::getppid:entry /execname == "syscall_loop"/ { printf("%s\n", execname); trace(*(int *)0); }`}, "--max-series", "50")
	s.work("many_keys")
	s.work("syscall_loop", "1000")
	long := strings.Repeat("é/", 400)
	s.work(testenv.NeedTool(t, "rm"), "-f", "a\xff\n\"} 1\n\x1b[2J\\", "__overflow__", long+"x", long+"y")
	metrics := s.get("/metrics")
	lint(t, metrics)
	offsets, sum := regexp.MustCompile(`(?m)^dowse_k_offsets_total\{arg1=.*\} (\d+)$`).FindAllStringSubmatch(metrics, -1), 0
	for _, series := range offsets {
		n, _ := strconv.Atoi(series[1])
		sum += n
	}
	if len(offsets) != 51 || sum != 100_000 {
		t.Errorf("%d series add up to %d; want 51 and 100000", len(offsets), sum)
	}
	expect(t, metrics, `dowse_k_offsets_total\{arg1="__overflow__"\} 99950`, `dowse_serve_faults_total\{script="k"\} 1000`,
		regexp.QuoteMeta(`dowse_k_removed_total{path="a\\xff\\n\"} 1\\n\\x1b[2J\\"} `)+`\d`, `dowse_k_removed_total\{path="(é/){341}"\} \d`)
	if n := strings.Count(s.said(), "a clause faulted"); n != 1 {
		t.Errorf("1,000 faults were logged %d times", n)
	}

	brief := serve(t, dowse, map[string]string{"b.d": `syscall::getppid:entry /execname == "syscall_loop"/ { @by[execname] = count(); @all = count(); @owed[1] = sum(-1); }`},
		"--series-ttl", "1s")
	brief.work("syscall_loop", "3")
	brief.until(func() error {
		if metrics = brief.get("/metrics"); strings.Contains(metrics, "dowse_b_by_total") {
			return fmt.Errorf("an idle series stays:\n%s", metrics)
		}
		return nil
	})
	expect(t, metrics, `dowse_b_all_total 3`, `dowse_b_owed\{key0="1"\} -3`)
}

func toolsAsTheyAre(t *testing.T, dowse []string) {
	copied, err := os.ReadFile("../internal/tools/scripts/procsystime.d")
	must(t, err)
	shown := output(t, exec.Command(dowse[0], "run", "rwtop", "--interval", "10ms", "--show-script"))
	s := serve(t, dowse, map[string]string{"procsystime.d": "\ufeff" + strings.ReplaceAll(string(copied), "\n", " \r\n"), "rwtop.d": shown, "notes.txt": "not D"},
		"--tool", "syscount --top 1", "--tool", "runqlat", "--tool", "execsnoop", "--tool", "lockwait", "--log-records")
	s.work("syscall_loop", "500", "2")
	s.work(testenv.NeedTool(t, "dd"), "if=/dev/zero", "of=/dev/null", "bs=1000", "count=70", "status=none")
	metrics := s.get("/metrics")
	lint(t, metrics)
	expect(t, metrics, `dowse_syscount_total\{name="getppid"\} 1000`, `dowse_procsystime_total\{call="getppid"\} 1000`,
		`dowse_procsystime_elapsed_seconds_total\{call="getppid"\} \S+`, `dowse_rwtop_bytes_total\{comm="dd",direction="write",pid="\d+"\} 70000`,
		`dowse_runqlat_seconds_count \d+`, `dowse_serve_records_total\{script="execsnoop"\} 3`, `!dowse_serve_script_running.* 0`)
	expect(t, s.said(), `.*msg=record script=execsnoop .*syscall_loop 500 2"`)
}

func reloading(t *testing.T, dowse []string) {
	s := serve(t, dowse, nil)
	version := 0
	// As the kubelet does for a ConfigMap: the scripts are links through ..data, which is turned.
	publish := func(text string) {
		version++
		name := fmt.Sprintf("..%d", version)
		must(t, os.Mkdir(filepath.Join(s.folder, name), 0o755))
		must(t, os.WriteFile(filepath.Join(s.folder, name, "app.d"), []byte(text), 0o644))
		must(t, os.Symlink(name, filepath.Join(s.folder, "..data_tmp")))
		must(t, os.Rename(filepath.Join(s.folder, "..data_tmp"), filepath.Join(s.folder, "..data")))
	}
	publish(countCalls)
	must(t, os.Symlink("..data/app.d", filepath.Join(s.folder, "app.d")))
	s.await(`script started" script=app metrics=1`)
	calls := 0
	stillCounts := func(also ...string) {
		t.Helper()
		s.work("syscall_loop", "100")
		calls += 100
		expect(t, s.get("/metrics"), append(also, fmt.Sprint("dowse_app_calls_total ", calls), `dowse_serve_script_running\{script="app"\} 1`)...)
	}
	stillCounts()
	for text, complaint := range map[string]string{
		"BEGIN { trace(execnam); }": `app.d:1:15: .*did you mean execname`,
		"#pragma D option destructive\nBEGIN { system(\"touch " + s.folder + "/harm\"); }": `system\(\) changes the system`,
		"tick-1us { @calls = count(); }": `at most 10000 times`,
		"":                               `is empty`,
	} {
		publish(text)
		s.await(`script not loaded.*` + complaint)
		stillCounts(`dowse_serve_script_broken\{script="app"\} 1`)
	}
	if _, err := os.Stat(s.folder + "/harm"); err == nil {
		t.Error("a destructive action ran")
	}
	publish(countCalls + "BEGIN { @more = sum(7); }")
	s.await(`(?s)script=app metrics=2.*reloaded`)
	stillCounts(`dowse_app_more_total 7`, `dowse_serve_script_broken\{script="app"\} 0`)

	must(t, os.WriteFile(filepath.Join(s.folder, "twin.d"), []byte("#pragma D metric @ name=dowse_app_more\nBEGIN { @ = count(); }"), 0o644))
	s.await(`script=twin error="the script app already has a metric dowse_app_more_total`)
	must(t, os.Remove(filepath.Join(s.folder, "app.d")))
	s.await(`script started" script=twin`)
	expect(t, s.get("/metrics"), `dowse_app_more_total 1`, `!.*(script="app"|dowse_app_calls).*`)

	response, err := http.Post(s.url+"/", "text/plain", strings.NewReader(countCalls))
	must(t, err)
	if response.Body.Close(); response.StatusCode != http.StatusMethodNotAllowed {
		t.Errorf("a POST got %s", response.Status)
	}
	expect(t, s.get("/healthz")+s.get("/readyz")+s.get("/"), `ok\nok`, `twin +running`)
	s.stop()
}

// The clause does next to nothing, so only the traps can take it over the budget.
func overBudget(t *testing.T, dowse []string) {
	program := filepath.Join(t.TempDir(), "syscall_loop")
	output(t, exec.Command("cp", filepath.Join(testenv.Workloads(t), "syscall_loop"), program))
	online := numberIn(t, `(\d+)`, output(t, exec.Command("getconf", "_NPROCESSORS_ONLN")))
	loop := exec.Command(program, "1000000000000")
	hot := startDaemon(t, loop)
	s := serve(t, dowse, map[string]string{"hot.d": `pid$target:libc:syscall:entry /0/ { @ = count(); }`, "calm.d": `BEGIN { @ = count(); } tick-1s {}`},
		"-p", strconv.Itoa(loop.Process.Pid), "--budget", fmt.Sprint(4/online, "%"))
	s.await(`script detached.* script=hot state="over budget"`)
	metrics := s.get("/metrics")
	expect(t, metrics, `dowse_serve_script_over_budget\{script="hot"\} 1`, `dowse_serve_script_running\{script="hot"\} 0`, `dowse_serve_script_running\{script="calm"\} 1`)
	if cost := numberIn(t, `probe_cpu_seconds_total\{script="hot"\} (\S+)`, metrics); cost < 0.2 {
		t.Errorf("it was detached after %g s, which is within 4%% of 5 s", cost)
	}
	must(t, s.cmd.Process.Signal(syscall.SIGHUP))
	s.await(`(?s)detached.*script started" script=hot.*detached`)
	s.stop()

	out, err := exec.Command(dowse[0], "-x", fmt.Sprint("budget=", 4/online, "%"), "-p", strconv.Itoa(hot.cmd.Process.Pid), "-qn",
		`pid$target:libc:syscall:entry { @ = count(); } END { printa("%@d calls\n", @); }`).CombinedOutput()
	if expect(t, string(out), `\d+ calls`, `dowse: stopped, because the probes were taking .*`); err == nil {
		t.Error("a run that was cut short succeeded")
	}
}

func continuousProfile(t *testing.T, dowse []string) {
	one, two := serve(t, dowse, nil, "--profile", "-F", "499"), serve(t, dowse, nil, "--profile")
	expect(t, one.get("/flame"), `(?i).*<html.*`)
	const id, pod = "5e27e0123456789abcdef0123456789abcdef0123456789abcdef0123456789a", "0a1b2c3d-0000-1111-2222-333344445555"
	inner := &testenv.Cgroup{Folder: filepath.Join(one.cgroup.Folder, "pod"+pod, id)}
	must(t, os.MkdirAll(inner.Folder, 0o755))
	defer func() { must(t, errors.Join(inner.Remove(), os.Remove(filepath.Dir(inner.Folder)))) }()
	var samples map[string]float64
	for samples["heavy"]+samples["light"] < 100 { // however little of a CPU it gets
		output(t, inner.Command(filepath.Join(testenv.Workloads(t), "split"), "1"))
		parsed, err := profile.ParseData([]byte(one.get("/debug/pprof/profile?last=1h&process=split")))
		must(t, err)
		if parsed.Period != 1_000_000_000/499 || len(parsed.Sample) == 0 {
			t.Fatalf("the profile is:\n%v", parsed)
		}
		samples = map[string]float64{}
		for _, sample := range parsed.Sample {
			if got := fmt.Sprint(sample.Label["pod"], sample.Label["process"]); got != "["+pod+"] [split]" || !strings.HasPrefix(id, sample.Label["container"][0]) {
				t.Fatalf("a sample has the labels %v", sample.Label)
			}
			for _, location := range sample.Location {
				samples[location.Line[0].Function.Name] += float64(sample.Value[0])
			}
		}
	}
	all := samples["heavy"] + samples["light"]
	if share := samples["heavy"] / all; math.Abs(share-0.75) > 0.05+2/math.Sqrt(all) {
		t.Errorf("heavy has %.2f of %g samples, not three quarters", share, all)
	}
	expect(t, one.get("/debug/pprof/profile?seconds=1&format=folded"), `!.*heavy.*`)
	expect(t, one.get("/flame?format=folded&process=other"), `!.*heavy.*`)
	expect(t, one.get("/flame"), `.*heavy.*`)

	busy := startDaemon(t, two.cgroup.Command(filepath.Join(testenv.Workloads(t), "syscall_loop"), "1000000000000"))
	two.until(func() error {
		if !strings.Contains(two.get("/debug/pprof/profile?seconds=1&format=folded"), "syscall_loop;") {
			return fmt.Errorf("%v has no samples", busy.cmd.Args)
		}
		return nil
	})
	expect(t, output(t, exec.Command(dowse[0], "fold", one.url, two.url)), pod+`;5e27e\w+;split;.*;main;heavy;.* \d+`, `syscall_loop;.*;main;.* \d+`)
	for _, query := range []string{"seconds=0", "seconds=301", "seconds=x", "last=-1s", "seconds=1&last=1s", "format=gif"} {
		if status, body := one.fetch("/debug/pprof/profile?" + query); status != http.StatusBadRequest {
			t.Errorf("%s: %d %s", query, status, body)
		}
	}
}

func behindTLS(t *testing.T, dowse []string) {
	dir, curl := t.TempDir(), testenv.NeedTool(t, "curl")
	certificate := filepath.Join(dir, "cert.pem")
	output(t, exec.Command(testenv.NeedTool(t, "openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=dowse",
		"-addext", "subjectAltName=IP:127.0.0.1", "-keyout", filepath.Join(dir, "key.pem"), "-out", certificate))
	hash, err := bcrypt.GenerateFromPassword([]byte("secret"), bcrypt.MinCost)
	must(t, err)
	config := fmt.Sprintf("tls_server_config: {cert_file: cert.pem, key_file: key.pem}\nbasic_auth_users: {me: %q}\n", hash)
	must(t, os.WriteFile(filepath.Join(dir, "web.yml"), []byte(config), 0o644))
	s := serve(t, dowse, map[string]string{"app.d": countCalls}, "--web-config", filepath.Join(dir, "web.yml"))
	address := strings.TrimPrefix(s.url, "http://")
	for prefix, want := range map[string]string{"http://me:secret@": "400", "https://": "401", "https://me:wrong@": "401", "https://me:secret@": "200"} {
		expect(t, output(t, exec.Command(curl, "-sq", "--noproxy", "*", "--cacert", certificate, "-o", os.DevNull, "-w", "%{http_code}", prefix+address+"/metrics")), want)
	}
}

// The capabilities that deploy/ grants are enough, for a user who is not root.
func fewCapabilities(t *testing.T, dowse []string) {
	if host, err := kernel.NewHost(); err == nil && !host.Has(engine.HasManyUprobes) {
		t.Skip("older kernels need more, as docs/fleet.md says")
	}
	if os.Getenv("DOWSE_GUEST") != "" { // Debian's level of 3 would void CAP_PERFMON, but other tests want it
		const paranoid = "/proc/sys/kernel/perf_event_paranoid"
		level, err := os.ReadFile(paranoid)
		must(t, errors.Join(err, os.WriteFile(paranoid, []byte("2"), 0)))
		t.Cleanup(func() { must(t, os.WriteFile(paranoid, level, 0)) })
	}
	setpriv := testenv.NeedTool(t, "setpriv")
	manifest, err := os.ReadFile("../deploy/kubernetes/daemonset.yaml")
	must(t, err)
	unit, err := os.ReadFile("../deploy/systemd/dowse.service")
	must(t, err)
	example, err := os.ReadFile("../deploy/kubernetes/scripts/programs.d")
	must(t, err)
	granted := strings.Split(regexp.MustCompile(`add: \[(.*)\]`).FindStringSubmatch(string(manifest))[1], ", ")
	expect(t, string(unit), "AmbientCapabilities=CAP_"+strings.Join(granted, " CAP_"), "CapabilityBoundingSet=CAP_"+strings.Join(granted, " CAP_"))
	set := "-all,+" + strings.ToLower(strings.Join(granted, ",+"))
	command := []string{setpriv, "--reuid=65533", "--regid=65533", "--clear-groups", "--no-new-privs", "--bounding-set=" + set, "--inh-caps=" + set, "--ambient-caps=" + set, dowse[0]}

	program := filepath.Join(t.TempDir(), "syscall_loop")
	output(t, exec.Command("cp", filepath.Join(testenv.Workloads(t), "syscall_loop"), program))
	s := serve(t, command, map[string]string{"programs.d": string(example), "app.d": countCalls},
		"--profile", "-F", "499", "--tool", "runqlat", "--tool", "funccount "+program+":loop")
	s.work(program, "1000", "3")
	expect(t, s.get("/metrics"), `dowse_app_calls_total 3000`, `dowse_funccount_total\{function="loop",module="syscall_loop"\} 3`,
		`dowse_programs_started_total\{pod_uid="",program="syscall_loop"\} 1`, `!dowse_serve_script_running.* 0`)

	// A program that was replaced while it ran is named too, as are the kernel's functions.
	replaced := filepath.Join(t.TempDir(), "replaced")
	output(t, exec.Command("cp", program, replaced))
	busy := startDaemon(t, exec.Command(replaced, "1000000000000"))
	must(t, errors.Join(os.Remove(replaced), s.cgroup.Add(busy.cmd.Process.Pid)))
	s.until(func() error {
		if stacks := s.get("/flame?format=folded&process=replaced"); !regexp.MustCompile(`;main;loop;.*syscall\w*_\[k\]`).MatchString(stacks) {
			return fmt.Errorf("no stack is named in:\n%s", stacks)
		}
		return nil
	})
	expect(t, s.said(), `!.*level=(WARN|ERROR).*`)
}

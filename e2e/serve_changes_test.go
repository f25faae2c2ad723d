package e2e

import (
	"errors"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dowse/dowse/internal/testenv"
)

func editedByHand(t *testing.T, dowse []string) {
	const named = "#pragma D metric @calls name=calls\n" + countCalls
	s := serve(t, dowse, map[string]string{"m.d": named, "--profile.d": countCalls})
	expect(t, s.get("/"), `--profile.d +not started.*kept for the profiler.*`)
	in := func(name string) string { return filepath.Join(s.folder, name) }
	write := func(path, text string) { must(t, os.WriteFile(path, []byte(text), 0o644)) }
	comesTo := func(total string) {
		t.Helper()
		s.work("syscall_loop", "100")
		expect(t, s.get("/metrics"), "calls_total "+total)
	}
	comesTo("100")

	must(t, os.Rename(in("m.d"), in("m.d~")))
	time.Sleep(300 * time.Millisecond) // a slow editor
	write(in("m.d"), named+"BEGIN { @saved = count(); }")
	s.await(`(?s)script=m metrics=2.*reloaded`)
	comesTo("200")

	must(t, os.Rename(in("m.d"), in("z.d")))
	s.await(`(?s)script=z metrics=2.*reloaded`)
	comesTo("300")

	// The metric moves to a script that is loaded before the one that gives it up.
	elsewhere := filepath.Join(t.TempDir(), "kept.txt")
	write(elsewhere, named)
	write(in("z.d"), "BEGIN { @other = count(); }")
	must(t, os.Symlink(elsewhere, in("a.d")))
	s.await(`(?s)script=a metrics=1.*reloaded`)
	comesTo("400")

	write(elsewhere, named+"BEGIN { @linked = count(); }")
	s.await(`(?s)script=a metrics=2.*reloaded`)
	comesTo("500")
}

func rareScrapes(t *testing.T, dowse []string) {
	s := serve(t, dowse, map[string]string{"r.d": `syscall::getppid:entry /execname == "syscall_loop"/ { @first[1] = count(); }`},
		"--series-ttl", "1s")
	s.work("syscall_loop", "3")
	expect(t, s.get("/metrics"), `dowse_r_first_total\{key0="1"\} 3`)
	s.work("syscall_loop", "4")
	time.Sleep(1100 * time.Millisecond)
	expect(t, s.get("/metrics"), `dowse_r_first_total\{key0="1"\} 7`)
}

func namedUnits(t *testing.T, dowse []string) {
	s := serve(t, dowse, map[string]string{"u.d": `
#pragma D metric @wait_us name=wait_seconds
#pragma D metric @took name=took_ms unit=ms
#pragma D metric @size unit=KiB
#pragma D metric @raw_ms name=raw_ms unit=none
BEGIN { @wait_us = sum(1500000); @took = max(250); @size = sum(2); @raw_ms = max(9); }`})
	expect(t, s.get("/metrics"), `wait_seconds_total 1.5`, `took_seconds 0.25`, `dowse_u_size_bytes_total 2048`, `raw_ms 9`)
}

func profileRequests(t *testing.T, dowse []string) {
	s := serve(t, dowse, nil, "--profile", "-F", "499")
	program := filepath.Join(t.TempDir(), "a_name_that_the_kernel_cuts")
	output(t, exec.Command("cp", filepath.Join(testenv.Workloads(t), "split"), program))
	s.until(func() error { // however little of a CPU it gets
		if s.work(program, "0.3"); !strings.Contains(s.get("/flame?format=folded"), "heavy") {
			return errors.New("it has no samples")
		}
		return nil
	})
	folded := filepath.Join(t.TempDir(), "out.folded")
	output(t, exec.Command(dowse[0], "flame", s.url+"/flame?process="+filepath.Base(program), "-o", folded))
	stacks, err := os.ReadFile(folded)
	must(t, err)
	expect(t, string(stacks), `a_name_that_the;.* \d+`)
	for query, complaint := range map[string]string{"program=a": `no parameter "program"`, "process=a&process=b": "given twice", "last=1m;process=a": "join parameters"} {
		if status, body := s.fetch("/flame?" + query); status != http.StatusBadRequest || !strings.Contains(body, complaint) {
			t.Errorf("%s: %d %.100s", query, status, body)
		}
	}
	out, err := exec.Command(dowse[0], "flame", s.url+"/metrics", "-o", folded).CombinedOutput()
	if expect(t, string(out), `.*these are metrics, not a profile.*`); err == nil {
		t.Error("metrics were drawn as a profile")
	}
}

func TestServeRefusesFlagsThatItWouldIgnore(t *testing.T) {
	dowse := filepath.Join(installBinary(t), "dowse")
	for flags, complaint := range map[string]string{
		"--scripts a --scripts b":            `takes only one, and already has "a"`,
		"--tool syscount -F 99":              "--frequency does nothing without --profile",
		"--tool syscount --otlp-interval 1s": "--otlp-interval does nothing without --otlp",
		"--tool syscount --tool syscount":    "--tool syscount is given twice",
	} {
		out, err := exec.Command(dowse, strings.Fields("serve --check "+flags)...).CombinedOutput()
		if err == nil || !strings.Contains(string(out), complaint) {
			t.Errorf("%s: %v: %s", flags, err, out)
		}
	}
}

// Key 2 rises while key 1 has the only series, and falls once that has expired.
func overflowedBalance(t *testing.T, dowse []string) {
	s := serve(t, dowse, map[string]string{"o.d": `
syscall::getppid:entry /execname == "syscall_loop"/ { n++; @held[n % 2 ? 1 : 2] = sum(n > 2 ? -1 : 1); }`}, "--series-ttl", "1s", "--max-series", "1")
	step := func(want ...string) {
		t.Helper()
		s.work("syscall_loop", "1")
		expect(t, s.get("/metrics"), want...)
	}
	step(`dowse_o_held\{key0="1"\} 1`)
	step(`dowse_o_held\{key0="__overflow__"\} 1`)
	step(`dowse_o_held\{key0="1"\} 0`)
	time.Sleep(1100 * time.Millisecond)
	step(`dowse_o_held\{key0="__overflow__"\} 0`, `!dowse_o_held\{key0="[12]"\}.*`)
}

// Each sum passes 64 bits many times over between two harvests.
func largeSums(t *testing.T, dowse []string) {
	s := serve(t, dowse, map[string]string{"l.d": `
syscall::getppid:entry /execname == "syscall_loop"/ {
	this->e18 = 1000000000000000000; n++;
	@up = sum(this->e18); @down[execname] = sum(-1000000000000000000); @mean = avg(this->e18); @spread = stddev(n % 2 ? this->e18 : 3 * this->e18);
	@back = sum(n <= 500 ? this->e18 + 1 : -1000000000000000000); @q = quantize(this->e18);
	@weighted = quantize(4000000000, 5000000000); @against = quantize(-6000000000, 5000000000);
}`})
	s.work("syscall_loop", "1000")
	metrics := s.get("/metrics")
	for name, want := range map[string]float64{
		"up_total": 1e21, `down\{.*\}`: -1e21, "mean": 1e18, "spread": 1e18, "back": 500, "q_sum": 1e21, "weighted_sum": 2e22, "against_sum": -3e22,
	} {
		if got := numberIn(t, `dowse_l_`+name+` (-?\d\S*)`, metrics); math.Abs(got/want-1) > 1e-12 {
			t.Errorf("%s is %g, not %g", name, got, want)
		}
	}
	expect(t, s.said(), `!.*has fallen.*`)
}

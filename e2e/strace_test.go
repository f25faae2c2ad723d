package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/dowse/dowse/internal/testenv"
)

// TestSyscallsAgreeWithStrace runs each command under both, in a fresh folder of the same name.
func TestSyscallsAgreeWithStrace(t *testing.T) {
	testenv.NeedBPF(t)
	strace, dowse := testenv.NeedTool(t, "strace"), filepath.Join(installBinary(t), "dowse")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }))
	defer server.Close()
	decoded, err := filepath.Abs("testdata/decoded.py")
	must(t, err)

	for _, c := range []struct {
		command []string
		setup   string
		filter  string // leaves out the calls whose number depends on timing
		reduce  func([]string) []string
		least   int
	}{
		{command: []string{"ls", "-l"}, setup: "touch a; mkdir b; ln -s a c", reduce: outlines, least: 50},
		{command: []string{"git", "status"}, setup: "git init -q .; touch -d 2020-01-01 a b; git add a", reduce: outlines, least: 100},
		{command: []string{"sh", "-c", "cat a | sort | tr a-z A-Z >b"}, setup: "echo line >a", filter: "!wait4,rt_sigreturn", reduce: outlines, least: 100},
		{command: []string{"curl", "-sq", "--noproxy", "*", server.URL}, filter: "%file,socket,connect,sendto,setsockopt", reduce: outlines, least: 20},
		{command: []string{"python3", decoded}, filter: "!brk,munmap", reduce: betweenMarks, least: 60},
	} {
		t.Run(c.command[0], func(t *testing.T) {
			testenv.NeedTool(t, c.command[0])
			base := t.TempDir()
			run := func(tracer ...string) []byte {
				dir, log := filepath.Join(base, "work"), filepath.Join(base, "log")
				must(t, os.RemoveAll(dir))
				must(t, os.Mkdir(dir, 0o755))
				if c.filter != "" {
					tracer = append(tracer, "-e", "trace="+c.filter)
				}
				for _, argv := range [][]string{{"sh", "-c", c.setup}, slices.Concat(tracer, []string{"-f", "-o", log, "--"}, c.command)} {
					cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
					cmd.Dir = dir
					if out, err := cmd.CombinedOutput(); err != nil || strings.Contains(string(out), "dowse:") {
						t.Fatalf("%v: %v\n%s", argv, err, out)
					}
				}
				text, err := os.ReadFile(log)
				must(t, err)
				lines := c.reduce(wholeCalls(string(text)))
				if len(lines) < c.least {
					t.Fatalf("%s shows only %d calls:\n%s", tracer[0], len(lines), text)
				}
				return []byte(strings.Join(lines, "\n") + "\n")
			}
			if differences := diff.Diff("strace", run(strace), "dowse", run(dowse, "syscalls")); differences != nil {
				t.Errorf("%s", differences)
			}
		})
	}
}

var (
	numberedLine = regexp.MustCompile(`(?m)^(\d+) +(?:<\.\.\. \w+ resumed>|(\w))(.*)$`)
	address      = regexp.MustCompile(`0x[0-9a-f]{6,}( /\* \d+ vars \*/)?`)
	padding      = regexp.MustCompile(`\) +=`)
	callParts    = regexp.MustCompile(`^(\w+)\((.*)\) = (\S+(?: E\w+)?)`)
	quotedText   = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	takesPath    = regexp.MustCompile(`open|stat|access|exec|link|xattr|dir|rename|connect`)
	givesID      = regexp.MustCompile(`^(getp?pid|gettid|getpgrp|set_tid_address|clone3?|v?fork)$`)
)

// wholeCalls joins the halves of calls, and leaves out threads' IDs, padding and addresses.
func wholeCalls(log string) (calls []string) {
	begun := map[string]string{}
	for _, parts := range numberedLine.FindAllStringSubmatch(log, -1) {
		thread, text := parts[1], begun[parts[1]]+parts[2]+parts[3]
		delete(begun, thread)
		if first, unfinished := strings.CutSuffix(text, " <unfinished ...>"); unfinished {
			begun[thread] = first
		} else {
			calls = append(calls, padding.ReplaceAllString(address.ReplaceAllString(text, "ADDRESS"), ") ="))
		}
	}
	return calls
}

// outlines keeps each call's name, paths and result. It sorts them, since processes interleave.
func outlines(calls []string) []string {
	for i, call := range calls {
		parts := callParts.FindStringSubmatch(call)
		if parts == nil {
			continue
		}
		calls[i] = parts[1]
		if takesPath.MatchString(parts[1]) {
			calls[i] += fmt.Sprint(quotedText.FindAllString(parts[2], -1))
		}
		if !givesID.MatchString(parts[1]) {
			calls[i] += " = " + parts[3]
		}
	}
	slices.Sort(calls)
	return calls
}

func betweenMarks(calls []string) []string {
	mark := func(name string) int {
		return max(slices.IndexFunc(calls, func(call string) bool { return strings.HasPrefix(call, `access("`+name) }), 0)
	}
	// dowse leaves out the room that recvmsg had for an address. Reading some clocks takes a system call.
	varying := regexp.MustCompile(`htons\(\d{5}\)|110 => |^clock_gettime\(CLOCK_MONOTONIC, \{tv_sec=\d+, tv_nsec=\d+\}`)
	for i := range calls {
		calls[i] = varying.ReplaceAllString(calls[i], "")
	}
	first := mark("first mark")
	return calls[first:max(first, mark("last mark"))]
}

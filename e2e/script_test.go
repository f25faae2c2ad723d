package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/dowse/dowse/internal/testenv"
)

const scriptDir = "testdata/script"

var commands = map[string]func(*testscript.TestScript, []string){
	"need":    need,
	"status":  status,
	"capture": capture,
	"number":  number,
	"total":   total,
	"count":   count,
	"lines":   lines,
	"within":  within,
	"start":   start,
	"await":   await,
	"signal":  signal,
	"finish":  finish,

	"postgres": postgres,
}

func TestScripts(t *testing.T) {
	bin := installBinary(t)
	workloadName := workloadPattern(t)
	params := testscript.Params{
		Files:              scriptsToRun(t),
		RequireUniqueNames: true,
		Condition:          condition,
		Cmds:               map[string]func(*testscript.TestScript, bool, []string){},
		Setup: func(env *testscript.Env) error {
			name := strings.TrimPrefix(filepath.Base(env.WorkDir), "script-")
			script, err := os.ReadFile(filepath.Join(scriptDir, name+".txtar"))
			if err != nil {
				return err
			}
			if workloadName.Match(script) {
				env.Setenv("WORKLOADS", testenv.Workloads(env.T()))
				prependPath(env, env.Getenv("WORKLOADS"))
			}
			prependPath(env, bin)
			if cache, err := os.UserCacheDir(); err == nil { // where .ci/run installs it
				env.Setenv("NEWER_PYTHON", filepath.Join(cache, "dowse", "python-3.13", "bin", "python3.13"))
			}
			env.Values[testKey{}] = env.T()
			env.Values[jobsKey{}] = jobs{}
			return nil
		},
	}
	params.Deadline, _ = t.Deadline()
	for name, run := range commands {
		params.Cmds[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			if negated {
				ts.Fatalf("unsupported: ! %s", name)
			}
			run(ts, args)
		}
	}
	testscript.Run(t, params)
}

// scriptsToRun leaves out those that trace or change the whole machine, unless it is a throw-away one.
func scriptsToRun(t *testing.T) []string {
	files, err := filepath.Glob(filepath.Join(scriptDir, "*.txtar"))
	must(t, err)
	return slices.DeleteFunc(files, func(file string) bool {
		script, err := os.ReadFile(file)
		must(t, err)
		if regexp.MustCompile(`(?m)^need .*\bguest\b`).Match(script) {
			return os.Getenv("DOWSE_GUEST") == ""
		}
		return os.Getenv("DOWSE_GUEST") == "only"
	})
}

func prependPath(env *testscript.Env, dir string) {
	env.Setenv("PATH", dir+string(os.PathListSeparator)+env.Getenv("PATH"))
}

// workloadPattern matches a script that uses a workload.
func workloadPattern(t *testing.T) *regexp.Regexp {
	sources, err := filepath.Glob("../testdata/workloads/*.*")
	must(t, err)
	names := []string{"WORKLOADS"}
	for _, source := range sources {
		names = append(names, strings.TrimSuffix(filepath.Base(source), filepath.Ext(source)))
	}
	return regexp.MustCompile(`\b(` + strings.Join(names, "|") + `)`)
}

// installBinary returns a folder that holds dowse and dtrace.
func installBinary(t *testing.T) string {
	// Not t.TempDir, which would be closed to a script that gives up root.
	dir, err := os.MkdirTemp("", "dowse-e2e-")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	must(t, os.Chmod(dir, 0o755))
	binary := filepath.Join(dir, "dowse")
	if prebuilt := os.Getenv("DOWSE_BINARY"); prebuilt != "" {
		content, err := os.ReadFile(prebuilt)
		must(t, err)
		must(t, os.WriteFile(binary, content, 0o755))
	} else {
		dependOnSources(t)
		build := exec.Command("go", "build", "-o", binary, "../cmd/dowse")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("go build: %v\n%s", err, output)
		}
	}
	must(t, os.Symlink("dowse", filepath.Join(dir, "dtrace")))
	return dir
}

// dependOnSources keeps go test from replaying a result after the binary has changed:
// its cache sees the files that a test looks at, but not those that a subprocess reads.
func dependOnSources(t *testing.T) {
	for _, tree := range []string{"../cmd", "../internal", "../go.mod"} {
		must(t, filepath.Walk(tree, func(_ string, _ fs.FileInfo, err error) error { return err }))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type testKey struct{}

func need(ts *testscript.TestScript, args []string) {
	t := ts.Value(testKey{}).(testenv.T)
	for _, what := range args {
		switch what {
		case "root", "guest":
			testenv.NeedRoot(t)
		case "speed":
			testenv.NeedSpeed(t)
		case "bpf":
			testenv.NeedBPF(t)
		default:
			if _, found := lookPath(ts, what); !found {
				testenv.Missing(t, "needs %s on PATH", what)
			}
		}
	}
}

// lookPath searches the script's PATH, which is not the test binary's.
func lookPath(ts *testscript.TestScript, program string) (string, bool) {
	if filepath.Base(program) != program {
		path, err := exec.LookPath(ts.MkAbs(program))
		return path, err == nil
	}
	for _, dir := range filepath.SplitList(ts.Getenv("PATH")) {
		if path, err := exec.LookPath(filepath.Join(ts.MkAbs(dir), program)); err == nil {
			return path, true
		}
	}
	return "", false
}

func usage(ts *testscript.TestScript, ok bool, form string) {
	if !ok {
		ts.Fatalf("usage: %s", form)
	}
}

// condition knows [paranoid]: that users may not open perf events at all.
func condition(name string) (bool, error) {
	if name != "paranoid" {
		return false, fmt.Errorf("there is no condition %s", name)
	}
	text, err := os.ReadFile("/proc/sys/kernel/perf_event_paranoid")
	level, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return level > 2, err
}

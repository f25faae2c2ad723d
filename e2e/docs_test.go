package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dowse/dowse/internal/testenv"
)

// example is a command from a page of the manual, with the output that the page shows for it.
type example struct {
	line    int
	command string
	shown   []string
	varies  bool
}

// TestDocs runs the examples in the README and docs/*.md. CONTRIBUTING.md says how they are written.
func TestDocs(t *testing.T) {
	pages, err := filepath.Glob("../docs/*.md")
	must(t, err)
	testenv.NeedBPF(t)
	path := strings.Join([]string{installBinary(t), testenv.Workloads(t), os.Getenv("PATH")}, string(os.PathListSeparator))
	for _, page := range append(pages, "../README.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			text, err := os.ReadFile(page)
			must(t, err)
			dir := t.TempDir()
			examples, files := readPage(string(text))
			for name, content := range files {
				must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o755))
			}
			for _, e := range examples {
				got, err := e.run(t.Context(), dir, path)
				if !e.matches(got) || e.varies && err != nil {
					t.Errorf("%s:%d: $ %s\nthe page shows:\n%s\nbut it printed (error: %v):\n%s",
						page, e.line, e.command, strings.Join(e.shown, "\n"), err, got)
				}
			}
		})
	}
}

// readPage returns the commands of console fences, and the files of fences such as ```d count.d.
func readPage(text string) (examples []*example, files map[string]string) {
	files = map[string]string{}
	var fence []string // the words after the opening ```
	var inside bool
	var current *example
	for i, line := range strings.Split(text, "\n") {
		switch {
		case strings.HasPrefix(line, "```"):
			fence, inside, current = strings.Fields(line[3:]), !inside, nil
		case !inside || len(fence) == 0:
		case fence[0] != "console":
			if len(fence) == 2 {
				files[fence[1]] += line + "\n"
			}
		case current != nil && current.shown == nil && unfinished(current.command):
			current.command += "\n" + line
		case strings.HasPrefix(line, "$ "):
			current = &example{line: i + 1, command: line[2:], varies: slices.Contains(fence, "varies")}
			examples = append(examples, current)
		case current != nil:
			current.shown = append(current.shown, line)
		}
	}
	return examples, files
}

// unfinished reports whether the shell would prompt for another line.
func unfinished(command string) bool {
	return strings.HasSuffix(command, `\`) || exec.Command("sh", "-n", "-c", command).Run() != nil
}

func (e *example) run(ctx context.Context, dir, path string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute) // emulated guests are slow
	defer cancel()
	shell := exec.CommandContext(ctx, "sh", "-c", e.command)
	shell.Dir, shell.WaitDelay = dir, 5*time.Second
	shell.Env = append(os.Environ(), "PATH="+path, "TZ=UTC", "LC_ALL=C")
	output, err := shell.CombinedOutput()
	return string(output), err
}

var (
	varyingNumber = regexp.MustCompile(`0x[0-9a-f]+|-?\d+(\.\d+)?`)
	histogramBar  = regexp.MustCompile(`[@▁-▏]+`)
)

// histogramRow is what is left of a bucket in an example that varies.
const histogramRow = "N | N"

// matches ignores blank lines and spaces at the ends of lines, which editors do not keep.
func (e *example) matches(output string) bool {
	var pattern strings.Builder
	for _, line := range e.comparable(e.shown) {
		if e.varies && line == "..." {
			pattern.WriteString(`(.*\n)*`)
		} else {
			pattern.WriteString(regexp.QuoteMeta(line + "\n"))
		}
	}
	got := strings.Join(append(e.comparable(strings.Split(output, "\n")), ""), "\n")
	return regexp.MustCompile(`^` + pattern.String() + `$`).MatchString(got)
}

func (e *example) comparable(lines []string) (kept []string) {
	for _, line := range lines {
		if e.varies {
			line = histogramBar.ReplaceAllString(varyingNumber.ReplaceAllString(line, "N"), "")
			line = strings.Join(strings.Fields(line), " ")
		}
		furtherBucket := line == histogramRow && len(kept) > 0 && kept[len(kept)-1] == histogramRow
		if line = strings.TrimRight(line, " \t"); line != "" && !furtherBucket {
			kept = append(kept, line)
		}
	}
	return kept
}

func TestExamplesAreReadAndCompared(t *testing.T) {
	examples, files := readPage("```d a.d\nBEGIN {}\n```\n```sh\n$ no\n```\n" +
		"```console\n$ echo 'a\n$ b'\n  x 1\n```\n```console varies\n$ two\nx 1 |@@ 0x1f\n...\nend\n$ three\n1 |@ 1\n2 | 0\n```\n")
	if len(examples) != 3 || examples[0].command != "echo 'a\n$ b'" || files["a.d"] != "BEGIN {}\n" {
		t.Fatalf("read %+v and %q", examples, files)
	}
	for _, c := range []struct {
		example int
		output  string
		want    bool
	}{
		{0, "\n  x 1  \n\n", true},
		{0, "  x 2\n", false},
		{0, "x 1\n", false},
		{0, "  x 1\nmore\n", false},
		{1, "x   250 |  0xa\nskipped\nskipped\nend\n", true},
		{1, "x 1 |@ 2\nend\n", true},
		{1, "y 1 |@ 2\nend\n", false},
		{1, "x 1 |@ 2\n", false},
		{2, "4 | 0\n8 |@@ 2\n16 | 0\n", true},
		{2, "", false},
	} {
		if got := examples[c.example].matches(c.output); got != c.want {
			t.Errorf("%q matches %q: %v", c.output, examples[c.example].shown, got)
		}
	}
}

package main

import (
	"bytes"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dowse/dowse/internal/cli"
	"github.com/dowse/dowse/internal/option"
	"github.com/dowse/dowse/internal/testenv"
)

func mandoc(t *testing.T, source string, flags ...string) string {
	cmd := exec.Command(testenv.NeedTool(t, "mandoc"), flags...)
	cmd.Stdin = strings.NewReader(source)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("mandoc: %v\n%s", err, output)
	}
	return oneLine(regexp.MustCompile(".\b").ReplaceAllString(string(output), "")) // bold is a letter struck twice
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestPageIsSoundAndSaysAllThatHelpDoes(t *testing.T) {
	var source bytes.Buffer
	if err := write(&source, "v1.2.3-rc.1", "2026-01-31"); err != nil {
		t.Fatal(err)
	}
	mandoc(t, source.String(), "-Tlint", "-Wwarning")
	shown := mandoc(t, source.String(), "-Tascii", "-Owidth=1000")
	expect := func(text string) {
		if !strings.Contains(shown, oneLine(text)) {
			t.Errorf("the page lacks %q", text)
		}
	}
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		expect(cmd.Long)
		expect(cmd.Example)
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if _, help := pflag.UnquoteUsage(f); !f.Hidden {
				expect("--" + f.Name + " ")
				expect(help)
			}
		})
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(cli.Commands())
	for _, o := range option.All() {
		expect(strings.TrimSuffix(o.Name+"="+o.Value, "=") + " " + o.Help)
	}
	expect("dowse v1.2.3-rc.1")
}

func TestTextStaysText(t *testing.T) {
	const text = ".so /etc/passwd\n'br \\fB \"a\" `b` ~^ --c"
	if got := mandoc(t, ".TH A 1\n.SH B\n"+roff(text)+"\n", "-Tascii"); !strings.Contains(got, oneLine(text)) {
		t.Errorf("%q is shown as %q", text, got)
	}
}

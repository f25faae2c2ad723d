// Manual prints the page dowse(1), from the tables of flags, commands, tools and options that dowse runs by.
//
//	go run ./deploy/manual -version v1.2.3 -date 2026-01-31
package main

import (
	_ "embed"
	"flag"
	"io"
	"log"
	"os"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dowse/dowse/internal/cli"
	"github.com/dowse/dowse/internal/option"
)

//go:embed dowse.1.tmpl
var page string

func main() {
	version := flag.String("version", "(devel)", "the `version` that the page describes")
	date := flag.String("date", time.Now().Format(time.DateOnly), "its `date`")
	flag.Parse()
	if err := write(os.Stdout, *version, *date); err != nil {
		log.Fatal(err)
	}
}

func write(w io.Writer, version, date string) error {
	parsed, err := template.New("dowse.1").Funcs(template.FuncMap{"roff": roff, "paragraphs": paragraphs, "flags": flagsOf, "ownFlags": ownFlagsOf}).Parse(page)
	if err != nil {
		return err
	}
	root := cli.Commands()
	run, _, err := root.Find([]string{"run"})
	if err != nil {
		return err
	}
	return parsed.Execute(w, map[string]any{"Version": version, "Date": date, "Root": root, "Run": run, "Options": option.All()})
}

// shownFlag is a flag as --help shows it.
type shownFlag struct{ Letter, Name, Value, Help, Default string }

func flagsOf(cmd *cobra.Command) (shown []shownFlag) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		value, help := pflag.UnquoteUsage(f)
		entry := shownFlag{Letter: f.Shorthand, Name: f.Name, Help: help}
		if f.NoOptDefVal == "" {
			entry.Value = value
		}
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) {
			entry.Default = f.DefValue
		}
		if !f.Hidden {
			shown = append(shown, entry)
		}
	})
	return shown
}

// ownFlagsOf parts a tool's flags into those that all tools have, and the rest.
func ownFlagsOf(tool *cobra.Command, own bool) []shownFlag {
	return slices.DeleteFunc(flagsOf(tool), func(f shownFlag) bool {
		lacks := func(other *cobra.Command) bool { return !slices.Contains(flagsOf(other), f) }
		return slices.ContainsFunc(tool.Parent().Commands(), lacks) != own
	})
}

// roff keeps text from being read as requests, and its hyphens and quotes as they must be typed.
func roff(text string) string {
	text = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, `"`, `\(dq`, "~", `\(ti`, "^", `\(ha`).Replace(text)
	return regexp.MustCompile(`(?m)^\.`).ReplaceAllString(text, `\&.`)
}

// paragraphs breaks lines at blank ones, and before a label such as "Cost:".
func paragraphs(text string) string {
	text = regexp.MustCompile(`(.)\n([A-Z][a-z]+: )`).ReplaceAllString(roff(strings.TrimSpace(text)), "$1\n.br\n$2")
	return strings.ReplaceAll(text, "\n\n", "\n.PP\n")
}

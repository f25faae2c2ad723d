package main

import (
	"fmt"
	"strings"
)

// Each script is loaded twice: for a system call of dowse itself, and for BEGIN, which gives the answer.
var (
	clausesRow = loadRow("clauses", "200 clauses", "19900", func(probes string) string {
		var script strings.Builder
		for i := range 200 {
			fmt.Fprintf(&script, "%s { this->total += %d; @[execname, %d] = count(); }\n", probes, i, i)
		}
		return script.String() + `BEGIN { printf("answer %d\n", this->total); trunc(@); exit(0); }`
	})
	stringsRow = loadRow("strings", "a clause of 50 string operations", "a/9", func(probes string) string {
		script := probes + ` { this->s = "a/b";`
		for i := range 10 {
			script += fmt.Sprintf(`this->s = strjoin(tolower(dirname(toupper(this->s))), substr("./%d", 1));`, i)
		}
		return script + `} BEGIN { printf("answer %s\n", this->s); exit(0); }`
	})
)

func loadRow(name, what, answer string, script func(probes string) string) row {
	return row{
		name:   name,
		traces: true,
		rounds: 9,
		figures: []figure{{title: "wall time to compile, load and run " + what, unit: "ms", targets: []target{{
			text: "under a second",
			met:  func(dowse, _ summary) bool { return dowse.median < 1000 },
		}}}},
		entries: []entry{{"dowse", func(b *bench) ([]float64, error) {
			out, err := b.run("dowse", "-qn", script("BEGIN, syscall::getppid:entry /pid == $pid/"))
			if err == nil && !strings.Contains(out.stdout, "answer "+answer+"\n") {
				err = fmt.Errorf("wrong answer: %.100q, not %s", out.stdout, answer)
			}
			return []float64{out.wall.Seconds() * 1000}, err
		}}},
	}
}

package serve

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/dowse/dowse/internal/serve/metrics"
)

// Check compiles every script without running any, and lists the metrics that they would give.
func Check(config Config, out io.Writer) error {
	s := newServer(config)
	sources, failures := s.sources()
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SCRIPT\tMETRIC\tTYPE\tSERIES PER KEY\tLABELS")
	for _, source := range sources {
		script := s.scriptNamed(source.Name)
		checked, definitions, err := s.prepare(script, source, &run{})
		if err == nil {
			_, err = checked.Compile()
			err = errors.Join(checked.Runnable(), err, checked.Close())
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("script %s: %w", source.Name, err))
			continue
		}
		for _, d := range definitions {
			script.metrics = append(script.metrics, metrics.New(d, s.Limits, nil))
			fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\n", source.Name, d.Name(), d.Type, d.Series(), strings.Join(d.Labels, ","))
		}
	}
	return errors.Join(table.Flush(), failures)
}

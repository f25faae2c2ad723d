package diff

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"text/tabwriter"

	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/profile"
	"github.com/dowse/dowse/internal/profile/flame"
)

// WriteTable prints the significant rows, or all rows, between what was compared and the notes.
func (r *Report) WriteTable(w io.Writer, all bool) error {
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, r.basis())
	if !r.Normalized {
		fmt.Fprintf(out, "Whole run: %s.\n", r.wholeRun())
	}
	rows := r.Changed()
	if all {
		rows = r.Rows
	}
	if len(rows) > 0 {
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
		fmt.Fprint(table, "\nCHANGE\t%\t95% INTERVAL\tSELF BEFORE\tAFTER\tTOTAL BEFORE\tAFTER\t  FUNCTION\n")
		for _, row := range rows {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t  %s%s\n", r.signed(row.Change), row.percentage(), r.interval(row),
				r.brief(row.Before.Self), r.brief(row.After.Self), r.brief(row.Before.Total), r.brief(row.After.Total),
				printable.Text(row.Function), row.remark())
		}
		table.Flush()
	}
	fmt.Fprintf(out, "\n%s\n", r.verdict())
	for _, note := range r.Notes {
		fmt.Fprintln(out, note)
	}
	return out.Flush()
}

// WriteJSON prints the report with every row.
func (r *Report) WriteJSON(w io.Writer) error {
	type side struct {
		Runs  int     `json:"runs"`
		Total float64 `json:"total"`
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		Unit        string   `json:"unit"`
		Normalized  bool     `json:"normalized"`
		Before      side     `json:"before"`
		After       side     `json:"after"`
		Drift       float64  `json:"drift"`
		Significant int      `json:"significant"`
		Notes       []string `json:"notes"`
		Functions   []Row    `json:"functions"`
	}{
		r.Unit.String(), r.Normalized, side{r.Runs[0], r.Before}, side{r.Runs[1], r.After},
		r.Drift, len(r.Changed()), append([]string{}, r.Notes...), r.Rows,
	})
}

// Graph returns what draws the comparison: a profile that holds both sides, each stack as wide
// as on its larger side, and the value for flame.Options.Comparison.
func (r *Report) Graph() (*profile.Profile, *flame.Comparison) {
	p := r.runs.merged
	p.Unit = r.Unit
	c := &flame.Comparison{
		Summary: r.wholeRun(), Notes: append([]string{r.basis(), r.verdict()}, r.Notes...),
		Changes: make([]flame.Change, len(p.Frames)),
	}
	if r.Normalized {
		c.Summary = "shares of each run"
	}
	for side := range c.Sides {
		c.Sides[side] = make([]float64, len(p.Stacks))
	}
	for i, run := range r.runs.all {
		side, size := r.runs.sideOf(i)
		for _, stack := range run.stacks {
			c.Sides[side][stack.at] += stack.value / size
		}
	}
	for at := range p.Stacks {
		p.Stacks[at].Value = max(c.Sides[0][at], c.Sides[1][at])
	}
	for _, row := range r.Changed() {
		strength := 1.0
		if row.base() > 0 {
			strength = min(math.Abs(row.Change)/row.base(), 1)
		}
		c.Changes[row.id] = flame.Change{
			Amount: row.Change, Strength: strength,
			Text: fmt.Sprintf("%s (%s)%s", r.signed(row.Change), r.interval(row), row.remark()),
		}
	}
	return p, c
}

func (r *Report) basis() string {
	runs := fmt.Sprintf("%d before, %d after", r.Runs[0], r.Runs[1])
	if r.Normalized {
		return fmt.Sprintf("Comparing shares of each run (%s): when one function grows, the others shrink.", runs)
	}
	what := printable.Text(r.Unit.String())
	if r.Unit == profile.Nanoseconds {
		what = "time"
	}
	return fmt.Sprintf("Comparing absolute %s (%s), for runs that did the same work; --normalize compares shares.", what, runs)
}

func (r *Report) wholeRun() string {
	return fmt.Sprintf("%s before, %s after (%+.1f%%)", r.brief(r.Before), r.brief(r.After), 100*(r.After/r.Before-1))
}

func (r *Report) verdict() string {
	changed := len(r.Changed())
	if changed == 0 {
		return "No significant change in any function."
	}
	return fmt.Sprintf("%d of %d functions changed by more than noise; --all lists the rest.", changed, len(r.Rows))
}

func (r *Report) brief(value float64) string {
	if r.Normalized {
		return fmt.Sprintf("%.2f%%", value)
	}
	return r.Unit.Brief(value)
}

func (r *Report) signed(value float64) string {
	if value > 0 {
		return "+" + r.brief(value)
	}
	return r.brief(value)
}

func (r *Report) interval(row Row) string { return r.signed(row.Low) + " to " + r.signed(row.High) }

func (row Row) percentage() string {
	if row.base() == 0 {
		return "-"
	}
	return fmt.Sprintf("%+.1f%%", 100*row.Change/row.base())
}

func (row Row) remark() string {
	var remark string
	if row.New {
		remark = " (new)"
	} else if row.Vanished {
		remark = " (vanished)"
	}
	if row.InCallees {
		remark += " (in its callees)"
	}
	if !row.Significant {
		remark += " (within noise)"
	}
	return remark
}

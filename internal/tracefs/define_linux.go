package tracefs

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// remover is a watcher that takes away the events that it is told of. An event is busy until the
// kernel has closed the last descriptor on it.
const remover = `while read -r one; do all="$all $one"; done
for one in $all; do
	tries=0
	while [ -d "events/${one#*:}" ] && [ $((tries += 1)) -lt 3000 ]; do echo "-:${one#*:}" >>"${one%%:*}" || sleep 0.1; done
done`

// Probes are kprobe and uprobe events of dowse's own. They belong to the whole machine, so a
// watcher removes them. The zero value has none.
type Probes struct {
	group   string
	count   int
	watcher *watcher
}

// The files that define events.
const (
	Kprobes = "kprobe_events"
	Uprobes = "uprobe_events"
)

// CheckProbes says why such events cannot be defined, if they cannot.
func CheckProbes(file string) error {
	top, err := root()
	if err != nil {
		return err
	}
	if _, err := top.Stat(file); err != nil {
		kind := strings.TrimSuffix(file, "_events")
		return fmt.Errorf("this kernel has no %ss: it was built without CONFIG_%s_EVENTS", kind, strings.ToUpper(kind))
	}
	return nil
}

// Define adds an event, of kind p or r, at a place and with some fetches, all as tracefs spells
// them. The format's fields are the fetches.
func (p *Probes) Define(file, kind, place string, fetches []string) (Format, error) {
	top, err := root()
	if err == nil && p.watcher == nil {
		err = p.watch(top)
	}
	if err != nil {
		return Format{}, err
	}
	p.count++
	event := Event{p.group, fmt.Sprintf("%s_%d", p.group, p.count)}
	if _, err := fmt.Fprintf(p.watcher.leash, "%s:%s/%s\n", file, event.Subsystem, event.Name); err != nil {
		return Format{}, fmt.Errorf("the shell that removes the probes has gone: %w", err)
	}
	line := fmt.Sprintf("%s:%s/%s %s", kind, event.Subsystem, event.Name, place)
	for i, fetch := range fetches {
		line += fmt.Sprintf(" v%d=%s", i, fetch)
	}
	definitions, err := top.OpenFile(file, os.O_WRONLY|os.O_APPEND, 0) // truncating would remove everyone's
	if err != nil {
		return Format{}, err
	}
	_, err = definitions.WriteString(line + "\n")
	if err = cmp.Or(errors.Unwrap(err), definitions.Close()); err != nil {
		return Format{}, err
	}
	format, err := event.Format()
	format.Fields = format.Fields[max(len(format.Fields)-len(fetches), 0):]
	return format, err
}

func (p *Probes) watch(top *os.Root) error {
	folder, err := top.Open(".")
	if err != nil {
		return err
	}
	defer folder.Close()
	if p.watcher, err = startWatcher(folder, remover, "remove-probes"); err != nil {
		return fmt.Errorf("cannot start the shell that removes the probes: %w", err)
	}
	p.group = "dowse_" + strings.ToLower(rand.Text()[:8])
	return nil
}

// Missed counts the firings of its kprobes that the kernel skipped.
func (p *Probes) Missed() (missed uint64) {
	if p.watcher == nil {
		return 0
	}
	text, _ := read("kprobe_profile") // absent without kprobes
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) == 3 && strings.HasPrefix(fields[0], p.group) {
			n, _ := strconv.ParseUint(fields[2], 10, 64)
			missed += n
		}
	}
	return missed
}

// Close removes the events, which must no longer be open.
func (p *Probes) Close() error {
	if p.watcher == nil {
		return nil
	}
	watcher := p.watcher
	p.watcher = nil
	return watcher.finish()
}

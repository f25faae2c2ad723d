package serve

import (
	"context"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dowse/dowse/internal/consume/aggregate"
	"github.com/dowse/dowse/internal/consume/datum"
	"github.com/dowse/dowse/internal/consume/sink"
	"github.com/dowse/dowse/internal/d/layout"
	"github.com/dowse/dowse/internal/trace"
)

// harvestLimit is how long a request waits for fresh results, before it makes do with the last.
const harvestLimit = 3 * time.Second

// keeper takes what a run's aggregations have gathered since the last time.
type keeper func([]*aggregate.Totals, *datum.Names)

// run is one version of a script, from its start to its end. It is that run's sink.Harvester.
type run struct {
	sink.Base
	script     *script
	keep       keeper
	logRecords bool

	loaded *trace.Run
	cancel func()
	done   chan struct{}
	wake   func()

	// These belong to the consumer's goroutine.
	records, faults uint64
	faulted         map[string]bool // by position
	answering       chan struct{}

	mutex sync.Mutex
	asked chan struct{} // is closed by the next harvest to begin
}

func (r *run) trace(ctx context.Context, live func()) (status int, err error) {
	nowhere, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0) // the sink takes all that there is to print
	if err != nil {
		return 0, err
	}
	defer nowhere.Close()
	return r.loaded.Trace(ctx, nowhere, live)
}

// refresh returns once the results of some scripts include all that happened before the call.
func refresh(ctx context.Context, scripts ...*script) {
	ctx, cancel := context.WithTimeout(ctx, harvestLimit)
	defer cancel()
	answers := map[*run]<-chan struct{}{}
	for _, script := range scripts {
		if r := script.running(); r != nil {
			answers[r] = r.ask()
		}
	}
	for r, answered := range answers {
		select {
		case <-answered:
		case <-r.done:
		case <-ctx.Done():
		}
	}
}

func (r *run) ask() <-chan struct{} {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.asked == nil {
		r.asked = make(chan struct{})
		r.wake()
	}
	return r.asked
}

func (r *run) Connect(wake func()) { r.wake = wake }

func (r *run) Wanted() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.answering, r.asked = r.asked, nil
	return r.answering != nil
}

func (r *run) Harvest(gathered []*aggregate.Totals) {
	r.keep(gathered, r.Printer.Names)
	r.script.update(func() {
		r.script.records, r.script.faults = r.script.records+r.records, r.script.faults+r.faults
	})
	if r.records, r.faults = 0, 0; r.answering != nil {
		close(r.answering)
		r.answering = nil
	}
}

func (r *run) Record(record *sink.Record) {
	if r.records++; !r.logRecords {
		return
	}
	var text []byte
	for i := range record.Actions {
		if a := &record.Actions[i]; a.Kind == layout.Printf {
			text = r.Printer.AppendFormat(text, a.Parsed, a.Values)
		} else {
			text = append(r.Printer.AppendTrace(text, &a.Values[len(a.Values)-1]), ' ')
		}
	}
	r.script.log.Info("record", "probe", record.Probe().String(), "text", strings.TrimSpace(string(text)))
}

// Fault logs only the first at each place, since one may come at every firing.
func (r *run) Fault(fault sink.Fault) bool {
	if r.faults++; !r.faulted[fault.Position] {
		if r.faulted == nil {
			r.faulted = map[string]bool{}
		}
		r.faulted[fault.Position] = true
		r.script.log.Warn("a clause faulted; further faults there are only counted", "at", fault.Position, "probe", fault.Probe.String(), "error", fault.Message)
	}
	return true
}

func (r *run) Loss(loss sink.Loss) {
	r.script.update(func() { r.script.lost[strings.ToLower(loss.Tag)] += loss.Count })
}

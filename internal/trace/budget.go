package trace

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/engine/kernel"
)

// A budget is judged over a window, so that a short burst passes and a flood is stopped in a fraction of it.
const (
	budgetWindow = 5 * time.Second
	budgetStep   = 500 * time.Millisecond
)

// BudgetError is how a run ends whose probes cost more than -x budget. What it had gathered is
// shown, so it counts as ErrLost.
type BudgetError struct {
	Taken, Budget float64 // shares of all CPUs
}

func (e *BudgetError) Error() string {
	return fmt.Sprintf("stopped, because the probes were taking %.3g%% of all CPUs and the budget is %.3g%%; "+
		"enable fewer or rarer probes, or raise the budget", 100*e.Taken, 100*e.Budget)
}

// Is implements errors.Is.
func (*BudgetError) Is(target error) bool { return target == ErrLost }

// budget is the state of -x budget in a Run.
type budget struct {
	cost     atomic.Pointer[kernel.Cost]
	exceeded error
	cpus     int // that it is a share of
}

// Cost is what the probes of a run with a budget had taken a moment ago. Any goroutine may ask.
func (r *Run) Cost() kernel.Cost {
	if cost := r.budget.cost.Load(); cost != nil {
		return *cost
	}
	return kernel.Cost{}
}

func (s *Script) metered(object engine.Object, host engine.Host) engine.Object {
	if s.config.Options.Budget == 0 {
		return object
	}
	if _, inKernel := host.(*kernel.Host); !inKernel {
		s.config.Warn("the budget is not enforced, since only probes that run in the kernel are measured")
		return object
	}
	return kernel.Metered(object, host.CPUs())
}

// watchBudget calls stop if the budget is exceeded. It ends with ctx, and must be waited for.
func (r *Run) watchBudget(ctx context.Context, stop func()) (wait func()) {
	meter := r.engine.Memory(kernel.MeterMap)
	if meter == nil {
		return func() {}
	}
	var watcher sync.WaitGroup
	watcher.Go(func() {
		spending, warned := spending{budget: r.config.Options.Budget, cpus: r.budget.cpus, past: []spent{{at: time.Now()}}}, false
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-time.After(budgetStep - time.Duration(engine.Monotonic())%budgetStep): // so that all runs wake the process together
			}
			cost, err := kernel.ReadMeter(meter)
			if r.budget.cost.Store(&cost); err != nil && !warned {
				r.config.Warn(err.Error())
				warned = true
			}
			if err := spending.judge(spent{time.Now(), cost.Time}); err != nil && ctx.Err() == nil {
				r.budget.exceeded = err
				stop()
			}
		}
	})
	return watcher.Wait
}

// spent is the probes' whole cost at one time.
type spent struct {
	at   time.Time
	cost time.Duration
}

// spending is the readings of the last window, oldest first.
type spending struct {
	budget float64
	cpus   int
	past   []spent
}

func (s *spending) judge(now spent) error {
	for len(s.past) > 1 && now.at.Sub(s.past[1].at) >= budgetWindow {
		s.past = s.past[1:]
	}
	share := func(since spent, atLeast time.Duration) float64 {
		return float64(now.cost-since.cost) / float64(s.cpus) / float64(max(now.at.Sub(since.at), atLeast))
	}
	if share(s.past[0], budgetWindow) > s.budget {
		return &BudgetError{Taken: max(share(s.past[0], budgetStep), share(s.past[len(s.past)-1], budgetStep)), Budget: s.budget}
	}
	s.past = append(s.past, now)
	return nil
}

package user

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/dowse/dowse/internal/arch"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/option"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/symbol"
)

func TestProcessThatExitsAsItsModulesAreListed(t *testing.T) {
	for _, parts := range [][4]string{{"pid", "a.out", "main", "entry"}, {"pid", "", "main", "entry"}, {"demo", "", "", "step"}} {
		sleeper := exec.Command("sleep", "60")
		if err := sleeper.Start(); err != nil {
			t.Fatal(err)
		}
		symbols := symbol.NewResolver(symbol.Options{DebugRoots: []string{}, Warn: func(string) {}})
		processes := New(Config{
			Arch: arch.Native(), Options: new(option.Options), CheckBreakpoints: func(engine.BreakpointKind) error { return nil },
			Symbols: func() *symbol.Resolver { // first wanted once the process has been seen alive
				_, _ = sleeper.Process.Kill(), sleeper.Wait()
				return symbols
			},
		})
		parts[provider.ProviderPart] += fmt.Sprint(sleeper.Process.Pid)
		if _, err := processes.Providers().Match(provider.Description{Parts: parts}); err == nil || !strings.Contains(err.Error(), "there is no process") {
			t.Errorf("%q gave %v; want it to say that the process has gone", parts, err)
		}
		symbols.Close()
	}
}

package cli

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/dowse/dowse/internal/calls"
	"github.com/dowse/dowse/internal/procfs"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/provider/fbt"
	"github.com/dowse/dowse/internal/trace"
	"github.com/dowse/dowse/internal/tracefs"
)

func (line *callsLine) userRecorder(inv *invocation, text string) (recorder, error) {
	if line.showScript {
		return nil, inv.print(text)
	}
	return func(ctx context.Context, live func()) error {
		config := line.config(inv, text)
		config.Sink = &calls.Sink{Builder: &line.builder}
		run, err := trace.Open(config)
		if err != nil {
			return err
		}
		defer run.Close()
		_, err = run.Trace(ctx, os.Stderr, live)
		return err
	}, nil
}

func (line *callsLine) kernelRecorder(inv *invocation) recorder {
	return func(ctx context.Context, live func()) error {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		reader := calls.NewGraphReader(&line.builder)
		config := tracefs.GraphConfig{Depth: line.depth, Line: reader.Read}
		all, err := tracefs.Functions()
		if err != nil {
			return err
		}
		wanted := provider.Description{Parts: [4]string{provider.FunctionPart: line.function}}
		for _, function := range all {
			if wanted.Allows(provider.FunctionPart, fbt.SourceName(function.Name)) {
				config.Functions = append(config.Functions, function.Name)
			}
		}
		line.builder.IsRoot = func(function string) bool { return slices.Contains(config.Functions, function) }
		config.Started = func() error {
			live()
			if len(line.targets) == 0 {
				return nil
			}
			go func() {
				line.targets[0].Wait()
				stop()
			}()
			return line.targets[0].Release()
		}
		for _, process := range line.targets {
			config.PIDs = procfs.Family(process.PID())
		}
		if line.scope != nil && line.pid == 0 {
			if config.PIDs = line.scope.PIDs(); len(config.PIDs) == 0 {
				return fmt.Errorf("there is no process in %s, and the function-graph tracer can only follow processes", confinement(line.settings))
			}
		}
		err = tracefs.Graph(ctx, config)
		if line.builder.Finish(); reader.Lost > 0 {
			inv.warnf("%d events were lost, so some calls are missing (lower --depth, or trace one process)", reader.Lost)
		}
		return err
	}
}

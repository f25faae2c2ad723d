package main

import (
	"os"
	"path/filepath"
	"strconv"

	"github.com/dowse/dowse/internal/windows/etltest"
)

// The peers that read ETW's files run only on Windows, so these targets are stated baselines.

// flameETLRow draws a real trace, or without one a constructed trace of as many samples.
var flameETLRow = func() row {
	const samples, notIdle = 79_528, 6_320
	title, draw := "a constructed trace (DOWSE_PERFVIEW is not set)", func(b *bench) ([]float64, error) { return b.drawBusy(samples) }
	if checkout := os.Getenv("DOWSE_PERFVIEW"); checkout != "" {
		title, draw = "PerfView's net.4.5.2.x64.etl.zip", func(b *bench) ([]float64, error) {
			path, err := filepath.Abs(filepath.Join(checkout, "src/TraceEvent/TraceEvent.Tests/inputs/net.4.5.2.x64.etl.zip"))
			if err != nil {
				return nil, err
			}
			return b.drawFlame("dowse", []string{"flame", path}, notIdle)
		}
	}
	return row{
		name:   "flame-etl",
		rounds: 5,
		figures: []figure{
			{title: "wall time to an SVG from " + title, unit: "ms", targets: []target{{
				text: "under a second",
				met:  func(dowse, _ summary) bool { return dowse.median < 1000 },
			}}},
			{title: "peak resident memory", unit: "MB"},
		},
		entries: []entry{{"dowse", draw}},
	}
}()

var longETLRow = row{
	name:   "long-etl",
	rounds: 3,
	figures: []figure{
		{title: "wall time to an SVG from a constructed trace of 3,000,000 samples", unit: "ms"},
		{title: "peak resident memory", unit: "MB"},
		{title: "that memory, against a trace a tenth as long", unit: "%", targets: []target{{
			text: "no growth: at most 120%",
			met:  func(dowse, _ summary) bool { return dowse.median <= 120 },
		}}},
	},
	entries: []entry{{"dowse", func(b *bench) ([]float64, error) {
		short, err := b.drawBusy(b.scaled(300_000))
		if err != nil {
			return nil, err
		}
		long, err := b.drawBusy(b.scaled(3_000_000))
		if err != nil {
			return nil, err
		}
		return append(long, 100*long[1]/short[1]), nil
	}}},
}

func (b *bench) drawBusy(samples int) ([]float64, error) {
	const round = 32 // of samples, of which a quarter are idle
	samples = (samples + round - 1) / round * round
	path := filepath.Join(b.scratch, strconv.Itoa(samples)+".etl")
	if _, err := os.Stat(path); err != nil {
		if err := os.WriteFile(path, etltest.Busy(samples).Bytes(), 0o666); err != nil {
			return nil, err
		}
	}
	return b.drawFlame("dowse", []string{"flame", path}, samples/4*3)
}

package write

import (
	"bytes"
	"encoding/json"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/dowse/dowse/internal/profile"
	"github.com/dowse/dowse/internal/profile/flame"
	"github.com/dowse/dowse/internal/profile/read"
)

var everyKind = []profile.Frame{
	{Function: "app", Kind: profile.Label},
	{Function: "main", Module: "app", File: "main.c", Line: 12},
	{Function: "spin", Module: "app", File: "spin.h", Line: 3, Kind: profile.Inlined},
	{Function: "tick", File: "a.py", Line: 7, Kind: profile.Interpreted},
	{Function: "crypt_convert", Module: "dm_crypt", Kind: profile.Kernel},
}

func cpuProfile() *profile.Profile {
	p := &profile.Profile{Period: time.Millisecond, Duration: 2 * time.Second}
	p.AddSamples(everyKind, 30, 30)
	p.AddSamples(everyKind[:2], 10, 10)
	p.AddSamples(nil, 1, 1)
	return p
}

func written(t *testing.T, path string, p *profile.Profile) *bytes.Buffer {
	t.Helper()
	format, err := ByExtension(path)
	var out bytes.Buffer
	if err == nil {
		err = format.Write(&out, p, flame.Options{})
	}
	if err != nil {
		t.Fatal(err)
	}
	return &out
}

func TestPprofKeepsEverything(t *testing.T) {
	waits := &profile.Profile{Unit: profile.Nanoseconds}
	waits.AddSamples(everyKind, 3e8, 4)
	for _, want := range []*profile.Profile{cpuProfile(), waits} {
		result, err := read.Profile(written(t, "p.pb.gz", want), read.Options{})
		if err != nil {
			t.Fatal(err)
		}
		content := func(p *profile.Profile) []any { return []any{p.Unit, p.Period, p.Duration, p.Frames, p.Stacks} }
		if got := content(result.Profile); !reflect.DeepEqual(got, content(want)) {
			t.Errorf("got %+v\nwant %+v", got, content(want))
		}
	}
}

func TestPprofsOwnLibraryReadsIt(t *testing.T) {
	got, err := pprof.Parse(written(t, "P.PB.GZ", cpuProfile()))
	if err != nil {
		t.Fatal(err)
	}
	sample := got.Sample[1]
	leaf := sample.Location[0].Line[0]
	if !reflect.DeepEqual(sample.Value, []int64{10, 1e7}) || got.SampleType[1].Type != "cpu" || got.Period != 1e6 ||
		leaf.Function.Name != "main" || leaf.Function.Filename != "main.c" || leaf.Line != 12 {
		t.Errorf("got\n%v", got)
	}
}

func TestPprofRefusesFractions(t *testing.T) {
	var p profile.Profile
	p.Add(everyKind, 0.5)
	if err := writePprof(io.Discard, &p, flame.Options{}); err == nil || !strings.Contains(err.Error(), "whole numbers") {
		t.Errorf("got %v", err)
	}
}

func TestFoldedKeepsANameOnItsLineAndInOnePiece(t *testing.T) {
	var p profile.Profile
	p.Add([]profile.Frame{{Function: "a;b\nc", Line: 1}}, 1)
	p.Add([]profile.Frame{{Function: "a;b\nc", Line: 2}}, 2)
	if got := written(t, "p.folded", &p).String(); got != `a:b\nc 3`+"\n" {
		t.Errorf("got %q", got)
	}
}

func TestSpeedscope(t *testing.T) {
	var got struct {
		Shared   struct{ Frames []speedscopeFrame }
		Profiles []struct {
			Unit    string
			Samples [][]int
			Weights []float64
		}
	}
	if err := json.NewDecoder(written(t, "p.json", cpuProfile())).Decode(&got); err != nil {
		t.Fatal(err)
	}
	p := got.Profiles[0]
	if leaf := got.Shared.Frames[p.Samples[1][1]]; leaf != (speedscopeFrame{"main", "main.c", 12}) ||
		p.Unit != "nanoseconds" || !reflect.DeepEqual(p.Weights, []float64{3e7, 1e7, 1e6}) {
		t.Errorf("got %+v", got)
	}
}

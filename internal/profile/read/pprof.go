package read

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/dowse/dowse/internal/profile"
	"github.com/dowse/dowse/internal/profile/pprof"
)

const maxPprof = 1 << 30

// claimsPprof looks for a run of protocol buffer fields that a profile has, in data that is
// not text: a blank line alone is such a field's tag.
func claimsPprof(head []byte) bool {
	const binaryWithin, enoughFields = 64, 8
	if !slices.ContainsFunc(head[:min(len(head), binaryWithin)], func(c byte) bool { return c < '\t' }) {
		return false
	}
	for fields := 0; fields < enoughFields && len(head) > 0; fields++ {
		tag, kind := protowire.DecodeTag(uint64(head[0]))
		n, size := protowire.ConsumeVarint(head[1:])
		if tag == 0 || tag > pprof.LastField || kind != protowire.VarintType && kind != protowire.BytesType || size < 0 {
			return false
		}
		if head = head[1+size:]; kind == protowire.BytesType {
			head = head[min(n, uint64(len(head))):]
		}
	}
	return true
}

func readPprof(input io.Reader, options Options) (Result, error) {
	var data bytes.Buffer
	if _, err := data.ReadFrom(io.LimitReader(input, maxPprof+1)); err != nil {
		return Result{}, explainRead(err)
	}
	if data.Len() > maxPprof {
		return Result{}, fmt.Errorf("the pprof data is larger than the limit of %d MB", maxPprof>>20)
	}
	r := &pprofReader{profile: &profile.Profile{Ordered: options.Ordered}}
	warnings, err := r.read(data.Bytes(), options.Event)
	if r.err != nil {
		return Result{}, fmt.Errorf("this looks like a pprof file, but %w; copy or record it again", r.err)
	}
	return Result{Profile: r.profile, Warnings: warnings}, err
}

type pprofReader struct {
	wire
	profile   *profile.Profile
	parts     [pprof.LastField + 1][][]byte // the profile's messages and strings, by field
	numbers   [pprof.LastField + 1]uint64
	locations map[uint64][]profile.FrameID // outermost first
}

type sampleType struct{ name, unit string }

func (r *pprofReader) read(data []byte, event string) (warnings []string, err error) {
	for f := range r.fields(data) {
		if f.tag <= pprof.LastField {
			r.parts[f.tag], r.numbers[f.tag] = append(r.parts[f.tag], f.bytes), f.number
		}
	}
	types := r.sampleTypes(pprof.SampleType)
	if len(r.parts[pprof.Sample]) == 0 || len(types) == 0 {
		return nil, ErrNoSamples
	}
	column, err := chooseColumn(types, event, r.text(r.numbers[pprof.DefaultSampleType]))
	if err != nil {
		return nil, err
	}
	counts := slices.IndexFunc(types, func(t sampleType) bool {
		return t == sampleType{"samples", "count"} || t == sampleType{"contentions", "count"}
	})
	p := r.profile
	p.Duration = max(time.Duration(r.numbers[pprof.Duration]), 0)
	if period := r.sampleTypes(pprof.PeriodType); len(period) > 0 && period[0].unit == string(profile.Nanoseconds) {
		p.Period = max(time.Duration(r.numbers[pprof.Period]), 0)
	}
	for _, t := range types {
		if clock := profile.Clock(t.name); clock == profile.CPU || clock == profile.OffCPU || clock == profile.Wall {
			p.Clock = clock
		}
	}
	var scale float64
	p.Unit, scale = types[column].meaning()
	r.readLocations()
	if negative := r.readSamples(len(types), column, counts, scale); negative > 0 {
		warnings = append(warnings, fmt.Sprintf("left out %d samples with negative values; "+
			"to compare two profiles, give both to 'dowse diff'", negative))
	}
	if len(p.Stacks) == 0 {
		return nil, noStacks(fmt.Sprintf("no sample has any %q; choose another sample type with --event", types[column].name))
	}
	// A CPU profile's time is its samples times its period, and samples are what folded stacks hold.
	if event == "" && !slices.ContainsFunc(p.Stacks, func(s profile.Stack) bool { return s.Value != s.Samples*float64(p.Period) }) {
		p.Unit = profile.Samples
		for i := range p.Stacks {
			p.Stacks[i].Value = p.Stacks[i].Samples
		}
	}
	return warnings, nil
}

func (r *pprofReader) text(index uint64) string {
	if index >= uint64(len(r.parts[pprof.String])) {
		r.fail("some of its names are missing")
		return ""
	}
	return string(r.parts[pprof.String][index])
}

func (r *pprofReader) sampleTypes(tag int) []sampleType {
	var types []sampleType
	for _, message := range r.parts[tag] {
		t := r.record(message)
		types = append(types, sampleType{r.text(t[pprof.TypeName]), r.text(t[pprof.TypeUnit])})
	}
	return types
}

// chooseColumn takes the type that the user names, or else the file's default, or else its last.
func chooseColumn(types []sampleType, event, preferred string) (int, error) {
	var names []string
	for _, t := range types {
		names = append(names, t.name)
	}
	if column := slices.Index(names, cmp.Or(event, preferred)); column >= 0 {
		return column, nil
	}
	if event != "" {
		return 0, fmt.Errorf("there is no sample type %q; --event can be one of %q", event, names)
	}
	return len(types) - 1, nil
}

func (t sampleType) meaning() (unit profile.Unit, scale float64) {
	switch t.unit {
	case "count", "":
		if t.name == profile.Samples.String() {
			return profile.Samples, 1
		}
		return profile.Unit(t.name), 1
	case "microseconds":
		return profile.Nanoseconds, 1e3
	case "milliseconds":
		return profile.Nanoseconds, 1e6
	case "seconds":
		return profile.Nanoseconds, 1e9
	}
	return profile.Unit(t.unit), 1
}

func (r *pprofReader) readSamples(columns, column, counts int, scale float64) (negative int) {
	var locations, values []uint64
	var frames []profile.FrameID
	for _, message := range r.parts[pprof.Sample] {
		locations, values, frames = locations[:0], values[:0], frames[:0]
		for f := range r.fields(message) {
			switch f.tag {
			case pprof.SampleLocations:
				locations = r.appendRepeated(locations, f)
			case pprof.SampleValues:
				values = r.appendRepeated(values, f)
			}
		}
		for _, id := range slices.Backward(locations) {
			if frames = append(frames, r.locations[id]...); r.locations[id] == nil {
				r.fail("a sample is at a location that it lacks")
			} else if len(frames) > maxDepth {
				r.fail(fmt.Sprintf("a stack is deeper than the limit of %d frames", maxDepth))
				break
			}
		}
		if len(values) != columns {
			r.fail("a sample has the wrong number of values")
		}
		if r.err != nil {
			break
		}
		stack := profile.Stack{Frames: frames, Value: float64(int64(values[column])) * scale}
		if counts >= 0 {
			stack.Samples = float64(max(int64(values[counts]), 0))
		}
		if stack.Value > 0 {
			r.profile.AddStack(stack)
		} else if stack.Value < 0 {
			negative++
		}
	}
	return negative
}

func (r *pprofReader) readLocations() {
	files := map[uint64]string{}
	for _, message := range r.parts[pprof.Mapping] {
		mapping := r.record(message)
		files[mapping[pprof.ID]] = r.text(mapping[pprof.MappingFile])
	}
	functions := map[uint64]record{}
	for _, message := range r.parts[pprof.Function] {
		function := r.record(message)
		functions[function[pprof.ID]] = function
	}
	r.locations = map[uint64][]profile.FrameID{}
	for _, message := range r.parts[pprof.Location] {
		location := r.record(message)
		outer := profile.Frame{Function: fmt.Sprintf("%#x", location[pprof.LocationAddress])}
		if file := files[location[pprof.LocationMapping]]; file != "" {
			outer.Module, outer.Kind = path.Base(file), kindOfModule(file)
		}
		var frames []profile.FrameID
		for _, f := range slices.Backward(slices.Collect(r.fields(message))) {
			if f.tag == pprof.LocationLine {
				line := r.record(f.bytes)
				frames = append(frames, r.frame(outer, functions[line[pprof.LineFunction]], line[pprof.LineNumber]))
				outer.Kind = profile.Inlined
			}
		}
		if frames == nil {
			frames = append(frames, r.profile.Intern(outer))
		}
		r.locations[location[pprof.ID]] = frames
	}
}

// frame completes what is known from the location with what is known of the function.
func (r *pprofReader) frame(frame profile.Frame, function record, line uint64) profile.FrameID {
	systemName := r.text(function[pprof.FunctionSystemName])
	frame.Function = cmp.Or(r.text(function[pprof.FunctionName]), systemName, frame.Function)
	frame.File, frame.Line = r.text(function[pprof.FunctionFile]), int(line)
	for kind := range profile.Kind(len(profile.Kinds{})) {
		if strings.HasSuffix(systemName, pprof.KindSuffix(kind)) {
			frame.Kind = kind
		}
	}
	return r.profile.Intern(frame)
}

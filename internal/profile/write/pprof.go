package write

import (
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/dowse/dowse/internal/profile"
	"github.com/dowse/dowse/internal/profile/flame"
	"github.com/dowse/dowse/internal/profile/pprof"
)

// message is an encoded protocol buffer; read/protobuf.go says why pprof's library does not make it.
type message []byte

func (m message) number(tag protowire.Number, value uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, tag, protowire.VarintType), value)
}

func (m message) bytes(tag protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, tag, protowire.BytesType), value)
}

type pprofWriter struct {
	out     message
	strings map[string]uint64
}

func writePprof(w io.Writer, p *profile.Profile, _ flame.Options) error {
	encoded, err := EncodePprof(p)
	if err != nil {
		return err
	}
	zipped := gzip.NewWriter(w)
	if _, err := zipped.Write(encoded); err != nil {
		return err
	}
	return zipped.Close()
}

// EncodePprof returns a pprof file that is not compressed.
func EncodePprof(p *profile.Profile) ([]byte, error) {
	e := pprofWriter{strings: map[string]uint64{}}
	e.text("")
	e.out = e.out.number(pprof.Duration, uint64(p.Duration))
	if !p.Began.IsZero() {
		e.out = e.out.number(pprof.Time, uint64(p.Began.UnixNano()))
	}
	if p.Period > 0 {
		e.addType(pprof.PeriodType, "cpu", string(profile.Nanoseconds))
		e.out = e.out.number(pprof.Period, uint64(p.Period))
	}
	e.addLocations(p)
	err := e.addSamples(p, e.addColumns(p))
	return e.out, err
}

// text returns a string's index. The first use of one adds it to the output.
func (e *pprofWriter) text(text string) uint64 {
	index, known := e.strings[text]
	if !known {
		index = uint64(len(e.strings))
		e.strings[text] = index
		e.add(pprof.String, message(text))
	}
	return index
}

func (e *pprofWriter) add(tag protowire.Number, content message) { e.out = e.out.bytes(tag, content) }

func (e *pprofWriter) addType(tag protowire.Number, name, unit string) {
	e.add(tag, message{}.number(pprof.TypeName, e.text(name)).number(pprof.TypeUnit, e.text(unit)))
}

type column func(profile.Stack) float64

// addColumns declares the samples' values: their count where known, and what they measure.
func (e *pprofWriter) addColumns(p *profile.Profile) []column {
	var columns []column
	add := func(name, unit string, value column) {
		e.addType(pprof.SampleType, name, unit)
		columns = append(columns, value)
	}
	value := func(s profile.Stack) float64 { return s.Value }
	if p.Unit != profile.Samples && slices.ContainsFunc(p.Stacks, func(s profile.Stack) bool { return s.Samples > 0 }) {
		add("samples", "count", func(s profile.Stack) float64 { return s.Samples })
	}
	switch p.Unit {
	case profile.Nanoseconds:
		add(cmp.Or(string(p.Clock), "time"), string(p.Unit), value)
	case profile.Bytes:
		add("space", string(p.Unit), value)
	default:
		add(p.Unit.String(), "count", value)
	}
	if unit, period := p.Time(); unit != p.Unit {
		add("cpu", string(unit), func(s profile.Stack) float64 { return s.Value * period })
	}
	return columns
}

func (e *pprofWriter) addSamples(p *profile.Profile, columns []column) error {
	var locations, sample message
	for _, stack := range p.Stacks {
		locations = locations[:0]
		for _, id := range slices.Backward(stack.Frames) {
			locations = protowire.AppendVarint(locations, uint64(id)+1)
		}
		sample = sample[:0].bytes(pprof.SampleLocations, locations)
		for _, column := range columns {
			value := column(stack)
			if value != math.Trunc(value) || value >= math.MaxInt64 {
				return errors.New("pprof holds only whole numbers below 2^63, and this profile has others; write .folded or .json")
			}
			sample = sample.number(pprof.SampleValues, uint64(int64(value)))
		}
		for _, id := range stack.Frames {
			if frame := p.Frames[id]; frame.Kind == profile.Label && frame.File != "" {
				sample = sample.bytes(pprof.SampleLabel, message{}.number(pprof.LabelKey, e.text(frame.File)).number(pprof.LabelText, e.text(frame.Function)))
			}
		}
		e.add(pprof.Sample, sample)
	}
	return nil
}

// addLocations makes one location of each frame, numbered from one.
func (e *pprofWriter) addLocations(p *profile.Profile) {
	mappings, functions := map[string]uint64{}, map[profile.Frame]uint64{}
	for id, frame := range p.Frames {
		if mappings[frame.Module] == 0 {
			mappings[frame.Module] = uint64(len(mappings) + 1)
			mapping := message{}.number(pprof.ID, mappings[frame.Module]).number(pprof.MappingFile, e.text(frame.Module))
			// A mapping that has everything stops pprof from looking for the binary.
			for flag := protowire.Number(pprof.MappingHasFunctions); flag <= pprof.MappingHasInlined; flag++ {
				mapping = mapping.number(flag, 1)
			}
			e.add(pprof.Mapping, mapping)
		}
		function := frame
		if function.Line = 0; functions[function] == 0 {
			functions[function] = uint64(len(functions) + 1)
			e.add(pprof.Function, message{}.number(pprof.ID, functions[function]).
				number(pprof.FunctionName, e.text(frame.Function)).
				number(pprof.FunctionSystemName, e.text(frame.Function+pprof.KindSuffix(frame.Kind))).
				number(pprof.FunctionFile, e.text(frame.File)))
		}
		line := message{}.number(pprof.LineFunction, functions[function]).number(pprof.LineNumber, uint64(frame.Line))
		e.add(pprof.Location, message{}.number(pprof.ID, uint64(id)+1).
			number(pprof.LocationMapping, mappings[frame.Module]).bytes(pprof.LocationLine, line))
	}
}

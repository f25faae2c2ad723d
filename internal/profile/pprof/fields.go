// Package pprof numbers the fields of pprof's profile.proto that dowse reads and writes.
package pprof

import "github.com/dowse/dowse/internal/profile"

// The fields of a profile.
const (
	SampleType        = 1
	Sample            = 2
	Mapping           = 3
	Location          = 4
	Function          = 5
	String            = 6
	Time              = 9
	Duration          = 10
	PeriodType        = 11
	Period            = 12
	DefaultSampleType = 14
	LastField         = 15
)

// The fields of the messages within it. Names and files are indexes among the strings.
const (
	ID = 1 // of a mapping, location or function

	TypeName = 1
	TypeUnit = 2

	SampleLocations = 1 // leaf first
	SampleValues    = 2
	SampleLabel     = 3

	LabelKey  = 1
	LabelText = 2

	MappingFile         = 5
	MappingHasFunctions = 7 // and then whether it has file names and line numbers
	MappingHasInlined   = 10

	LocationMapping = 2
	LocationAddress = 3
	LocationLine    = 4 // innermost first

	LineFunction = 1
	LineNumber   = 2

	FunctionName       = 2
	FunctionSystemName = 3
	FunctionFile       = 4
)

// KindSuffix ends a function's system name, since the format has no field for a kind.
func KindSuffix(kind profile.Kind) string { return " [" + kind.String() + "]" }

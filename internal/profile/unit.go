package profile

import (
	"math"
	"strconv"
	"strings"

	"github.com/dowse/dowse/internal/printable"
)

// Unit is what values measure. Any plural noun will do, such as "cycles".
type Unit string

// The units that are treated specially.
const (
	Samples     Unit = ""
	Nanoseconds Unit = "nanoseconds"
	Bytes       Unit = "bytes"
)

// Clock is the part of a thread's time that a profile covers; empty if it is not known.
type Clock string

// The clocks, named as the sample types of a pprof file.
const (
	CPU    Clock = "cpu"
	OffCPU Clock = "off-cpu"
	Wall   Clock = "wall"
)

func (u Unit) String() string {
	if u == Samples {
		return "samples"
	}
	return string(u)
}

// Format writes a value with its unit: "1,024 samples", "35.2 ms".
func (u Unit) Format(value float64) string {
	if u == Nanoseconds {
		return u.Brief(value)
	}
	return Grouped(value) + " " + printable.Text(u.String())
}

// Brief writes a value for a column whose heading names the unit.
func (u Unit) Brief(value float64) string {
	if u != Nanoseconds {
		return Grouped(rounded(value))
	}
	for _, name := range [...]string{"ns", "µs", "ms"} {
		if math.Abs(value) < 999.5 {
			return Grouped(rounded(value)) + " " + name
		}
		value /= 1000
	}
	return Grouped(rounded(value)) + " s"
}

// rounded keeps three significant digits, and every digit before the point.
func rounded(value float64) float64 {
	if math.Abs(value) >= 100 {
		return math.Round(value)
	}
	return significant(value, 3)
}

func significant(value float64, digits int) float64 {
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
	return value
}

// Decimal writes a value in full, less the error that adding fractions leaves.
func Decimal(value float64) string {
	if whole := int64(value); float64(whole) == value {
		return strconv.FormatInt(whole, 10)
	}
	if value != math.Trunc(value) {
		value = significant(value, 14)
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}

// Grouped is Decimal with commas between the thousands.
func Grouped(value float64) string {
	if value < 0 {
		return "-" + Grouped(-value)
	}
	text := Decimal(math.Abs(value))
	whole, _, _ := strings.Cut(text, ".")
	for at := len(whole) - 3; at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

package render

import (
	"math"
	"runtime"
	"unicode/utf8"

	"github.com/dowse/dowse/internal/consume/aggregate"
	"github.com/dowse/dowse/internal/consume/datum"
	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/d/format"
)

// AppendFormat appends the text of printf(). args must suit the format.
func (p *Printer) AppendFormat(dst []byte, f *format.Format, args []datum.Datum) []byte {
	return p.appendFormat(dst, f, args, nil, nil)
}

// appendFormat takes the values of conversions with @ from columns and values.
func (p *Printer) appendFormat(dst []byte, f *format.Format, args []datum.Datum, columns []*aggregate.Totals, values []*aggregate.Value) []byte {
	for i := range f.Conversions {
		c := &f.Conversions[i]
		dst = append(dst, c.Prefix...)
		field := c.Field
		if c.StarWidth {
			field.SetWidth(args[0].Int)
			args = args[1:]
		}
		if c.StarPrecision {
			field.SetPrecision(args[0].Int)
			args = args[1:]
		}
		if !c.Aggregate {
			dst, args = p.appendConverted(dst, c.Class, &field, &args[0]), args[1:]
			continue
		}
		if totals := columns[0]; totals.Function.IsHistogram() {
			dst = p.appendHistogram(dst, totals, values[0])
		} else {
			dst = p.appendConverted(dst, c.Class, &field, &datum.Datum{Type: ctype.Long, Int: number(totals, values[0])})
		}
		if len(columns) > 1 {
			columns, values = columns[1:], values[1:]
		}
	}
	return append(dst, f.Suffix...)
}

func (p *Printer) appendConverted(dst []byte, class format.Class, field *format.Field, d *datum.Datum) []byte {
	switch class {
	case format.Integer, format.Pointer:
		size := 8
		if d.Int < 0 { // no other depends on it
			size = widenedSize(d)
		}
		return field.AppendInteger(dst, d.Int, size, d.Type.Signed)
	case format.String:
		text := datum.UntilNUL(d.Bytes)
		if field.Verb == 'S' {
			p.escaped = format.AppendEscaped(p.escaped[:0], text)
			return p.appendText(dst, field, p.escaped, true)
		}
		return p.appendText(dst, field, text, d.Trusted)
	case format.Character:
		var room [utf8.UTFMax]byte
		return p.appendText(dst, &format.Field{Width: field.Width, Left: field.Left}, field.Character(room[:0], d.Int), d.Trusted)
	case format.WideString:
		return p.appendText(dst, field, narrowed(d.Bytes), false)
	case format.Float:
		return field.AppendFloat(dst, floatOf(d))
	case format.Time:
		return field.AppendTime(dst, d.Int)
	case format.Stack:
		// A width to the left is the indentation.
		if field.Left {
			return p.appendStack(dst, d, field.Width, &format.Field{Precision: field.Precision})
		}
		return p.appendStack(dst, d, 0, field)
	}
	name := d.Bytes
	if d.Kind == datum.Integer && class == format.KernelAddress {
		name = p.Names.KernelAddress(uint64(d.Int))
	} else if d.Kind == datum.Integer {
		name = p.Names.UserAddress(p.Target(), uint64(d.Int))
	}
	return p.appendText(dst, field, name, false)
}

// widenedSize is the size of d's type, unless d is a key that a later update gave a wider one.
func widenedSize(d *datum.Datum) int {
	if size := d.Type.Size(); size < 8 && d.Type.Wrap(d.Int) == d.Int {
		return size
	}
	return 8
}

// narrowed converts a string of wchar_t to UTF-8.
func narrowed(wide []byte) []byte {
	var text []byte
	for ; len(wide) >= 4 && littleEndian(wide[:4]) != 0; wide = wide[4:] {
		text = utf8.AppendRune(text, rune(littleEndian(wide[:4])))
	}
	return text
}

// floatOf reads a floating-point number, which D can only copy, from its bits.
func floatOf(d *datum.Datum) float64 {
	low := uint64(d.Int)
	if d.Kind == datum.Object {
		low = littleEndian(d.Bytes)
	}
	switch {
	case d.Type.Size() == 4:
		return float64(math.Float32frombits(uint32(low)))
	case len(d.Bytes) == 16:
		return longDouble(low, datum.Word(d.Bytes, 8))
	}
	return math.Float64frombits(low)
}

// longDouble rounds x87's 80-bit format, or elsewhere IEEE's 128-bit one, to a float64.
func longDouble(low, high uint64) float64 {
	const bias, special, one = 16383, 0x7fff, 1 << 63
	head, mantissa := high>>48, one|high<<16>>1|low>>49
	if runtime.GOARCH == "amd64" {
		head, mantissa = high&0xffff, low
	}
	value := math.Ldexp(float64(mantissa), int(head&special)-bias-63)
	if head&special == special && mantissa != one {
		value = math.NaN()
	}
	if head > special {
		return -value
	}
	return value
}
